/* SPDX-License-Identifier: MIT */
#pragma once

#include "operation.h"

/* @kind is DO_RECORD or DO_AWAIT, which only a graph has. */
CUresult prepare_event(enum operation_kind kind, CUevent event, struct operation **op);
/* A graph that has such an @op is being launched. */
CUresult event_launch(CUstream stream, const struct operation *op);
/* These two are for streams that are not being captured. */
CUresult event_record_in(CUstream stream, CUevent event);
CUresult event_wait_in(CUstream stream, CUevent event);
