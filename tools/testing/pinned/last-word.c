// SPDX-License-Identifier: GPL-2.0
/* A CUDA Driver API program: a kernel adds to the first and the last word of pinned memory. */
#include <stdio.h>

#include "check.h"
#include "lib/util.h"

static const char ptx[] =
	".version 7.0\n.target sm_52\n.address_size 64\n"
	".visible .entry add_two(.param .u64 word) {\n"
	".reg .u64 %a; .reg .u32 %r;\n"
	"ld.param.u64 %a, [word]; ld.u32 %r, [%a]; add.u32 %r, %r, 2; st.u32 [%a], %r; ret; }\n";

static void add_two(CUfunction function, uint32_t *word, uint32_t value)
{
	CUdeviceptr pointer;

	*word = value;
	CHECK(cuMemHostGetDevicePointer_v2(&pointer, word, 0));
	CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){ &pointer }, NULL));
	CHECK(cuCtxSynchronize());
	if (*word != value + 2)
		errx(EXIT_FAILURE, "wrong: the word is %u, not %u", *word, value + 2);
}

int main(int argc, char **argv)
{
	CUfunction function;
	CUmodule module;
	uint32_t *words;
	size_t mib;

	if (argc != 2) {
		fputs("usage: last-word MIB\n", stderr);
		return EXIT_USAGE;
	}
	mib = number_option("MIB", argv[1], 1, 1 << 20);
	start_cuda();
	CHECK(cuModuleLoadData(&module, ptx));
	CHECK(cuModuleGetFunction(&function, module, "add_two"));
	CHECK(cuMemHostAlloc((void **)&words, mib << 20, CU_MEMHOSTALLOC_DEVICEMAP));
	add_two(function, words, 7);
	add_two(function, words + (mib << 20) / sizeof(*words) - 1, 40);
	CHECK(cuMemFreeHost(words));
	printf("correct: a kernel wrote the last word of %zu MiB of pinned memory\n", mib);
	return EXIT_SUCCESS;
}
