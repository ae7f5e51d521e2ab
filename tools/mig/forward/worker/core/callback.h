/* SPDX-License-Identifier: MIT */
#ifndef MIG_WORKER_CALLBACK_H
#define MIG_WORKER_CALLBACK_H

/* Neither needs the role. The first is for when the doorbell rings. */
void callbacks_poke(void);
unsigned int callbacks_returned(void);

#endif
