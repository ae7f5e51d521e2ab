# SPDX-License-Identifier: GPL-2.0
PINNED_PROGRAMS := $(addprefix $(O)/testing/,copies last-word)
TEST_PROGRAMS += $(PINNED_PROGRAMS)
$(O)/testing/copies: $(call objects,tools/testing/pinned/copies.c)
$(O)/testing/last-word: $(call objects,tools/testing/pinned/last-word.c)
$(PINNED_PROGRAMS): $(LIBMIG) | $(GUEST_LIBCUDA)
$(PINNED_PROGRAMS): private LINK += $(GUEST_LIBCUDA)
