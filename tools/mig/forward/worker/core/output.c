// SPDX-License-Identifier: MIT
/*
 * The driver prints kernels' printf and assert messages on its process's standard streams.
 * They are the guest's, and must not reach the host's log, so they wait here to be read.
 */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "channel.h"
#include "command.h"
#include "cuda_worker.h"
#include "lib/guard.h"
#include "output.h"

/* The default size of the driver's own buffer. What does not fit is lost, as it is there. */
#define MAX_OUTPUT (1 << 20)

/* Guards @pending: the driver prints from any thread. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer pending[2];

static ssize_t keep(void *cookie, const char *text, size_t size)
{
	struct buffer *buffer = cookie;

	guard_mutex(&lock);
	buffer_append(buffer, text, MIN(size, MAX_OUTPUT - buffer->size));
	channel.window->has_output = 1;
	return (ssize_t)size;
}

void output_capture(void)
{
	const cookie_io_functions_t kept = { .write = keep };

	stdout = fopencookie(&pending[0], "w", kept);
	stderr = fopencookie(&pending[1], "w", kept);
	must_have_memory(stdout && stderr);
	setbuf(stdout, NULL);
	setbuf(stderr, NULL);
}

CUresult serve_output(struct command *command, int fd)
{
	struct buffer *buffer = &pending[fd == STDERR_FILENO];

	guard_mutex(&lock);
	command->data = *buffer;
	*buffer = (struct buffer){};
	return CUDA_SUCCESS;
}

void output_transfer(struct transfer *transfer)
{
	guard_mutex(&lock);

	for (size_t i = 0; i < ARRAY_SIZE(pending); i++)
		transfer_buffer(transfer, &pending[i], MAX_OUTPUT);
}
