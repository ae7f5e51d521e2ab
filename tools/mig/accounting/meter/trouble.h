/* SPDX-License-Identifier: MIT */
#pragma once

#include "lib/util.h"

/* A fault that lasts is logged when it changes, and when it is over. */
struct trouble {
	char text[1024];
};

/* Returns false. */
__printf(2, 3) bool trouble_report(struct trouble *trouble, const char *fmt, ...);
void trouble_over(struct trouble *trouble, const char *message);
