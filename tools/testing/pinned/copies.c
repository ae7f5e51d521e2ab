// SPDX-License-Identifier: GPL-2.0
/* Times copies on whichever libcuda.so.1 the loader finds, and prints the mean. */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "lib/util.h"

static const char usage[] =
	"usage: copies pages|malloc|pinned upload|download blocking|async MIB COUNT\n";

static bool uploads, async;
static CUdeviceptr device;
static CUstream stream;
static size_t size;
static char *host;

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NSEC_PER_SEC;
}

static __noreturn void refuse(void)
{
	fputs(usage, stderr);
	exit(EXIT_USAGE);
}

static bool is_first(const char *word, const char *first, const char *second)
{
	if (strcmp(word, first) != 0 && strcmp(word, second) != 0)
		refuse();
	return !strcmp(word, first);
}

static void start(const char *memory)
{
	start_cuda();
	CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
	CHECK(cuMemAlloc_v2(&device, size));
	CHECK(cuMemsetD8_v2(device, 0, size));
	if (!strcmp(memory, "pinned"))
		CHECK(cuMemHostAlloc((void **)&host, size, 0));
	/* On whole pages, the simulator's own memcpy() is at its fastest. */
	else if (is_first(memory, "pages", "malloc"))
		host = aligned_alloc(getpagesize(), size);
	else
		host = malloc(size);
	if (!host)
		err(EXIT_FAILURE, "%s", memory);
	memset(host, 1, size);
}

/* Returns how long the first call took. */
static double copy(void)
{
	double start = seconds(), call;

	if (uploads)
		CHECK(async ? cuMemcpyHtoDAsync_v2(device, host, size, stream) :
			      cuMemcpyHtoD_v2(device, host, size));
	else
		CHECK(async ? cuMemcpyDtoHAsync_v2(host, device, size, stream) :
			      cuMemcpyDtoH_v2(host, device, size));
	call = seconds() - start;
	if (async)
		CHECK(cuStreamSynchronize(stream));
	return call;
}

/* Every byte must have crossed, or the time means nothing. */
static void check_bytes(void)
{
	if (uploads)
		CHECK(cuMemcpyDtoH_v2(memset(host, 2, size), device, size));
	if (host[0] != uploads || memcmp(host, host + 1, size - 1) != 0)
		errx(EXIT_FAILURE, "the copy has lost bytes");
}

int main(int argc, char **argv)
{
	double calls = 0, begin, total;
	unsigned int count;

	if (argc != 6)
		refuse();
	uploads = is_first(argv[2], "upload", "download");
	async = is_first(argv[3], "async", "blocking");
	size = number_option("MIB", argv[4], 1, 1 << 20) << 20;
	count = number_option("COUNT", argv[5], 1, INT32_MAX);
	start(argv[1]);
	copy();
	begin = seconds();
	for (unsigned int i = 0; i < count; i++)
		calls += copy();
	total = seconds() - begin;
	check_bytes();
	printf("{\"seconds\": %.9g, \"call_seconds\": %.9g}\n", total / count, calls / count);
	return EXIT_SUCCESS;
}
