# Random programs, optimised against -O0. For a long run: make test-generator PROGRAMS=20000
SUITES           += generator
SANITIZED_SUITES += generator
PROGRAMS         ?= $(if $(SANITIZE),50,200)

# Python loads a sanitized library only after the sanitizer's own, and hides its pointers from the
# leak check unless it uses malloc. It is named in full, since `python3` may be a script.
GENERATOR_PYTHON = PYTHONPATH=$(BUILD)/python:. $(if $(SANITIZE),PYTHONMALLOC=malloc \
    LSAN_OPTIONS=suppressions=tests/generator/leaks.supp:print_suppressions=0:malloc_context_size=2 \
    LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)") \
    "$$(python3 -c 'import sys; print(sys.executable)')"

test-generator: python ## check PROGRAMS random programs, optimised against -O0
	@$(if $(SANITIZE),,$(GENERATOR_PYTHON) tests/generator/self_test.py)
	@$(GENERATOR_PYTHON) tests/generator/fuzz.py --count $(PROGRAMS) --jobs $$(nproc) \
	    --output $(BUILD)/generator $(ARGS)

.PHONY: test-generator
