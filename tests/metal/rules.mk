SUITES += metal
SANITIZED_SUITES += metal
FUZZ_TARGETS += metallib

test-metal: $(BUILD)/weft
	@python3 -m pytest --quiet --numprocesses=auto --tb=short $(ARGS) tests/metal

run-metallib-fuzzer: $(BUILD)/corpus/metallib/seed
$(BUILD)/corpus/metallib/seed: tests/metal/metallib.py
	@mkdir -p $(@D) && python3 $< > $@

.PHONY: test-metal
