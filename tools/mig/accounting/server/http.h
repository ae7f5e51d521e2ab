/* SPDX-License-Identifier: MIT */
#pragma once

/* Serves on a listening socket from threads of its own. NULL if it cannot. */
struct MHD_Daemon *http_start(int fd, unsigned int max_connections);
void http_stop(struct MHD_Daemon *daemon);
