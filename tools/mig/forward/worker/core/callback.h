/* SPDX-License-Identifier: MIT */
#pragma once

/* Neither needs the role. The first is for when the doorbell rings. */
void callbacks_poke(void);
unsigned int callbacks_returned(void);
