# SPDX-License-Identifier: MIT
NCCL_SPEC := tools/mig/forward/spec/served/nccl.yaml
$(addprefix $(O)/gen/nccl_guest,_api.h _spec.py .c .map) &: $(NCCL_SPEC) \
	tools/mig/nvidia/nccl.json $(GENERATOR)
	@mkdir -p $(O)/gen
	$(PYTHON3) -B tools/mig/forward/gen/write_served.py $(NCCL_SPEC) $(O)/gen
GENERATED += $(O)/gen/nccl_guest_api.h

GUEST_NCCL := $(LIBDIR)/guest/libnccl.so.2
GUEST_NCCL_OBJECTS := $(call objects,tools/mig/forward/guest/nccl/*.c)

TOOLS += $(GUEST_NCCL)
$(GUEST_NCCL_OBJECTS): private EXTRA_CFLAGS += -fvisibility=hidden -Wno-missing-field-initializers
$(GUEST_NCCL): $(GUEST_NCCL_OBJECTS) $(call generated_objects,nccl_guest) \
	$(call objects,tools/mig/forward/guest/served/*.c) $(O)/gen/nccl_guest.map | $(GUEST_LIBCUDA)
$(GUEST_NCCL): private LINK += -shared $(GUEST_LIBCUDA) -Wl,--version-script=$(O)/gen/nccl_guest.map \
	-Wl,-soname,libnccl.so.2,-Bsymbolic,-z,nodelete '-Wl,-rpath,$$ORIGIN'
$(eval $(call portable,$(GUEST_NCCL)))
