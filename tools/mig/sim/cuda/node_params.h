/* SPDX-License-Identifier: MIT */
#pragma once

#include "operation.h"

/* For a graph in a node, this makes an operation that has no graph yet. */
CUresult prepare_any(CUgraphNodeParams *params, struct operation **op);
