# SPDX-License-Identifier: MIT
# What several programs share. Each takes only the objects that it calls.
$(LIBMIG): $(call objects,$(addprefix tools/mig/,control/host/*.c kernel/*.c nvidia/nvml.c lib/*.c))
	rm -f $@
	$(AR) rcs $@ $^
