/* SPDX-License-Identifier: MIT */
/* The driver's device nodes and its files in /proc, which the run script mounts in place. */
#pragma once

#include <stdbool.h>

#define NVIDIA_MAJOR	195
#define CONTROL_MINOR	255
#define UVM_MAJOR	235

const char *files_dir(void);
void files_create(void);
/* Makes or removes the file that names a GPU or compute instance's capability node. */
void files_set_access(unsigned int gpu, unsigned int id, bool compute, bool exists);
