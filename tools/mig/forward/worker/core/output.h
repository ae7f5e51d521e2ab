/* SPDX-License-Identifier: MIT */
#pragma once

/* From now on, what goes to stdout and stderr is kept for the guest. */
void output_capture(void);
