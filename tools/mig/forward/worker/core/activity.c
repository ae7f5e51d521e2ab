// SPDX-License-Identifier: MIT
/* Keeps this worker's entry in the lease's activity file. */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "activity.h"
#include "lib/activity.h"
#include "lib/util.h"

static struct worker_activity unrecorded, *mine = &unrecorded, *entries = &unrecorded;
static unsigned int nr_entries = 1;

void activity_count_lines(void)
{
	lines_said = &mine->lines;
}

void activity_open(int fd, unsigned int index)
{
	struct stat status;

	if (fstat(fd, &status) || (size_t)status.st_size < ACTIVITY_FILE_SIZE)
		errx(EXIT_USAGE, "--activity-fd must be a file of %zu bytes", ACTIVITY_FILE_SIZE);
	entries = mmap(NULL, ACTIVITY_FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (entries == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map the activity file");
	close(fd);
	nr_entries = MIG_MDEV_MAX_CHANNELS;
	mine = &entries[index];
	activity_count_lines();
	mine->lines += unrecorded.lines;
}

/* There is one writer, so this needs no locked instruction. */
static void add(_Atomic uint64_t *counter, uint64_t amount)
{
	atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
			      memory_order_relaxed);
}

void activity_add(uint64_t launches, uint64_t copied_bytes)
{
	add(&mine->launches, launches);
	add(&mine->copied_bytes, copied_bytes);
}

void activity_add_memory(int64_t bytes)
{
	uint64_t sum = 0;

	/* Sequentially consistent, so of two workers that allocate at once, one sees both. */
	mine->memory_bytes += bytes;
	if (bytes < 0)
		return;
	for (unsigned int i = 0; i < nr_entries; i++)
		sum += entries[i].memory_bytes;
	if (sum > mine->peak_memory_bytes)
		mine->peak_memory_bytes = sum;
}

bool activity_start_spinning(void)
{
	uint64_t limit = mine->cpu_percent, percent = 0;

	/* Of two workers that start at once, one sees both. */
	mine->spinning = 1;
	for (unsigned int i = 0; limit && i < nr_entries; i++)
		percent += entries[i].spinning ? 100 : 0;
	mine->spinning = !limit || percent < limit;
	return mine->spinning;
}

void activity_stop_spinning(void)
{
	mine->spinning = 0;
}

void activity_end(void)
{
	mine->running = 0;
	_exit(EXIT_SUCCESS);
}
