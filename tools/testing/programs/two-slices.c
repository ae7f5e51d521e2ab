// SPDX-License-Identifier: GPL-2.0
/* Passes a word back and forth between devices 0 and 1, whose kernels add 1 and 10 to it. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda_api.h"

#define TURNS		6
#define CHECK(call)	check(call, #call)

static const char ptx[] =
	".version 7.0\n.target sm_52\n.address_size 64\n"
	".visible .entry add(.param .u64 word, .param .u32 amount) {\n"
	".reg .u64 %a; .reg .u32 %r, %s; ld.param.u64 %a, [word]; ld.param.u32 %r, [amount];\n"
	"ld.u32 %s, [%a]; add.u32 %s, %s, %r; st.u32 [%a], %s; ret; }\n";

static struct device {
	int sms;
	CUcontext context;
	CUdeviceptr word;
	CUevent done;
} devices[2];

static CUkernel kernel;

static void check(CUresult result, const char *call)
{
	const char *name;

	if (result)
		errx(EXIT_FAILURE, "%s: %s", call, cuGetErrorName(result, &name) ? "?" : name);
}

static void start(struct device *device, int number)
{
	CHECK(cuCtxCreate_v2(&device->context, 0, number));
	CHECK(cuMemAlloc_v2(&device->word, sizeof(int)));
	CHECK(cuMemsetD32_v2(device->word, 0, 1));
	CHECK(cuEventCreate(&device->done, 0));
}

static void add(CUdeviceptr word, int amount)
{
	CHECK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, NULL,
			     (void *[]){ &word, &amount }, NULL));
}

static void follow(const struct device *here, const struct device *there)
{
	CHECK(cuCtxSetCurrent(here->context));
	CHECK(cuStreamWaitEvent(NULL, there->done, 0));
}

int main(void)
{
	CUlibrary library;
	int *pinned;

	CHECK(cuInit(0));
	/* The second slice's channel is then given back, and opened again. */
	for (int i = 0; i < 2; i++)
		CHECK(cuDeviceGetAttribute(&devices[i].sms,
					   CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, i));
	for (int i = 0; i < 2; i++)
		start(&devices[i], i);
	CHECK(cuMemHostAlloc((void **)&pinned, sizeof(*pinned), CU_MEMHOSTALLOC_DEVICEMAP));
	CHECK(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
	CHECK(cuLibraryGetKernel(&kernel, library, "add"));
	for (int turn = 0; turn < TURNS; turn++) {
		const struct device *here = &devices[turn % 2], *there = &devices[!(turn % 2)];

		follow(here, there);
		add(here->word, turn % 2 ? 10 : 1);
		CHECK(cuMemcpyAsync(there->word, here->word, sizeof(int), NULL));
		CHECK(cuEventRecord(here->done, NULL));
	}

	/* The first copies into the second's pinned memory, where the second adds 100. */
	follow(&devices[0], &devices[1]);
	CHECK(cuMemcpyDtoHAsync_v2(pinned, devices[0].word, sizeof(*pinned), NULL));
	CHECK(cuEventRecord(devices[0].done, NULL));
	follow(&devices[1], &devices[0]);
	add((uintptr_t)pinned, 100);
	CHECK(cuCtxSynchronize());
	printf("%d and %d SMs give %d\n", devices[0].sms, devices[1].sms, *pinned);
	return EXIT_SUCCESS;
}
