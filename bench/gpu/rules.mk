# `make bench-gpu ARGS=conv` needs an NVIDIA GPU, and the CUDA toolkit with cuBLAS and cuDNN.
NVCC      ?= nvcc
NVCCFLAGS ?= -O2 -arch=native

bench-gpu: $(BUILD)/bench/gpu/bench ## check and time the CUDA path beside cuBLAS, cuDNN and CUB
	@$< samples $(ARGS)

$(BUILD)/bench/gpu/bench: bench/gpu/bench.cu bench/gpu/harness.cuh include/weft.h | $(BUILD)/libweft.so
	@mkdir -p $(@D)
	$(NVCC) -std=c++17 $(NVCCFLAGS) -Iinclude $< -L$(BUILD) -lweft -lcublas -lcudnn \
	    -Xlinker -rpath,'$$ORIGIN/../..' -o $@

.PHONY: bench-gpu
