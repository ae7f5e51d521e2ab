/* SPDX-License-Identifier: MIT */
/* The ioctls of the control node and the GPUs' nodes, which NVIDIA's driver calls escapes. */
#pragma once

/* Returns 0 or -errno. */
int escape(unsigned long request, void *arg);
