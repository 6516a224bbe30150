# The support library is built into weft, which links it into the .o and .so files that it writes.
LANGUAGE += -DSUPPORT_ARCHIVE='"$(BUILD)/libweft_support.a"'
$(BUILD)/runtime/link.o: $(BUILD)/libweft_support.a

tsan: ## run the C API's tests under ThreadSanitizer, built in $(BUILD)/tsan
	@$(MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS="-O1 -g1" $(BUILD)/tsan/tests/unit/api_test
	@TSAN_OPTIONS=halt_on_error=1 $(BUILD)/tsan/tests/unit/api_test

.PHONY: tsan
