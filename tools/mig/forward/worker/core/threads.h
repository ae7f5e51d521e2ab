/* SPDX-License-Identifier: MIT */
#ifndef MIG_WORKER_THREADS_H
#define MIG_WORKER_THREADS_H

/* Serves the channel until it ends. */
void threads_serve(void);

#endif
