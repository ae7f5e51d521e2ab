# SPDX-License-Identifier: MIT
TOOLS += $(LIBDIR)/mig-worker
$(LIBDIR)/mig-worker: $(call objects,tools/mig/forward/worker/*.c tools/mig/forward/worker/*/*.c) $(WIRE) $(LIBMIG)
$(LIBDIR)/mig-worker: private LINK += -lseccomp -ldl -pthread
