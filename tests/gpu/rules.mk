SUITES += gpu

# On Vulkan, which needs no GPU, and on CUDA where there is one.
test-gpu: all python
	@python3 -m pytest --quiet --numprocesses=auto --tb=short $(ARGS) tests/gpu

.PHONY: test-gpu
