/* SPDX-License-Identifier: MIT */
#ifndef MIG_GUEST_ADMIT_H
#define MIG_GUEST_ADMIT_H

#include "message.h"

/* Returns when @request can be sent. admit_end() is due afterwards. */
CUresult admit(struct request *request);
void admit_end(struct request *request);

#endif
