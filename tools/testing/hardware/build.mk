# SPDX-License-Identifier: GPL-2.0
TEST_PROGRAMS += $(O)/testing/nvml-probe
$(O)/testing/nvml-probe: $(call objects,tools/testing/hardware/nvml-probe.c) $(LIBMIG)

# The same worker, for a machine that has none of these libraries.
ON_REQUEST += $(O)/testing/portable-worker
$(O)/testing/portable-worker: $(WORKER) $(LIBMIG)
$(O)/testing/portable-worker: private LINK += -l:libseccomp.a -l:liblz4.a -l:libzstd.a -ldl -pthread

# The bundle is laid out like this tree, so that its scripts find each other as they do here.
BUNDLE := $(O)/hardware-check
BUNDLED_PROGRAMS := $(addprefix $(O)/testing/,mig-local copies datapath nvml-probe)
BUNDLED_SCRIPTS := $(addprefix tools/testing/,bench/datapath.py bench/pairs.py bench/pinned.py \
	hardware/bundle.py hardware/device.py hardware/machine_torch.py hardware/report.py \
	hardware/machine_libraries.py hardware/machine_moves.py hardware/machine_programs.py \
	bench/movable.py frameworks/moved.py \
	frameworks/decode.py frameworks/eager.py frameworks/machine_code.py selftests/common.py \
	selftests/programs.py selftests/native/simgpu.py programs/tables/cuda.table \
	programs/kernels.ptx programs/references.ptx programs/tables/math.table \
	frameworks/libraries.py frameworks/one_rank.py frameworks/verdict.py) \
	$(wildcard tools/testing/programs/*.py tools/testing/frameworks/with_*.py)
BUNDLED_LIBRARIES := $(filter-out %.a,$(filter $(LIBDIR)/guest/%,$(TOOLS)))

hardware-bundle: $(BUNDLED_PROGRAMS) $(O)/testing/portable-worker $(BUNDLED_LIBRARIES) $(MIG_RUN)
	rm -rf $(BUNDLE)
	install -Dst $(BUNDLE)/build/testing $(BUNDLED_PROGRAMS)
	install -Ds $(O)/testing/portable-worker $(BUNDLE)/build/lib/mig-mdev/mig-worker
	install -Dst $(BUNDLE)/build/lib/mig-mdev/guest $(BUNDLED_LIBRARIES)
	install -Dst $(BUNDLE)/build/bin $(MIG_RUN)
	cp --parents -t $(BUNDLE) $(BUNDLED_SCRIPTS)
	install tools/testing/hardware/run $(BUNDLE)/run
	{ git describe --always --dirty 2>/dev/null || echo unknown; } >$(BUNDLE)/commit

hardware-check:
	@tools/testing/hardware/check $(SPARE)
.PHONY: hardware-bundle hardware-check
