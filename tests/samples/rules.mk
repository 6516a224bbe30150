SUITES += samples
SANITIZED_SUITES += samples

# Under sanitizers, one pass over each sample with `?` shapes and one with known shapes is enough.
SAMPLE_TESTS = $(if $(SANITIZE),-k 'compile_optimised or static_shapes')

# Workers keep a kernel that crashes from ending the run.
test-samples: $(BUILD)/weft
	@python3 -m pytest --quiet --numprocesses=auto --tb=short $(SAMPLE_TESTS) $(ARGS) tests/samples

.PHONY: test-samples
