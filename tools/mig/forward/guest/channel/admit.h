/* SPDX-License-Identifier: MIT */
#pragma once

#include "message.h"

/* Returns when @request can be sent. admit_end() is due afterwards. */
CUresult admit(struct request *request);
void admit_end(struct request *request);
