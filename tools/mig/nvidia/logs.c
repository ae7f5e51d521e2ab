// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/guard.h"
#include "logs.h"
#include "result.h"

#define MAX_CALLBACKS	16
/* Programs are told that all of the log fits in 25,600 bytes. */
#define MAX_LINES	99
#define LINE_SIZE	256
#define LOG_SIZE	((MAX_LINES + 1) * LINE_SIZE)
#define GAP		"Earlier messages are missing\n"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* One that has no function is free. */
static struct CUlogsCallbackEntry_st {
	CUlogsCallback function;
	void *data;
} callbacks[MAX_CALLBACKS];

/* The latest lines have a lock of their own, so that a callback can dump them. */
static pthread_mutex_t lines_lock = PTHREAD_MUTEX_INITIALIZER;
static char lines[MAX_LINES][LINE_SIZE];
static unsigned int nr_lines;

CUresult logs_register(CUlogsCallback function, void *data, CUlogsCallbackHandle *handle)
{
	guard_mutex(&lock);
	if (!function)
		return CUDA_ERROR_INVALID_VALUE;
	for (CUlogsCallbackHandle each = callbacks; each < callbacks + MAX_CALLBACKS; each++) {
		if (!each->function) {
			*each = (struct CUlogsCallbackEntry_st){ function, data };
			GIVE(handle, each);
			return CUDA_SUCCESS;
		}
	}
	return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult logs_unregister(CUlogsCallbackHandle handle)
{
	guard_mutex(&lock);
	for (CUlogsCallbackHandle each = callbacks; each < callbacks + MAX_CALLBACKS; each++) {
		if (each == handle && each->function) {
			each->function = NULL;
			return CUDA_SUCCESS;
		}
	}
	return CUDA_ERROR_INVALID_VALUE;
}

void logs_tell(const char *fmt, ...)
{
	char text[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	logs_keep("%s", text);

	guard_mutex(&lock);
	for (CUlogsCallbackHandle each = callbacks; each < callbacks + MAX_CALLBACKS; each++) {
		if (each->function)
			each->function(each->data, CU_LOG_LEVEL_ERROR, text, strlen(text));
	}
}

void logs_keep(const char *fmt, ...)
{
	guard_mutex(&lines_lock);
	char *line = lines[nr_lines++ % MAX_LINES];
	va_list args;

	va_start(args, fmt);
	vsnprintf(line, LINE_SIZE - 1, fmt, args);
	va_end(args);
	memcpy(line + strlen(line), "\n", 2);
}

CUresult logs_current(CUlogIterator *next, unsigned int flags)
{
	if (!next)
		logs_keep("cuLogsCurrent needs an iterator to set");
	guard_mutex(&lines_lock);

	return GIVE(next, nr_lines);
}

/* If they do not all fit, it is the newest lines that are given. */
CUresult logs_to_memory(CUlogIterator *next, char *buffer, size_t *size, unsigned int flags)
{
	guard_mutex(&lines_lock);
	unsigned int wanted = next ? *next : 0, first = nr_lines;
	size_t used = 0;
	char *end;

	if (!buffer || !size || !*size || wanted > nr_lines)
		return CUDA_ERROR_INVALID_VALUE;
	for (; first > wanted && nr_lines - first < MAX_LINES; first--) {
		used += strlen(lines[(first - 1) % MAX_LINES]);
		if (used + (first - 1 > wanted) * strlen(GAP) >= *size)
			break;
	}
	*buffer = '\0';
	*size = 0;
	if (first == nr_lines)
		return first == wanted ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
	for (end = stpcpy(buffer, first > wanted ? GAP : ""); first < nr_lines; first++)
		end = stpcpy(end, lines[first % MAX_LINES]);
	GIVE(next, nr_lines);
	return GIVE(size, (size_t)(end - buffer));
}

CUresult logs_to_file(CUlogIterator *next, const char *path, unsigned int flags)
{
	FILE *file = path ? fopen(path, "ae") : NULL;
	size_t size = (size_t)LOG_SIZE;
	char text[LOG_SIZE];
	CUresult ret = file ? logs_to_memory(next, text, &size, flags) : CUDA_ERROR_INVALID_VALUE;

	if (!ret && fwrite(text, 1, size, file) != size)
		ret = CUDA_ERROR_OPERATING_SYSTEM;
	return file && fclose(file) ? CUDA_ERROR_OPERATING_SYSTEM : ret;
}
