/* SPDX-License-Identifier: MIT */
/* The ioctls of the control node and the GPUs' nodes, which NVIDIA's driver calls escapes. */
#ifndef STANDIN_ESCAPE_H
#define STANDIN_ESCAPE_H

/* Returns 0 or -errno. */
int escape(unsigned long request, void *arg);

#endif
