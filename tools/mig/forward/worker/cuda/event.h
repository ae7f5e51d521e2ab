/* SPDX-License-Identifier: MIT */
#pragma once

/* When every event has been saved. */
void events_end_transfer(void);
