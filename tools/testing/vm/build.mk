# SPDX-License-Identifier: GPL-2.0
TEST_PROGRAMS += $(O)/testing/relay
$(O)/testing/relay: $(call objects,tools/testing/vm/relay.c)
$(O)/testing/relay: private LINK := -static
