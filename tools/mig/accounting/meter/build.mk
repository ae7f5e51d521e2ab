# SPDX-License-Identifier: MIT
TOOLS += $(O)/bin/mig-meter
$(O)/bin/mig-meter: $(call objects,tools/mig/accounting/meter/*.c) $(LEDGER) $(LIBMIG)
$(O)/bin/mig-meter: private LINK += $(LEDGER_LINK) -lcurl
