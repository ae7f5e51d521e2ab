/* SPDX-License-Identifier: MIT */
#pragma once

#include "transfer.h"

/* Neither needs the role. The first is for when the doorbell rings. */
void callbacks_poke(void);
unsigned int callbacks_returned(void);
/* What the driver calls in place of each of the guest's host functions. */
void callback_host_function(void *cookie);
void callbacks_transfer(struct transfer *transfer);
