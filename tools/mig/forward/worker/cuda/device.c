// SPDX-License-Identifier: MIT
#include <string.h>

#include "hooks.h"

CUresult device_text(struct command *command, __typeof__(cuDeviceGetName) *get, CUdevice device)
{
	char text[256] = "";
	CUresult ret = get(text, sizeof(text) - 1, device);

	command_give_copy(command, text, strlen(text) + 1);
	return ret;
}
