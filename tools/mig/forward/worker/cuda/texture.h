/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/command.h"

/* Fails unless all that @wire shows is the guest's. */
CUresult texture_check(struct command *command, const struct proto_resource *wire);
