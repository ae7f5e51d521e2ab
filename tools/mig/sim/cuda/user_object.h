/* SPDX-License-Identifier: MIT */
#pragma once

#include "object.h"

/* Gives a graph, or an executable one, as many references to each user object as @from has. */
CUresult holds_copy(void *to, void *from);
/* Keeps the user objects of @exec until @stream has done its work so far. */
CUresult holds_extend(CUgraphExec exec, CUstream stream);
