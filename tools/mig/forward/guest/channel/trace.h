/* SPDX-License-Identifier: MIT */
/* How an exported function ends: with MIG_TRACE's line, and with a word if it is unsupported. */
#pragma once

#include "forward/wire/call.h"

CUresult api_leave(const struct call_info *call, const void *args, CUresult result);
/* For a function that the specification leaves out. */
CUresult api_absent(const char *name, const char *why);
/* With @succeeded, results are shown in place of their addresses. */
void trace_call(const struct call_info *call, const void *args, const char *status, bool succeeded);
void name_if_unsupported(const struct call_info *call, CUresult result);
