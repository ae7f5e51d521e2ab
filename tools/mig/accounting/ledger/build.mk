# SPDX-License-Identifier: MIT
LEDGER := $(call objects,tools/mig/accounting/ledger/*.c)
LEDGER_LINK := -lsqlite3 -lpq -ljansson -luuid -lmnl
$(O)/obj/tools/mig/accounting/ledger/postgres.o: private EXTRA_CFLAGS += $(shell pkgconf --cflags libpq)
