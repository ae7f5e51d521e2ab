/* SPDX-License-Identifier: MIT */
/*
 * What a lease's workers have done, in a file that they map: an array with one
 * entry for each channel. migd makes the file. When a worker is dead it reports
 * that entry and zeroes it, so a killed worker loses no count. A worker that has
 * been taken over can write anything anywhere in its lease's file.
 */
#pragma once

#include <linux/mig_mdev.h>
#include <stdatomic.h>
#include <stdint.h>

struct worker_activity {
	_Atomic uint64_t launches;
	_Atomic uint64_t copied_bytes;
	/* GPU memory that this worker holds now. */
	_Atomic uint64_t memory_bytes;
	/* The largest sum of every entry's memory_bytes that this worker has seen. */
	_Atomic uint64_t peak_memory_bytes;
	/* Written to the log, for migd to limit. */
	_Atomic uint64_t lines;
	/*
	 * migd sets it before the worker starts. The worker clears it to exit, and migd to kill
	 * it, so if it outlasts the worker there has been a crash.
	 */
	_Atomic uint64_t running;
	/* The lease's limit in hundredths of a CPU, from migd. 0 if it has none. */
	_Atomic uint64_t cpu_percent;
	/* Not 0 while this worker spins on work in flight. */
	_Atomic uint64_t spinning;
};

#define ACTIVITY_FILE_SIZE	(MIG_MDEV_MAX_CHANNELS * sizeof(struct worker_activity))
