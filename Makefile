# weft: `make` builds the command and the libraries into $(BUILD).
BUILD       ?= build
LLVM_CONFIG ?= llvm-config-22
CFLAGS      ?= -O2 -g

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
INCLUDES := -I. -Iinclude -isystem $(shell $(LLVM_CONFIG) --includedir)
COMPILE   = $(CC) -std=c11 -D_GNU_SOURCE -fPIC -fvisibility=hidden $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS)
LIBS     := $(shell $(LLVM_CONFIG) --ldflags --libs) -lisl -lffi -lm -lpthread

sources      = $(sort $(shell find $(wildcard $(1)) /dev/null -name '*.c'))
LIB_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(call sources,ir parser passes codegen runtime))

all: $(BUILD)/libweft.a

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/libweft.a: $(LIB_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

clean:
	$(RM) -r $(BUILD)

.PHONY: all clean
-include $(LIB_OBJECTS:.o=.d)
