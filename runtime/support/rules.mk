# The support library as it is linked into compiled kernels: never sanitized, and with weak symbols,
# so that several objects that each carry it still link into one program.
SHIPPED_OBJECTS := $(patsubst %.c,$(BUILD)/shipped/%.o,$(wildcard runtime/support/*.c))

$(BUILD)/shipped/%.o: SANITIZERS =
$(BUILD)/shipped/%.o: %.c
	@mkdir -p $(@D)
	$(if $(V),,@echo "  CC  $< (shipped)";) $(COMPILE) -O2 -g0 -fno-sanitize=all -MMD -MP -c $< -o $@
	@objcopy $$(nm --defined-only --extern-only --format=just-symbols $@ | sed 's/^/-W/') $@

$(BUILD)/libweft_support.a: $(SHIPPED_OBJECTS)
	@$(RM) $@
	$(if $(V),,@echo "  AR  $@";) $(AR) rcs $@ $^

-include $(SHIPPED_OBJECTS:.o=.d)
