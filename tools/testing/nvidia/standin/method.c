// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "launch.h"
#include "memory.h"
#include "method.h"
#include "node.h"

#include <class/clc56f.h>
#include <class/clc6b5.h>
#include <class/clc6c0.h>

#define COPY_SUBCHANNEL	4
#define WITH_TIMESTAMP	NVC6B5_LAUNCH_DMA_SEMAPHORE_TYPE_RELEASE_FOUR_WORD_SEMAPHORE

#define HOST(name)	(e->host[NVC56F_##name / 4])
#define COPY(name)	(e->copy[NVC6B5_##name / 4])
#define COMPUTE(name)	(e->compute[NVC6C0_##name / 4])

uint64_t gpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void *gpu_bytes(uint64_t address, uint64_t *size)
{
	void *bytes = gpu_memory(address, size);

	if (!bytes) {
		shortfall("the GPU has nothing at %#lx", address);
		abort();
	}
	return bytes;
}

uint32_t *gpu_word(uint64_t address)
{
	return gpu_bytes(address, &(uint64_t){ 4 });
}

static uint64_t wide(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

void semaphore_release(uint64_t address, uint64_t payload, bool wide_payload, bool timestamp)
{
	uint32_t *word = gpu_word(address);

	if (timestamp)
		((uint64_t *)word)[1] = gpu_time();
	if (wide_payload || timestamp)
		__atomic_store_n((uint64_t *)word, payload, __ATOMIC_RELEASE);
	else
		__atomic_store_n(word, payload, __ATOMIC_RELEASE);
}

static bool run_semaphore(struct engines *e, uint32_t how)
{
	bool is_wide = FIELD(how, NVC56F_SEM_EXECUTE_PAYLOAD_SIZE);
	uint64_t address = wide(HOST(SEM_ADDR_HI), HOST(SEM_ADDR_LO));
	uint64_t payload = wide(is_wide ? HOST(SEM_PAYLOAD_HI) : 0, HOST(SEM_PAYLOAD_LO));
	uint64_t now = is_wide ? *(uint64_t *)gpu_word(address) : *gpu_word(address);

	switch (FIELD(how, NVC56F_SEM_EXECUTE_OPERATION)) {
	case NVC56F_SEM_EXECUTE_OPERATION_ACQUIRE:
		return now == payload;
	case NVC56F_SEM_EXECUTE_OPERATION_ACQ_STRICT_GEQ:
		return now >= payload;
	case NVC56F_SEM_EXECUTE_OPERATION_ACQ_CIRC_GEQ:
		return is_wide ? (int64_t)(now - payload) >= 0 : (int32_t)(now - payload) >= 0;
	case NVC56F_SEM_EXECUTE_OPERATION_ACQ_AND:
		return now & payload;
	case NVC56F_SEM_EXECUTE_OPERATION_ACQ_NOR:
		return ~(now | payload) & (is_wide ? UINT64_MAX : UINT32_MAX);
	case NVC56F_SEM_EXECUTE_OPERATION_RELEASE:
		semaphore_release(address, payload, is_wide,
				  FIELD(how, NVC56F_SEM_EXECUTE_RELEASE_TIMESTAMP));
		return true;
	case NVC56F_SEM_EXECUTE_OPERATION_REDUCTION:
		semaphore_release(address, now + payload, is_wide, false);
		if (FIELD(how, NVC56F_SEM_EXECUTE_REDUCTION) == NVC56F_SEM_EXECUTE_REDUCTION_IADD)
			return true;
		fallthrough;
	default:
		shortfall("semaphore operation %#x", how);
		return true;
	}
}

static bool run_host(struct engines *e, uint32_t method, uint32_t value)
{
	e->host[method / 4] = value;
	if (method == NVC56F_NON_STALL_INTERRUPT)
		nodes_interrupt();
	else if (method == NVC56F_SEMAPHORED)
		shortfall("the older form of semaphore");
	return method != NVC56F_SEM_EXECUTE || run_semaphore(e, value);
}

static void copy_line(uint64_t to, uint64_t from, uint64_t size)
{
	for (uint64_t done = 0, part; done < size; done += part) {
		void *dst, *src;

		part = size - done;
		dst = gpu_bytes(to + done, &part);
		src = gpu_bytes(from + done, &part);
		memmove(dst, src, part);
	}
}

static void fill_line(uint64_t to, uint32_t value, unsigned int unit, uint64_t size)
{
	for (uint64_t done = 0, part; done < size; done += part) {
		char *dst;

		part = size - done;
		dst = gpu_bytes(to + done, &part);
		memcpy(dst, &value, unit);
		for (uint64_t at = unit; at < part; at *= 2)
			memcpy(dst + at, dst, MIN(at, part - at));
	}
}

static void transfer(struct engines *e, uint32_t how)
{
	uint64_t to = wide(COPY(OFFSET_OUT_UPPER), COPY(OFFSET_OUT_LOWER));
	uint64_t from = wide(COPY(OFFSET_IN_UPPER), COPY(OFFSET_IN_LOWER));
	uint32_t lines = FIELD(how, NVC6B5_LAUNCH_DMA_MULTI_LINE_ENABLE) ? COPY(LINE_COUNT) : 1;
	uint32_t map = COPY(SET_REMAP_COMPONENTS), unit = 1;
	uint64_t size = COPY(LINE_LENGTH_IN);
	bool fill = false;

	if (FIELD(how, NVC6B5_LAUNCH_DMA_REMAP_ENABLE)) {
		unit = FIELD(map, NVC6B5_SET_REMAP_COMPONENTS_COMPONENT_SIZE) + 1;
		size *= unit * (FIELD(map, NVC6B5_SET_REMAP_COMPONENTS_NUM_DST_COMPONENTS) + 1UL);
		fill = FIELD(map, NVC6B5_SET_REMAP_COMPONENTS_DST_X) ==
		       NVC6B5_SET_REMAP_COMPONENTS_DST_X_CONST_A;
	}
	for (; lines; lines--, to += COPY(PITCH_OUT), from += COPY(PITCH_IN)) {
		if (fill)
			fill_line(to, COPY(SET_REMAP_CONST_A), unit, size);
		else
			copy_line(to, from, size);
	}
}

static void run_copy(struct engines *e, uint32_t method, uint32_t value)
{
	uint32_t semaphore = FIELD(value, NVC6B5_LAUNCH_DMA_SEMAPHORE_TYPE);

	e->copy[method / 4] = value;
	if (method != NVC6B5_LAUNCH_DMA)
		return;
	if (FIELD(value, NVC6B5_LAUNCH_DMA_DATA_TRANSFER_TYPE))
		transfer(e, value);
	if (FIELD(value, NVC6B5_LAUNCH_DMA_SEMAPHORE_REDUCTION_ENABLE))
		shortfall("a copy's reduction %#x", value);
	if (semaphore)
		semaphore_release(wide(COPY(SET_SEMAPHORE_A), COPY(SET_SEMAPHORE_B)),
				  COPY(SET_SEMAPHORE_PAYLOAD), false, semaphore == WITH_TIMESTAMP);
	if (FIELD(value, NVC6B5_LAUNCH_DMA_INTERRUPT_TYPE))
		nodes_interrupt();
}

static void upload_word(struct engines *e, uint32_t word)
{
	uint64_t base = wide(COMPUTE(OFFSET_OUT_UPPER), COMPUTE(OFFSET_OUT));
	uint64_t length = COMPUTE(LINE_LENGTH_IN), size = length * COMPUTE(LINE_COUNT);

	if (size == length && e->uploaded + sizeof(word) <= size && !(base % sizeof(word))) {
		*gpu_word(base + e->uploaded) = word;
		e->uploaded += sizeof(word);
		return;
	}
	for (int i = 0; i < 4 && e->uploaded < size; i++, e->uploaded++)
		*(char *)gpu_word(base + e->uploaded / length * COMPUTE(PITCH_OUT) +
				  e->uploaded % length) = (char)(word >> 8 * i);
}

static void signal_launch(uint64_t address, uint32_t action)
{
	switch (action) {
	case NVC6C0_SEND_SIGNALING_PCAS2_B_PCAS_ACTION_NOP:
	case NVC6C0_SEND_SIGNALING_PCAS2_B_PCAS_ACTION_INVALIDATE:
	case NVC6C0_SEND_SIGNALING_PCAS2_B_PCAS_ACTION_PREFETCH:
		break;
	case NVC6C0_SEND_SIGNALING_PCAS2_B_PCAS_ACTION_DECREMENT_DEPENDENCE:
		launch_unblock(address);
		break;
	default:
		launch_complete(address);
	}
}

static void report(struct engines *e, uint32_t how)
{
	bool traps = FIELD(how, NVC6C0_SET_REPORT_SEMAPHORE_D_OPERATION) ==
		     NVC6C0_SET_REPORT_SEMAPHORE_D_OPERATION_TRAP;

	if (FIELD(how, NVC6C0_SET_REPORT_SEMAPHORE_D_REDUCTION_ENABLE))
		shortfall("a report's reduction %#x", how);
	if (!traps)
		semaphore_release(wide(COMPUTE(SET_REPORT_SEMAPHORE_A),
				       COMPUTE(SET_REPORT_SEMAPHORE_B)),
				  COMPUTE(SET_REPORT_SEMAPHORE_C), false,
				  !FIELD(how, NVC6C0_SET_REPORT_SEMAPHORE_D_STRUCTURE_SIZE));
	if (traps || FIELD(how, NVC6C0_SET_REPORT_SEMAPHORE_D_AWAKEN_ENABLE))
		nodes_interrupt();
}

static void run_compute(struct engines *e, uint32_t method, uint32_t value)
{
	uint32_t offset = method - NVC6C0_LOAD_INLINE_QMD_DATA(0);

	e->compute[method / 4] = value;
	if (offset < QMD_SIZE) {
		uint64_t address = wide(COMPUTE(SET_INLINE_QMD_ADDRESS_A),
					COMPUTE(SET_INLINE_QMD_ADDRESS_B)) << 8;

		*gpu_word(address + offset) = value;
		if (offset == QMD_SIZE - 4)
			launch_load(address);
	}
	switch (method) {
	case NVC6C0_LAUNCH_DMA:
		e->uploaded = 0;
		break;
	case NVC6C0_LOAD_INLINE_DATA:
		upload_word(e, value);
		break;
	case NVC6C0_SEND_SIGNALING_PCAS_B:
		if (FIELD(value, NVC6C0_SEND_SIGNALING_PCAS_B_SCHEDULE))
			launch_complete((uint64_t)COMPUTE(SEND_PCAS_A) * QMD_SIZE);
		break;
	case NVC6C0_SEND_SIGNALING_PCAS2_B:
		signal_launch((uint64_t)COMPUTE(SEND_PCAS_A) * QMD_SIZE,
			      FIELD(value, NVC6C0_SEND_SIGNALING_PCAS2_B_PCAS_ACTION));
		break;
	case NVC6C0_SET_REPORT_SEMAPHORE_D:
		report(e, value);
		break;
	}
}

bool method_run(struct engines *e, uint32_t subchannel, uint32_t method, uint32_t value)
{
	if (method < sizeof(e->host)) {
		if (!run_host(e, method, value))
			return false;
	} else if (subchannel == COPY_SUBCHANNEL) {
		run_copy(e, method, value);
	} else {
		run_compute(e, method, value);
	}
	return true;
}
