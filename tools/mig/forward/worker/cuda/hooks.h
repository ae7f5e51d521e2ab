/* SPDX-License-Identifier: MIT */
/* What all hooks need, and those that the specification calls with arguments of their own. */
#pragma once

#include "cuda_worker.h"
#include "forward/worker/core/backlog.h"
#include "forward/worker/core/role.h"

/* Refuses an enum's values that are newer than @last. */
#define AT_MOST(value, last) ((unsigned int)(value) > (last) ? CUDA_ERROR_INVALID_VALUE : 0)

CUresult variable_add(struct command *command, CUdeviceptr address, size_t size,
		      struct handle *parent);
CUresult await_older_launches(struct command *command, struct handle *code,
			      CUfunction_attribute attribute, int value);
CUresult await_if_finished(struct command *command, enum proto_order order);
/* It keeps the role, because an id that the guest chose must exist before the next command. */
CUresult event_create(struct handle *context, CUevent *event, unsigned int flags);
CUresult event_renew(struct command *command, struct handle **event);
CUresult event_note_capture(struct command *command);
CUresult await_captured(struct command *command);
CUresult event_note_external(struct command *command, unsigned int flags);
/* For a command that names an event or an executable graph. */
CUresult await_graph_events(struct command *command);
/* Waits for the jobs of the command's context, and for those that record its event. */
CUresult await_context(struct command *command);

/* For a texture's or a surface's reference. @array may be a mipmapped one. */
CUresult reference_await(struct command *command, struct handle *reference);
CUresult reference_may_show(struct command *command, struct handle *reference,
			    struct handle *array);
CUresult reference_keep(struct handle *reference, struct handle *array);

/* The driver's serial numbers would change in a move. A movable worker gives @handle's own. */
CUresult lasting_number(struct handle *handle, bool of_default_stream, void *number, size_t size);
#define LASTING(handle, number) lasting_number(handle, false, number, sizeof(*(number)))
CUresult stream_number(struct command *command, void *number);
/* These do nothing unless the worker is movable. */
CUresult pool_note_limit(struct command *command, void *real, size_t limit);
CUresult stocks_settle(void);
CUresult event_add_ages(float *milliseconds, struct handle *start, struct handle *end);
