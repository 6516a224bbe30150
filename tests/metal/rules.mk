SUITES += metal
SANITIZED_SUITES += metal

test-metal: $(BUILD)/weft
	@python3 -m pytest --quiet --numprocesses=auto --tb=short $(ARGS) tests/metal

.PHONY: test-metal
