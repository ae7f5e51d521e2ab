# SPDX-License-Identifier: MIT
GUEST_LIBCUDA := $(LIBDIR)/guest/libcuda.so.1
GUEST_ALIASES := $(O)/gen/libcuda-aliases.lds

TOOLS += $(GUEST_LIBCUDA)
$(call objects,tools/mig/forward/guest/*/*.c): EXTRA_CFLAGS += -fvisibility=hidden \
	-Wno-missing-field-initializers
$(GUEST_LIBCUDA): $(call objects,tools/mig/forward/guest/*/*.c) $(WIRE) $(LIBMIG) \
	$(GUEST_ALIASES) | $(LIBDIR)/guest/libcuda.so
# It has a thread and a fork handler, so it stays once loaded.
$(GUEST_LIBCUDA): private LINK += $(GUEST_ALIASES) -shared -pthread \
	-Wl,-soname,libcuda.so.1,-Bsymbolic,--exclude-libs,ALL,-z,nodelete,-z,defs

$(GUEST_ALIASES): tools/mig/forward/guest/cuda/symbols.def
	@mkdir -p $(@D)
	$(CC) -E -P -x c -o $@ $< '-DMISSING(...)=' '-DOLDER(name, since, same)=name = same;' \
		'-DPER_THREAD(name, suffix)=name##_##suffix = name;'

$(LIBDIR)/guest/libcuda.so:
	@mkdir -p $(@D)
	@ln -sf libcuda.so.1 $@
