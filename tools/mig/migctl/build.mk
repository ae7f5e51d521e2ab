# SPDX-License-Identifier: MIT
TOOLS += $(O)/bin/migctl
$(O)/bin/migctl: $(call objects,tools/mig/migctl/*.c) $(LIBMIG)
$(O)/bin/migctl: private LINK += -lmnl -ljansson -lsmartcols -luuid -ldl
