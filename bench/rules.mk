# `make bench ARGS="--quick resnet"`; `make bench-deps` installs the peers.
bench: all $(BUILD)/bench/timer.so $(BUILD)/bench/xsmm.so ## time weft beside its peers (bench/README.md)
	@LD_LIBRARY_PATH=$(CURDIR)/.peers/lib python3 -m bench $(ARGS)

$(BUILD)/bench/timer.so: bench/timer.c
	@mkdir -p $(@D)
	@$(COMPILE) -O2 -shared $< -o $@

# Debian has LIBXSMM only as an archive.
$(BUILD)/bench/xsmm.so:
	@mkdir -p $(@D)
	@$(CC) -shared -Wl,-u,libxsmm_smmdispatch -lxsmm -lxsmmnoblas -lm -lpthread -ldl -o $@

.PHONY: bench
