# The support library is built into weft, which links it into the .o and .so files that it writes.
LANGUAGE += -DSUPPORT_ARCHIVE='"$(BUILD)/libweft_support.a"'
$(BUILD)/runtime/link.o: $(BUILD)/libweft_support.a
