/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/command.h"

/* A launch as the driver takes it. */
struct driver_launch {
	CUlaunchConfig config;
	size_t params_size;
	/* The driver's argument of that name: @buffer, or NULL if there are no parameters. */
	void **extra;
	void *buffer[5];
};

/* Fails unless @size is that of the parameters of @code, a function or a kernel. */
CUresult launch_describe(struct driver_launch *launch, struct handle *code,
			 const struct proto_launch *shape, const CUlaunchAttribute *attributes,
			 const void *params, size_t size);
/* Adds a launch's parameters to the reply, from either form in which the driver gives them. */
CUresult launch_give_params(struct command *command, struct handle *code, void **params,
			    void **extra);
