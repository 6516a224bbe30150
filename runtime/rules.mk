# The support library is built into weft, which links it into the .o and .so files that it writes.
LANGUAGE += -DSUPPORT_ARCHIVE='"$(BUILD)/libweft_support.a"'
$(BUILD)/runtime/link.o: $(BUILD)/libweft_support.a

# Until the parser, the printer and the code generator are all here.
ifeq ($(and $(wildcard parser/*.c),$(wildcard ir/print*.c ir/print/*.c),$(wildcard codegen/*.c)),)
LINK += -Wl,--unresolved-symbols=ignore-all
endif
ifeq ($(wildcard runtime/support/rules.mk),)
$(BUILD)/libweft_support.a:
	mkdir -p $(@D) && touch -d 2000-01-01 $@
endif

tsan: ## run the C API's tests under ThreadSanitizer, built in $(BUILD)/tsan
	@$(MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS="-O1 -g1" $(BUILD)/tsan/tests/unit/api_test
	@TSAN_OPTIONS=halt_on_error=1 $(BUILD)/tsan/tests/unit/api_test

.PHONY: tsan
