/* SPDX-License-Identifier: MIT */
/* The state of an event that any process may record. It counts records, and marks those reached. */
#pragma once

#include "object.h"

struct shared_event;

/* Each gives an object with no parent. */
CUresult shared_event_new(struct shared_event **event);
CUresult shared_event_open(struct shared_event **event, const CUipcEventHandle *handle);
/* Fails for one that was opened. */
CUresult shared_event_export(struct shared_event *event, CUipcEventHandle *handle);

CUresult shared_event_record(struct shared_event *event, CUstream stream);
/* These three are about the latest record. */
CUresult shared_event_await(struct shared_event *event, CUstream stream);
CUresult shared_event_query(struct shared_event *event);
CUresult shared_event_synchronize(struct shared_event *event, CUcontext ctx);
