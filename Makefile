# weft: `make help` lists the targets. Everything that is built goes under $(BUILD).
BUILD        ?= build
LLVM_VERSION ?= 22
LLVM_CONFIG  ?= llvm-config-$(LLVM_VERSION)
CFLAGS       ?= -O2 -g
SANITIZE     ?=
STATIC_LLVM  ?= $(if $(SANITIZE),,yes)
VERSION      := 0.1.0
SONAME       := libweft.so.0

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

# The rest of this file asks tools that `make deps` has yet to install, so deps.mk hands the goals
# named beside it to a second make.
ifneq ($(filter deps bench-deps,$(MAKECMDGOALS)),)
include mk/deps.mk
else

LLVM_BIN     := $(shell $(LLVM_CONFIG) --bindir)
LLVM_INCLUDE := $(shell $(LLVM_CONFIG) --includedir)
LLVM_LIBS    := $(shell $(LLVM_CONFIG) --ldflags --libs)
export PATH  := $(abspath $(BUILD)):$(CURDIR)/.venv/bin:$(PATH):$(LLVM_BIN)

WARNINGS   := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
LANGUAGE    = -std=c11 -D_GNU_SOURCE -I. -Iinclude -I$(BUILD) -isystem $(LLVM_INCLUDE) $(CPPFLAGS)
SANITIZERS  = $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
COMPILE     = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -fvisibility=hidden $(CFLAGS) $(SANITIZERS)
LINK        = $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS) -Wl,--as-needed,--build-id
# isl comes first: libLLVM may export the copy that Polly carries, which is another version.
LIBS        = -lisl $(LLVM_LIBS) -lffi -lsleef -lpthreadpool -lm -lpthread -ldl

# Loading libLLVM.so would take longer than all else in a run from the kernel cache, so the command
# holds the parts that it needs. gdb and ORC look for some of their symbols at run time.
LLVM_PARTS    := x86 aarch64 nvptx passes irreader orcjit orcdebugging
LLVM_ARCHIVES  = $(shell $(LLVM_CONFIG) --link-static --ldflags --libs $(LLVM_PARTS)) \
    -l:libstdc++.so.6 -l:libz.so.1 -l:libzstd.so.1 -Wl,--gc-sections \
    -Wl,--undefined=llvm_orc_registerJITLoaderGDBAllocAction \
    '-Wl,--export-dynamic-symbol=__jit_debug_*,--export-dynamic-symbol=llvm_orc_*'

FOLDERS     := ir parser passes codegen runtime cli python samples tests bench
files        = $(sort $(shell find $(wildcard $(1)) /dev/null -name '$(2)'))
objects      = $(patsubst %.c,$(BUILD)/%.o,$(call files,$(1),*.c))
LIB_OBJECTS := $(call objects,ir parser passes codegen runtime)
CLI_OBJECTS := $(call objects,cli)

# A folder's own rules may add to the variables above and to SUITES (see mk/test.mk).
include $(filter-out mk/deps.mk,$(sort $(wildcard mk/*.mk))) $(call files,$(FOLDERS),rules.mk)

all: $(BUILD)/weft $(BUILD)/libweft.so $(BUILD)/libweft.a ## the command and the libraries

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(if $(V),,@echo "  CC  $<";) $(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/libweft.a: $(LIB_OBJECTS)
	@mkdir -p $(@D) && $(RM) $@
	$(if $(V),,@echo "  AR  $@";) $(AR) rcs $@ $^

$(BUILD)/$(SONAME): $(LIB_OBJECTS) mk/exports.map
	@mkdir -p $(@D)
	$(if $(V),,@echo "  LD  $@";) $(LINK) -shared -Wl,-soname,$(SONAME) \
	    -Wl,--version-script=mk/exports.map -Wl,-z,nodelete $(LIB_OBJECTS) $(LIBS) -o $@

$(BUILD)/libweft.so: $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

ifneq ($(STATIC_LLVM),)
$(BUILD)/weft: private LLVM_LIBS = $(LLVM_ARCHIVES)
endif
$(BUILD)/weft: $(CLI_OBJECTS) $(BUILD)/libweft.a
	$(if $(V),,@echo "  LD  $@";) $(LINK) $^ $(LIBS) -o $@

demo: $(BUILD)/weft ## time a convolution written as seven plain loops, beside -O0
	weft bench samples/conv_2d_nhwc_hwcf.mlir \
	    1x58x58x64xf32=random 3x3x64x64xf32=random 1x56x56x64xf32=0

clean: ## remove everything that was built
	$(RM) -r $(BUILD)

help:
	@sed -n 's/^\([a-z-]*\):.* ## \(.*\)/\1\t\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) mk/deps.mk | expand -t 16

.PHONY: all demo clean help
-include $(LIB_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d)

endif
