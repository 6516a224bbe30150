# `make python` puts an importable package in $(BUILD)/python. The extension holds all of libweft.
PYTHON         ?= python3
PYTHON_INCLUDE  = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
PYTHON_OBJECTS := $(call objects,python/native)
PYTHON_NATIVE  := $(BUILD)/python/weft/_native.abi3.so

python: $(PYTHON_NATIVE) $(addprefix $(BUILD)/,$(wildcard python/weft/*.*)) ## the Python package, in $(BUILD)/python

$(PYTHON_OBJECTS) $(patsubst %,tidy/%,$(wildcard python/native/*.c)): private LANGUAGE += -isystem $(PYTHON_INCLUDE)

$(PYTHON_NATIVE): $(PYTHON_OBJECTS) $(BUILD)/libweft.a
	@mkdir -p $(@D)
	$(if $(V),,@echo "  LD  $@";) $(LINK) -shared -Wl,--exclude-libs,ALL -Wl,-z,nodelete $^ $(LIBS) -o $@

$(BUILD)/python/weft/%: python/weft/%
	@mkdir -p $(@D) && cp $< $@

test-python: python

.PHONY: python
-include $(PYTHON_OBJECTS:.o=.d)
