# SPDX-License-Identifier: MIT
TOOLS += $(O)/bin/mig-license-server
$(O)/bin/mig-license-server: $(call objects,tools/mig/accounting/server/*.c) $(LEDGER) $(LIBMIG)
$(O)/bin/mig-license-server: private LINK += $(LEDGER_LINK) -lmicrohttpd -pthread
