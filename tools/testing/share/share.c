// SPDX-License-Identifier: GPL-2.0
/*
 * "share export TEXT" puts TEXT in device memory and prints its handle. It then gives each line of
 * its input to a new "share open HANDLE", which prints the text or the error.
 */
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda_api.h"
#include "lib/util.h"

#define TEXT_SIZE 64

static void check(CUresult result)
{
	const char *name;

	if (result)
		errx(EXIT_FAILURE, "%s", cuGetErrorName(result, &name) ? "?" : name);
}

static void open_in_child(char *program, char *handle)
{
	pid_t child;

	if (posix_spawn(&child, program, NULL, NULL, (char *[]){ program, "open", handle, NULL },
			environ))
		errx(EXIT_FAILURE, "cannot start %s", program);
	waitpid(child, NULL, 0);
}

static void export_text(char *program, const char *given)
{
	char text[TEXT_SIZE] = "", line[4 * CU_IPC_HANDLE_SIZE];
	CUipcMemHandle handle;
	CUdeviceptr data;

	copy_string(text, given, sizeof(text));
	check(cuMemAlloc_v2(&data, sizeof(text)));
	check(cuMemcpyHtoD_v2(data, text, sizeof(text)));
	check(cuCtxSynchronize());
	check(cuIpcGetMemHandle(&handle, data));
	printf("share: ");
	for (size_t i = 0; i < sizeof(handle); i++)
		printf("%02x", (unsigned char)handle.reserved[i]);
	printf("\n");
	fflush(stdout);
	while (fgets(line, sizeof(line), stdin))
		open_in_child(program, line);
}

static void open_text(const char *digits)
{
	char text[TEXT_SIZE];
	CUipcMemHandle handle;
	CUdeviceptr data;

	for (size_t i = 0; i < sizeof(handle); i++) {
		if (sscanf(digits + 2 * i, "%2hhx", (unsigned char *)&handle.reserved[i]) != 1)
			errx(EXIT_USAGE, "a handle has %zu hexadecimal digits", 2 * sizeof(handle));
	}
	check(cuIpcOpenMemHandle_v2(&data, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
	check(cuMemcpyDtoH_v2(text, data, sizeof(text)));
	printf("share: %.*s\n", TEXT_SIZE, text);
}

int main(int argc, char **argv)
{
	CUcontext context;

	if (argc != 3)
		errx(EXIT_USAGE, "usage: share export TEXT | share open HANDLE");
	check(cuInit(0));
	check(cuDevicePrimaryCtxRetain(&context, 0));
	check(cuCtxSetCurrent(context));
	if (!strcmp(argv[1], "export"))
		export_text(argv[0], argv[2]);
	else
		open_text(argv[2]);
	return EXIT_SUCCESS;
}
