// SPDX-License-Identifier: GPL-2.0
/* A CUDA Driver API program: multiplies matrices on the device and checks them on the CPU. */
#include <getopt.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cuda_api.h"
#include "lib/util.h"

#define TILE 8

static const char usage[] = "usage: matmul [--size N] [--rounds N | --until-eof]\n";

/* c[row][col] is the sum over k of a[row][k] * b[k][col], with one thread for each. */
static const char ptx[] =
	".version 7.0\n"
	".target sm_52\n"
	".address_size 64\n"
	".visible .entry matmul(.param .u64 a, .param .u64 b, .param .u64 c, .param .u32 n)\n"
	"{\n"
	"	.reg .pred %p<2>;\n"
	"	.reg .b32 %r<10>;\n"
	"	.reg .b64 %rd<6>;\n"
	"	.reg .f32 %f<3>;\n"
	"	ld.param.u64 %rd0, [a];\n"
	"	ld.param.u64 %rd1, [b];\n"
	"	ld.param.u64 %rd2, [c];\n"
	"	ld.param.u32 %r0, [n];\n"
	"	mov.u32 %r1, %ctaid.x;\n"
	"	mov.u32 %r2, %ntid.x;\n"
	"	mov.u32 %r3, %tid.x;\n"
	"	mad.lo.u32 %r4, %r1, %r2, %r3;\n"
	"	mov.u32 %r1, %ctaid.y;\n"
	"	mov.u32 %r2, %ntid.y;\n"
	"	mov.u32 %r3, %tid.y;\n"
	"	mad.lo.u32 %r5, %r1, %r2, %r3;\n"
	"	max.u32 %r6, %r4, %r5;\n"
	"	setp.ge.u32 %p0, %r6, %r0;\n"
	"	@%p0 bra DONE;\n"
	"	mul.lo.u32 %r7, %r5, %r0;\n"
	"	mul.wide.u32 %rd3, %r7, 4;\n"
	"	mul.wide.u32 %rd4, %r4, 4;\n"
	"	mul.wide.u32 %rd5, %r0, 4;\n"
	"	add.u64 %rd0, %rd0, %rd3;\n"
	"	add.u64 %rd1, %rd1, %rd4;\n"
	"	add.u64 %rd2, %rd2, %rd3;\n"
	"	add.u64 %rd2, %rd2, %rd4;\n"
	"	mov.f32 %f0, 0f00000000;\n"
	"	mov.u32 %r8, 0;\n"
	"NEXT:\n"
	"	ld.global.f32 %f1, [%rd0];\n"
	"	ld.global.f32 %f2, [%rd1];\n"
	"	fma.rn.f32 %f0, %f1, %f2, %f0;\n"
	"	add.u64 %rd0, %rd0, 4;\n"
	"	add.u64 %rd1, %rd1, %rd5;\n"
	"	add.u32 %r8, %r8, 1;\n"
	"	setp.lt.u32 %p1, %r8, %r0;\n"
	"	@%p1 bra NEXT;\n"
	"	st.global.f32 [%rd2], %f0;\n"
	"DONE:\n"
	"	ret;\n"
	"}\n";

#define CUDA(function, ...) check(#function, function(__VA_ARGS__))

static void check(const char *function, CUresult result)
{
	const char *name;

	if (!result)
		return;
	printf("%s failed: %s\n", function, cuGetErrorName(result, &name) ? "unknown error" : name);
	exit(EXIT_FAILURE);
}

static CUfunction start_cuda(void)
{
	CUfunction function;
	CUcontext context;
	CUdevice device;
	CUmodule module;
	char name[128];
	size_t bytes;
	int sms;

	CUDA(cuInit, 0);
	CUDA(cuDeviceGet, &device, 0);
	CUDA(cuDeviceGetName, name, sizeof(name), device);
	CUDA(cuDeviceTotalMem_v2, &bytes, device);
	CUDA(cuDeviceGetAttribute, &sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
	printf("device: %s, %zu MiB, %d SMs\n", name, bytes >> 20, sms);
	CUDA(cuDevicePrimaryCtxRetain, &context, device);
	CUDA(cuCtxSetCurrent, context);
	CUDA(cuModuleLoadData, &module, ptx);
	CUDA(cuModuleGetFunction, &function, module, "matmul");
	return function;
}

static void multiply(CUfunction function, const float *a, const float *b, float *c, unsigned int n)
{
	unsigned int blocks = (n + TILE - 1) / TILE;
	size_t bytes = sizeof(*a) * n * n;
	CUdeviceptr matrices[3];
	void *params[] = { &matrices[0], &matrices[1], &matrices[2], &n };

	for (int i = 0; i < 3; i++)
		CUDA(cuMemAlloc_v2, &matrices[i], bytes);
	CUDA(cuMemcpyHtoD_v2, matrices[0], a, bytes);
	CUDA(cuMemcpyHtoD_v2, matrices[1], b, bytes);
	CUDA(cuLaunchKernel, function, blocks, blocks, 1, TILE, TILE, 1, 0, NULL, params, NULL);
	CUDA(cuCtxSynchronize);
	CUDA(cuMemcpyDtoH_v2, c, matrices[2], bytes);
	for (int i = 0; i < 3; i++)
		CUDA(cuMemFree_v2, matrices[i]);
}

/* The elements are small integers, so every sum is exact. */
static void run_round(CUfunction function, size_t n)
{
	float *a = xcalloc(3 * n * n, sizeof(*a)), *b = a + n * n, *c = b + n * n;

	for (size_t i = 0; i < 2 * n * n; i++)
		a[i] = (float)(random() % 17 - 8);
	multiply(function, a, b, c, n);
	for (size_t i = 0; i < n * n; i++) {
		float sum = 0;

		for (size_t k = 0; k < n; k++)
			sum += a[i - i % n + k] * b[k * n + i % n];
		if (c[i] != sum) {
			printf("wrong: element %zu is %g, not %g\n", i, c[i], sum);
			exit(EXIT_FAILURE);
		}
	}
	free(a);
}

/* Also paces the rounds. */
static bool input_ended(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char line[64];

	return poll(&input, 1, 100) > 0 && read(STDIN_FILENO, line, sizeof(line)) <= 0;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "size", required_argument, NULL, 's' },
		{ "rounds", required_argument, NULL, 'r' },
		{ "until-eof", no_argument, NULL, 'e' },
		{}
	};
	unsigned int size = 32, rounds = 0, done = 0;
	bool until_eof = false;
	CUfunction function;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 's')
			size = number_option("--size", optarg, 1, 8192);
		else if (option == 'r')
			rounds = number_option("--rounds", optarg, 1, UINT32_MAX);
		else if (option == 'e')
			until_eof = true;
		else
			break;
	}
	if (option != -1 || optind != argc || (rounds && until_eof)) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}

	setvbuf(stdout, NULL, _IOLBF, 0);
	srandom(getpid());
	function = start_cuda();
	do {
		run_round(function, size);
		done++;
		if (rounds || until_eof)
			printf("round %u\n", done);
	} while (until_eof ? !input_ended() : done < rounds);
	printf("correct: %u x %u matrix product, the same as the CPU's\n", size, size);
	return EXIT_SUCCESS;
}
