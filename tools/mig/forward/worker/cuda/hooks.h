/* SPDX-License-Identifier: MIT */
/* The hooks that the specification calls with arguments of their own. */
#ifndef MIG_WORKER_HOOKS_H
#define MIG_WORKER_HOOKS_H

#include "forward/worker/core/command.h"

CUresult device_text(struct command *command, __typeof__(cuDeviceGetName) *get, CUdevice device);
CUresult variable_add(struct command *command, CUdeviceptr address, size_t size,
		      struct handle *parent);
CUresult allocation_add(struct command *command, CUdeviceptr address, size_t size);
CUresult await_older_launches(struct command *command, struct handle *code,
			      CUfunction_attribute attribute, int value);
CUresult await_if_finished(struct command *command, enum proto_order order);
CUresult event_renew(struct command *command, struct handle **event);
CUresult event_note_capture(struct command *command);

#endif
