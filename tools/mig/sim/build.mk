# SPDX-License-Identifier: MIT
include $(filter-out %/build.mk,$(wildcard tools/mig/sim/*.mk))
