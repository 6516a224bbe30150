SUITES += metal
SANITIZED_SUITES += metal
FUZZ_TARGETS += metallib

# Sanitizers make each process slow to start, so they get the tests of bad input and of memory.
test-metal: $(BUILD)/weft
	@python3 -m pytest --quiet --numprocesses=auto --tb=short $(ARGS) \
	    $(if $(SANITIZE),tests/metal/test_files.py tests/metal/test_threads.py,tests/metal)

run-metallib-fuzzer: $(BUILD)/corpus/metallib/seed
$(BUILD)/corpus/metallib/seed: tests/metal/metallib.py
	@mkdir -p $(@D) && python3 $< > $@

.PHONY: test-metal
