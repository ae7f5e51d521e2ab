/* SPDX-License-Identifier: MIT */
/*
 * A process with several slices has a worker for each, and all their ids and device pointers meet
 * in that process. So it gives each worker a zone, which has ids and addresses of its own. A
 * zone's number is that of the device.
 */
#pragma once

#include <stdint.h>

#define MAX_SLICES	16
#define ZONE_ID_SHIFT	48

/* These four areas are shared out. The first is for pools, and for the memory of graphs. */
#define POOLS_STEP	(2UL << 40)
#define WINDOWS_START	0x200000000000UL
#define WINDOWS_STEP	(64UL << 30)
/* Where cuMemAddressReserve is asked to start. A worker with no zone uses all of it. */
#define HINTS_START	0x280000000000UL
#define HINTS_STEP	(1UL << 40)
/* All else that the driver maps, which includes cuMemAlloc's memory. */
#define MAPPINGS_START	0x380000000000UL
#define MAPPINGS_STEP	(3UL << 39)
/* A movable worker takes the bottom of its share for its own allocations, and for the driver's. */
#define HEAP_START(zone)	(MAPPINGS_START + (zone) * MAPPINGS_STEP)
#define HEAP_SIZE		(384UL << 30)
#define STEERED_START(zone)	(HEAP_START(zone) + HEAP_SIZE)
#define STEERED_SIZE		(256UL << 30)

static inline uint64_t id_in_zone(uint64_t id, int zone)
{
	return id | (uint64_t)zone << ZONE_ID_SHIFT;
}

static inline int zone_of_id(uint64_t id)
{
	return (int)(id >> ZONE_ID_SHIFT) % MAX_SLICES;
}

/* -1 if it is in none. */
static inline int zone_of_address(uint64_t address)
{
	if (address < MAX_SLICES * POOLS_STEP)
		return (int)(address / POOLS_STEP);
	if (address - HINTS_START < MAX_SLICES * HINTS_STEP)
		return (int)((address - HINTS_START) / HINTS_STEP);
	if (address - MAPPINGS_START < MAX_SLICES * MAPPINGS_STEP)
		return (int)((address - MAPPINGS_START) / MAPPINGS_STEP);
	return -1;
}
