# SPDX-License-Identifier: MIT
$(LIBMIG): $(call objects,tools/mig/lib/*.c)
	rm -f $@
	$(AR) rcs $@ $^
