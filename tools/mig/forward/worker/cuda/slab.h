/* SPDX-License-Identifier: MIT */
#pragma once

/* In the memfd transport, the socket that leads to the extents. Otherwise -1. */
extern int extents_socket;
