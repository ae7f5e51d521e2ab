# SPDX-License-Identifier: GPL-2.0
TEST_PROGRAMS += $(O)/testing/churn
$(O)/testing/churn: $(call objects,tools/testing/churn/*.c) $(LIBMIG)
