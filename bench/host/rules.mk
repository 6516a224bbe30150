bench-host: all python $(BUILD)/bench/host/calls ## time start-up and calls, and watch memory (ARGS=--cycles=500 is quicker)
	@PYTHONPATH=$(BUILD)/python python3 bench/host/measure.py $(BUILD)/bench/host/calls $(ARGS)

$(BUILD)/bench/host/calls: $(BUILD)/bench/host/calls.o $(BUILD)/libweft.so
	@$(LINK) $< -L$(BUILD) -lweft -Wl,-rpath,$(abspath $(BUILD)) -o $@

.PHONY: bench-host
