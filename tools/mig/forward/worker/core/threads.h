/* SPDX-License-Identifier: MIT */
#pragma once

enum serving { SERVE_ALL, SERVE_JOBS, SERVE_NOTHING };

/* From here on the role can be taken. */
void threads_prepare(void);
/* Needs the role. What has begun goes on in any case. */
void threads_limit(enum serving what);
/* Serves the channel until it ends. */
void threads_serve(void);
