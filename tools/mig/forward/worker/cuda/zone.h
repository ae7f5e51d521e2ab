/* SPDX-License-Identifier: MIT */
#pragma once

/* Takes the zone that the guest asks for, if it asks for one. The window may move. */
void zone_enter(void);
