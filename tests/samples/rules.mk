SUITES += samples
SANITIZED_SUITES += samples

# Workers keep a kernel that crashes from ending the run.
test-samples: $(BUILD)/weft
	@python3 -m pytest --quiet --numprocesses=auto --tb=short $(ARGS) tests/samples

.PHONY: test-samples
