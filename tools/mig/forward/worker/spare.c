// SPDX-License-Identifier: MIT
#include <errno.h>
#include <linux/mig_mdev.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/activity.h"
#include "core/channel.h"
#include "lib/handover.h"
#include "spare.h"

#define WORKER_NAME	"mig-worker"
/* The thread's name while it has nothing left to prepare. */
#define READY_NAME	"spare-ready"

static int migd = -1;
static _Atomic bool is_spare, failed;
static sem_t received;

void spare_begin(int socket)
{
	migd = socket;
	is_spare = true;
	sem_init(&received, 0, 0);
	activity_count_lines();
	prctl(PR_SET_NAME, SPARE_NAME);
}

void spare_receive(void)
{
	struct handover handover;

	/* The socket closes when migd ends, however it does. */
	if (!handover_receive(migd, &handover) || handover.index >= MIG_MDEV_MAX_CHANNELS)
		_exit(failed ? EXIT_FAILURE : EXIT_SUCCESS);
	prctl(PR_SET_NAME, WORKER_NAME);
	activity_open(handover.activity, handover.index);
	channel.doorbell.fd = handover.channel;
	is_spare = false;
	sem_post(&received);
}

bool spare_has_channel(void)
{
	return !is_spare;
}

void spare_wait(bool usable)
{
	if (migd < 0)
		return;
	failed = !usable;
	if (usable)
		prctl(PR_SET_NAME, READY_NAME);
	else
		shutdown(migd, SHUT_RDWR);
	TEMP_FAILURE_RETRY(sem_wait(&received));
	prctl(PR_SET_NAME, WORKER_NAME);
	close(migd);
}
