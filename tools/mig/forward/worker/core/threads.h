/* SPDX-License-Identifier: MIT */
#pragma once

/* Serves the channel until it ends. */
void threads_serve(void);
