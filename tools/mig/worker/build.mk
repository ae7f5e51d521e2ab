# SPDX-License-Identifier: MIT
TOOLS += $(LIBDIR)/mig-worker
$(LIBDIR)/mig-worker: $(call objects,tools/mig/worker/*.c tools/mig/proto/*.c) $(LIBMIG)
$(LIBDIR)/mig-worker: private LINK += -lseccomp -ldl -pthread
