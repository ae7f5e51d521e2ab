/* SPDX-License-Identifier: MIT */
/*
 * A green context is its primary context, but for its streams. So while one is current, commands
 * name the primary context, and a stream of the green one stands for the default streams.
 */
#pragma once

#include "forward/guest/channel/own_stream.h"

/* The primary context if @context is a green one, and otherwise @context. */
CUcontext context_behind(CUcontext context);
/* What the program has made current. */
CUcontext context_shown(void);
/* Replaces that, without any check. */
void context_become(CUcontext context);

#define IN_GREEN(green, call) (is_green((CUcontext)(green)) ? (call) : CUDA_ERROR_INVALID_CONTEXT)
bool is_green(CUcontext context);
/* In the current green context. */
CUresult green_stream_create(CUstream *stream, unsigned int flags, int priority);

/* resource.c. The second asks @context, or without one @device. */
CUresult route_resource(const CUdevResource *resource);
CUresult resource_get(CUdevResource *resource, CUdevice device, CUcontext context,
		      CUdevResourceType type);
