# SPDX-License-Identifier: GPL-2.0
# tools/testing/fuzz/run builds these, with clang and in a directory of their own.
FUZZERS := $(addprefix $(O)/testing/fuzz-,bridge commands export grpc image ptx state)
FUZZED_SIMULATOR := $(SIM_CUDA) \
	$(call objects,$(patsubst %,tools/mig/nvidia/%.c,batch dot logs peers)) \
	$(filter-out %/extents.o %/runs.o,$(WIRE))
MOVING := $(call objects,tools/mig/forward/worker/move/*.c)
FUZZED_WORKER := $(filter-out %/main.o %/role.o %/threads.o %/extents.o $(MOVING),$(WORKER)) \
	$(call generated_objects,sample_worker) $(call objects,tools/testing/local/table.c)

$(O)/testing/fuzz-bridge: $(call objects,tools/mig/control/bridge/relay.c)
$(O)/testing/fuzz-commands: $(FUZZED_WORKER) $(FUZZED_SIMULATOR) | $(ECHO)/libsample.so.1
MATH_ECHOES := $(patsubst %,$(ECHO)/lib%,cudnn.so.9 cufft.so.11 cusolver.so.11 curand.so.10)
ON_REQUEST += $(MATH_ECHOES)
$(O)/testing/fuzz-commands: | $(MATH_ECHOES)
$(foreach name,$(MATH),$(eval $(filter $(ECHO)/lib$(name).%,$(MATH_ECHOES)): \
	$(call generated_objects,$(name)_echo)))
$(MATH_ECHOES): $(call objects,$(ECHO_DIR)/echo.c) $(BLAS_WIRE) $(MATH_WIRE)
$(MATH_ECHOES): private LINK += -shared -Wl,-Bsymbolic
$(call generated_objects,$(MATH:=_echo)): private EXTRA_CFLAGS += -I$(ECHO_DIR)
$(call generated_objects,$(MATH:=_echo)): private override CFLAGS += -O0 -g0

$(O)/testing/fuzz-export: \
	$(call objects,$(addprefix tools/mig/accounting/report/,export.c instant.c jsonl.c lines.c \
		match.c sheet.c))
$(O)/testing/fuzz-grpc: $(filter %/grpc.o %/names.o %/services.o %.pb-c.o,$(DRA))
$(O)/testing/fuzz-image: $(FUZZED_SIMULATOR) $(filter %/symbols.o %/core/buffer.o,$(WORKER))
$(O)/testing/fuzz-state: $(filter-out %/main.o,$(WORKER)) $(FUZZED_SIMULATOR)
$(O)/testing/fuzz-state: private ALIASES := -Wl,--defsym=counters=__start___sancov_cntrs \
	-Wl,--defsym=counters_end=__stop___sancov_cntrs
$(O)/testing/fuzz-ptx: $(call objects,tools/mig/sim/ptx/*.c)
$(O)/obj/tools/testing/fuzz/commands.o: $(O)/gen/sample_calls.h
$(FUZZERS): $(O)/testing/fuzz-%: $(O)/obj/tools/testing/fuzz/%.o $(LIBMIG)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(LIBMIG) -lcsv -ljansson -lseccomp \
		-luuid -lm -llz4 -lzstd -lnghttp2 -lprotobuf-c $(ALIASES)
