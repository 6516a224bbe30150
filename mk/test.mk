# `make test` makes test-NAME for each NAME in SUITES and adds up what they report. A suite fails
# by its exit status, and is counted by a last line `N passed, N failed`, or by the summary of lit,
# Check or pytest. ARGS goes to lit or pytest.
SUITES += unit lit python
# pytest would have to be started with the sanitizer preloaded, so its suite is not among these.
SANITIZED_SUITES += unit lit

export WEFT_BUILD    := $(abspath $(BUILD))
export WEFT_SANITIZE := $(SANITIZE)
# Status 1 is weft's own for bad input, so a sanitizer's report must end the process otherwise.
export ASAN_OPTIONS  ?= abort_on_error=1:allocator_may_return_null=1
export UBSAN_OPTIONS ?= abort_on_error=1:print_stacktrace=1
TALLY = python3 tests/tally.py $(MAKE)

UNIT_TESTS   := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
UNIT_OBJECTS := $(call objects,tests/unit)

test: all $(UNIT_TESTS) ## run every suite; test-unit, test-lit, test-python, ... run one
	+@$(TALLY) $(SUITES:%=test-%)

sanitize: ## run the suites under AddressSanitizer and UBSan, built in $(BUILD)/sanitize
	@$(MAKE) BUILD=$(BUILD)/sanitize SANITIZE=address,undefined CFLAGS="-O1 -g1" \
	    SUITES="$(SANITIZED_SUITES)" test

# glibc's inline CPU_FEATURE_ACTIVE shifts 1 into the sign bit.
$(BUILD)/runtime/support/cpu.o: SANITIZERS += -fno-sanitize=shift-base

$(BUILD)/tests/unit/libshared.a: $(filter-out %_test.o,$(UNIT_OBJECTS))
	@$(RM) $@ && $(AR) rcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/tests/unit/libshared.a $(BUILD)/libweft.a
	$(if $(V),,@echo "  LD  $@";) $(LINK) $^ $(LIBS) $$(pkg-config --libs check) -o $@

test-unit: $(UNIT_TESTS)
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

test-lit: all
	@lit --succinct --verbose --no-progress-bar $(ARGS) tests/lit

test-python: all
	@python3 -m pytest --quiet $(ARGS) tests/python

.PHONY: test sanitize test-unit test-lit test-python
-include $(UNIT_OBJECTS:.o=.d)
