// SPDX-License-Identifier: MIT
/*
 * The driver prints kernels' printf and assert messages on its process's standard streams.
 * They are the guest's, and must not reach the host's log, so they wait here to be read.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "channel.h"
#include "command.h"
#include "cuda_worker.h"
#include "output.h"

/* The default size of the driver's own buffer. What does not fit is lost, as it is there. */
#define MAX_OUTPUT (1 << 20)

/* Guards @pending: the driver prints from any thread. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer pending[2];

static ssize_t keep(void *cookie, const char *text, size_t size)
{
	struct buffer *buffer = cookie;

	pthread_mutex_lock(&lock);
	buffer_append(buffer, text, MIN(size, MAX_OUTPUT - buffer->size));
	channel.window->has_output = 1;
	pthread_mutex_unlock(&lock);
	return (ssize_t)size;
}

static void capture(FILE **stream, struct buffer *buffer)
{
	FILE *file = fopencookie(buffer, "w", (cookie_io_functions_t){ .write = keep });

	if (!file)
		return;
	setvbuf(file, NULL, _IONBF, 0);
	*stream = file;
}

void output_capture(void)
{
	capture(&stdout, &pending[0]);
	capture(&stderr, &pending[1]);
}

CUresult serve_output(struct command *command, int fd)
{
	struct buffer *buffer = &pending[fd == STDERR_FILENO];

	pthread_mutex_lock(&lock);
	command->data = *buffer;
	*buffer = (struct buffer){};
	pthread_mutex_unlock(&lock);
	return CUDA_SUCCESS;
}
