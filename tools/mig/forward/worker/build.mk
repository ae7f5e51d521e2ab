# SPDX-License-Identifier: MIT
WORKER := $(call objects,tools/mig/forward/worker/*.c tools/mig/forward/worker/*/*.c) \
	$(call generated_objects,cuda_worker) $(WIRE)

TOOLS += $(LIBDIR)/mig-worker
$(filter-out $(WIRE),$(WORKER)): private EXTRA_CFLAGS += $(LTO)
$(LIBDIR)/mig-worker: $(WORKER) $(LIBMIG)
$(LIBDIR)/mig-worker: private LINK += -lseccomp -ldl -pthread
