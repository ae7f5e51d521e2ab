/* SPDX-License-Identifier: MIT */
/* What a worker sends its host: a version, and then its state or the name of a file with it. */
#pragma once

#include "forward/worker/core/transfer.h"

/* The socket of whatever keeps those files, or NULL. */
extern const char *keeper_socket;

/* Calls @body for the state itself. Returns why it has failed, or NULL. */
const char *envelope_transfer(bool restoring, void (*body)(struct transfer *transfer));
