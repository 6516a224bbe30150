conformance: all ## check weft against the programs in SUITE; ARGS picks files by part of a name
	@python3 tests/conformance/conformance.py $(BUILD)/weft \
	    $(or $(SUITE),$(error name the folder, as in `make conformance SUITE=../shared`)) $(ARGS)

.PHONY: conformance

# With SUITE set, `make sanitize` also runs its traps.
SANITIZED_SUITES += $(if $(SUITE),traps)

test-traps:
	@$(MAKE) conformance ARGS=traps/

.PHONY: test-traps
