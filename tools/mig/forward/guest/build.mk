# SPDX-License-Identifier: MIT
GUEST_LIBCUDA := $(LIBDIR)/guest/libcuda.so.1
GUEST_OBJECTS := $(call objects,$(patsubst %,tools/mig/forward/guest/%/*.c,channel cuda)) \
	$(call objects,$(patsubst %,tools/mig/nvidia/%.c,batch dot logs peers)) \
	$(call generated_objects,cuda_guest cuda_guest_calls)

TOOLS += $(GUEST_LIBCUDA)
$(GUEST_OBJECTS): private EXTRA_CFLAGS += -fvisibility=hidden -Wno-missing-field-initializers \
	$(LTO)
$(GUEST_LIBCUDA): $(GUEST_OBJECTS) $(WIRE) $(LIBMIG) $(O)/gen/cuda_guest.map \
	| $(LIBDIR)/guest/libcuda.so
# It has a thread and a fork handler, so it stays once loaded.
$(GUEST_LIBCUDA): private LINK += -shared -Wl,--version-script=$(O)/gen/cuda_guest.map \
	-Wl,-soname,libcuda.so.1,-Bsymbolic,-z,nodelete,-z,defs
$(eval $(call portable,$(GUEST_LIBCUDA)))

$(LIBDIR)/guest/libcuda.so:
	@mkdir -p $(@D)
	@ln -sf libcuda.so.1 $@

# What each of the other forwarded libraries has a copy of.
GUEST_SHARED := $(call objects,tools/mig/forward/guest/library/*.c tools/mig/forward/wire/call.c)
$(call objects,tools/mig/forward/guest/library/*.c): \
	private EXTRA_CFLAGS += -fvisibility=hidden -Wno-missing-field-initializers

# These have two majors, so each has a folder of the names that a linker looks for.
GUEST_LINKS := $(foreach major,12 13, \
	$(patsubst %,$(LIBDIR)/guest/cuda-$(major)/lib%.so,cudart cublas cublasLt))
tools: $(GUEST_LINKS)
$(GUEST_LINKS):
	@mkdir -p $(@D)
	@ln -sf ../$(@F).$(subst cuda-,,$(notdir $(@D))) $@
