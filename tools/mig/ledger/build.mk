# SPDX-License-Identifier: MIT
LEDGER := $(call objects,tools/mig/ledger/*.c)
LEDGER_LINK := -lsqlite3 -lpq -ljansson -luuid -lmnl
$(O)/obj/tools/mig/ledger/postgres.o: EXTRA_CFLAGS += $(shell pkgconf --cflags libpq)

$(O)/bin/migctl: $(LEDGER)
$(O)/bin/migctl: private LINK += $(LEDGER_LINK) -lcsv
