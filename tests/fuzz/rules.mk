# `make fuzz` runs each libFuzzer target under ASan and UBSan for FUZZ_SECONDS. What they find
# interesting stays in $(BUILD)/fuzz/corpus for the next run, and an input that fails is saved in
# $(BUILD)/fuzz; pass it to the target's program to see the failure again.
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= mlir npy compile
# Tracing comparisons would take half the time, to find keywords that the dictionary already has.
FUZZ_CFLAGS  ?= -O1 -g1 -fno-sanitize-coverage=trace-cmp

fuzz: ## fuzz the parser, the verifier, the printer, the passes and the .npy reader
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=$(LLVM_BIN)/clang CFLAGS="$(FUZZ_CFLAGS)" \
	    SANITIZE=address,undefined,fuzzer-no-link $(FUZZ_TARGETS:%=run-%-fuzzer)

$(BUILD)/%_fuzzer: $(BUILD)/tests/fuzz/%_fuzzer.o $(BUILD)/libweft.a
	@$(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(BUILD)/libweft.a $(LIBS) -o $@

$(BUILD)/mlir_fuzzer $(BUILD)/compile_fuzzer: $(BUILD)/tests/fuzz/mutate.o

# Every op's name and the words of its syntax, which mutation alone would rarely spell.
$(BUILD)/fuzz.dict: $(wildcard ir/ops/*.def ir/*.def parser/*.c)
	@grep -oh '"[a-z][A-Za-z0-9_.]*"' $^ | sort -u > $@

fuzz-seeds:
	@python3 tests/fuzz/seeds.py $(BUILD)/corpus

run-%-fuzzer: $(BUILD)/%_fuzzer $(BUILD)/fuzz.dict fuzz-seeds
	$< $(BUILD)/corpus/$* -dict=$(BUILD)/fuzz.dict -artifact_prefix=$(BUILD)/ -max_len=8192 \
	    -timeout=10 -max_total_time=$(FUZZ_SECONDS) -verbosity=0 -print_funcs=0 -print_final_stats=1

.PHONY: fuzz fuzz-seeds
.PRECIOUS: $(BUILD)/%_fuzzer $(BUILD)/tests/fuzz/%_fuzzer.o
