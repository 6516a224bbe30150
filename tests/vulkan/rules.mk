SUITES += vulkan

test-vulkan: all python
	@python3 -m pytest --quiet --numprocesses=auto --tb=short $(ARGS) tests/vulkan

.PHONY: test-vulkan
