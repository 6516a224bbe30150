# Installation and the source tarball.
PREFIX     ?= /usr/local
BINDIR     ?= $(PREFIX)/bin
LIBDIR     ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR    ?= $(PREFIX)/share

SAMPLES := $(wildcard samples/*.mlir)

# The archive that is installed is one object whose only global names are those of weft.h.
$(BUILD)/install/libweft.a: $(LIB_OBJECTS)
	@mkdir -p $(@D) && $(RM) $@
	@$(LD) -r $^ -o $(@D)/weft.o
	@objcopy --localize-hidden $(@D)/weft.o
	@$(AR) rcs $@ $(@D)/weft.o

install: all $(BUILD)/install/libweft.a ## install under PREFIX (/usr/local), staged in DESTDIR
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(BUILD)/weft
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" include/weft.h
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/install/libweft.a
	install -m 755 $(BUILD)/$(SONAME) "$(DESTDIR)$(LIBDIR)/libweft.so.$(VERSION)"
	ln -sf libweft.so.$(VERSION) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libweft.so"
	@printf '%s\n' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' 'Name: weft' \
	    'Description: Compiles MLIR loop nests to fast code, and calls them' 'Version: $(VERSION)' \
	    'Cflags: -I"$${includedir}"' 'Libs: -L"$${libdir}" -lweft' 'Libs.private: $(LIBS)' \
	    > $(BUILD)/install/weft.pc
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)/pkgconfig" $(BUILD)/install/weft.pc
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/man/man1" docs/weft.1
	@install -D -m 644 -t "$(DESTDIR)$(DATADIR)/weft/samples" $(SAMPLES)
	@$(if $(DESTDIR),,$(if $(filter 0,$(shell id -u)),ldconfig))

uninstall: ## remove what install put there
	$(RM) "$(DESTDIR)$(BINDIR)/weft" "$(DESTDIR)$(INCLUDEDIR)/weft.h" \
	    $(foreach file,libweft.a libweft.so $(SONAME) libweft.so.$(VERSION) pkgconfig/weft.pc,"$(DESTDIR)$(LIBDIR)/$(file)") \
	    "$(DESTDIR)$(DATADIR)/man/man1/weft.1"
	@$(RM) $(SAMPLES:%="$(DESTDIR)$(DATADIR)/weft/%")
	@rmdir "$(DESTDIR)$(DATADIR)/weft/samples" "$(DESTDIR)$(DATADIR)/weft" 2>/dev/null || true

dist: ## the last commit, as $(BUILD)/weft-VERSION.tar.gz
	@mkdir -p $(BUILD)
	git archive --prefix=weft-$(VERSION)/ --output=$(BUILD)/weft-$(VERSION).tar.gz HEAD

distcheck: dist ## build afresh from the tarball, a clone and pip, and run what each installs
	WEFT_TARBALL=$(abspath $(BUILD))/weft-$(VERSION).tar.gz python3 -m pytest --quiet tests/dist

.PHONY: install uninstall dist distcheck
