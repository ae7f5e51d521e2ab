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
#include "core/driver.h"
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

/* The driver loads its compiler, a large library, only when it first meets PTX. */
static void load_compiler(void)
{
	static const char ptx[] = ".version 7.0\n.target sm_80\n.address_size 64\n"
				  ".visible .entry nothing()\n{\nret;\n}\n";
	CUcontext context;
	CUmodule module;

	if (driver.cuDevicePrimaryCtxRetain(&context, 0))
		return;
	driver_switch(context);
	if (!driver.cuModuleLoadData(&module, ptx))
		driver.cuModuleUnload(module);
	driver_switch(NULL);
	driver.cuDevicePrimaryCtxRelease_v2(0);
}

void spare_wait(bool usable)
{
	if (migd < 0)
		return;
	if (usable && is_spare)
		load_compiler();
	failed = !usable;
	if (usable)
		prctl(PR_SET_NAME, READY_NAME);
	else
		shutdown(migd, SHUT_RDWR);
	TEMP_FAILURE_RETRY(sem_wait(&received));
	prctl(PR_SET_NAME, WORKER_NAME);
	close(migd);
}
