// SPDX-License-Identifier: MIT
#include <sched.h>
#include <sys/param.h>

#include "activity.h"
#include "forward/wire/wait.h"
#include "pace.h"
#include "progress.h"
#include "ring.h"

/* How often a spinning worker looks at work that nobody is waiting for. */
#define PULSE_NS	25000
/* After this long without a command, the doorbell adds nothing that a program could notice. */
#define FLIGHT_SPIN_NS	20000000
/* A program that has just had its results is likely to send more. */
#define LINGER_NS	1000000
/* Losing the CPU for this long means that others want it. It is left to them for a while. */
#define CROWDED_NS	1000000
#define CROWDED_FACTOR	20
#define MAX_CROWDED_NS	NSEC_PER_SEC
/*
 * After this many commands in a row with no reply, more are likely. The worker then looks
 * for them by the clock for a while, so that a slow guest need not ring for each.
 */
#define STREAK		8
#define DOZE_NS		5000000
/* A sleeping worker looks at its work in flight less and less often, down to this. */
#define SLOWEST_LOOK_NS	10000000

/* The role guards these. */
static struct spinner spinner;
static unsigned int streak;
static uint64_t last_pulse, last_flight, crowded_until;
/* When the spinning after the last command ended. 0 until it has. */
static uint64_t resting_since = 1;

/* One spell of spinning. */
struct spell {
	uint64_t start;
	/* It is in its first moments, which need no other reason. */
	bool brief;
	/* It has one of the lease's CPUs. */
	bool has_cpu;
};

void pace_note(bool replied)
{
	streak = replied ? 0 : streak + 1;
	resting_since = 0;
}

static bool may_go_on(struct spell *spell, uint64_t now)
{
	unsigned int scheduling = progress_scheduling();

	if (progress_was_in_flight())
		last_flight = now;
	if (scheduling & CU_CTX_SCHED_BLOCKING_SYNC || now - last_flight > LINGER_NS)
		return false;
	if (!scheduling) {
		if (now - spell->start > FLIGHT_SPIN_NS || now < crowded_until)
			return false;
		if (!spell->has_cpu && !activity_start_spinning())
			return false;
		spell->has_cpu = true;
	}
	if (scheduling != CU_CTX_SCHED_SPIN)
		sched_yield();
	return true;
}

static void notice_crowding(const struct spell *spell, uint64_t now)
{
	uint64_t gap = now - last_pulse;

	if (spell->has_cpu && gap > CROWDED_NS)
		crowded_until = now + MIN(gap * CROWDED_FACTOR, MAX_CROWDED_NS);
}

/* Returns whether to go on spinning. */
static bool keep_time(struct spell *spell)
{
	uint64_t now = now_ns();

	spell->start = spell->start ?: now;
	if (now - last_pulse < PULSE_NS)
		return true;
	notice_crowding(spell, now);
	last_pulse = now;
	progress_look();
	progress_publish(true);
	if (spell->brief && now - spell->start < WORKER_SPIN_NS)
		return true;
	if (spell->brief)
		spinner_learn(&spinner, false);
	spell->brief = false;
	return may_go_on(spell, now);
}

static bool spin(struct spell *spell, bool (*is_wanted)(void))
{
	do {
		for (int i = 0; i < POLLS_PER_CLOCK; i++) {
			if (is_wanted()) {
				if (spell->brief && (i || spell->start))
					spinner_learn(&spinner, true);
				return true;
			}
			if (ring_is_awaited()) {
				progress_look();
				progress_publish(false);
			}
			if (!ring_is_awaited() || !progress_in_flight())
				cpu_relax();
		}
	} while (keep_time(spell));
	return false;
}

bool pace_spin(bool (*is_wanted)(void))
{
	struct spell spell = {};
	bool wanted;

	if (resting_since) {
		progress_look_at_all();
		progress_publish(true);
		return is_wanted();
	}
	spell.brief = spinner_tries(&spinner);
	if (!spell.brief)
		last_pulse = 0;
	wanted = spin(&spell, is_wanted);
	if (spell.has_cpu) {
		notice_crowding(&spell, now_ns());
		activity_stop_spinning();
	}
	if (!wanted)
		resting_since = now_ns();
	return wanted;
}

enum proto_sleep pace_rest(uint64_t *look_in_ns)
{
	bool blocks = progress_scheduling() & CU_CTX_SCHED_BLOCKING_SYNC;
	uint64_t rested = now_ns() - resting_since;

	*look_in_ns = 0;
	if (rested < DOZE_NS && (streak >= STREAK || (progress_in_flight() && !blocks)))
		return PROTO_DOZING;
	if (progress_in_flight())
		*look_in_ns = MIN(rested / 2 + NAP_US * 1000UL, SLOWEST_LOOK_NS);
	return PROTO_ASLEEP;
}
