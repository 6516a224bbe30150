bench-host: all python $(BUILD)/bench/host/calls ## time start-up and calls, and watch memory (for longer: ARGS=--cycles=10000)
	@PYTHONPATH=$(BUILD)/python python3 bench/host/measure.py $(BUILD)/bench/host/calls $(ARGS)

$(BUILD)/bench/host/calls: $(BUILD)/bench/host/calls.o $(BUILD)/libweft.so
	@$(LINK) $< -L$(BUILD) -lweft -Wl,-rpath,$(abspath $(BUILD)) -o $@

.PHONY: bench-host
