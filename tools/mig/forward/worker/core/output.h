/* SPDX-License-Identifier: MIT */
#ifndef MIG_WORKER_OUTPUT_H
#define MIG_WORKER_OUTPUT_H

/* From now on, what goes to stdout and stderr is kept for the guest. */
void output_capture(void);

#endif
