// SPDX-License-Identifier: GPL-2.0
/* Has a kernel add each number of its input to a total on the device, and prints the total. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda_api.h"

#define CHECK(call) check(call, #call)

static const char ptx[] =
	".version 7.0\n.target sm_52\n.address_size 64\n"
	".visible .entry add(.param .u64 total, .param .u32 amount) {\n"
	".reg .u64 %a; .reg .u32 %n; ld.param.u64 %a, [total]; ld.param.u32 %n, [amount];\n"
	"red.add.u32 [%a], %n; ret; }\n";

static void check(CUresult result, const char *call)
{
	if (result)
		errx(EXIT_FAILURE, "%s: error %d", call, result);
}

int main(void)
{
	unsigned int amount, total;
	CUdeviceptr pointer;
	CUcontext context;
	CUmodule module;
	CUfunction add;
	void *params[] = { &pointer, &amount };
	char line[32];

	CHECK(cuInit(0));
	CHECK(cuDevicePrimaryCtxRetain(&context, 0));
	CHECK(cuCtxSetCurrent(context));
	CHECK(cuModuleLoadData(&module, ptx));
	CHECK(cuModuleGetFunction(&add, module, "add"));
	CHECK(cuMemAlloc_v2(&pointer, sizeof(total)));
	CHECK(cuMemsetD8_v2(pointer, 0, sizeof(total)));
	while (fgets(line, sizeof(line), stdin)) {
		amount = strtoul(line, NULL, 10);
		CHECK(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL));
		CHECK(cuMemcpyDtoH_v2(&total, pointer, sizeof(total)));
		printf("%u\n", total);
		fflush(stdout);
	}
	return EXIT_SUCCESS;
}
