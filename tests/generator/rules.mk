# Random programs, optimised against -O0. For a long run: make test-generator PROGRAMS=20000
SUITES   += generator
PROGRAMS ?= 200

test-generator: python ## check PROGRAMS random programs, optimised against -O0
	@PYTHONPATH=$(BUILD)/python python3 tests/generator/self_test.py
	@PYTHONPATH=$(BUILD)/python python3 tests/generator/fuzz.py --count $(PROGRAMS) \
	    --jobs $$(nproc) --output $(BUILD)/generator $(ARGS)

.PHONY: test-generator
