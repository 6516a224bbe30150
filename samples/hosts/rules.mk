# aot.c includes a header that weft writes.
$(BUILD)/matmul.h: samples/matmul.mlir $(BUILD)/weft
	@$(BUILD)/weft compile $< -o $@

tidy/samples/hosts/aot.c: $(BUILD)/matmul.h
