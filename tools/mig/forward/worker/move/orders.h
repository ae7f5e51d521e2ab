/* SPDX-License-Identifier: MIT */
/* Carries out the host's orders to park, save, restore and run. */
#pragma once

#include "cuda_api.h"

/* How far a worker has got with its guest. */
enum stage { UNGREETED, SERVING, TURNED_AWAY };

struct startup {
	/* Of starting the driver. */
	CUresult result;
	/* The first maps the window. The second also does all else that comes before a greeting. */
	void (*map_window)(void);
	void (*settle_in)(void);
};

/* Returns when the guest is to be greeted, or else with the stage of a worker that was restored. */
enum stage orders_await_guest(const struct startup *startup);
/* Goes on in a thread of its own. */
void orders_follow(enum stage stage);
