// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "channel.h"
#include "log.h"
#include "nvidia/logs.h"
#include "nvidia/result.h"
#include "trace.h"

#define MAX_TEXT 100

static void print_text(FILE *line, const char *text)
{
	fputc('"', line);
	for (const char *at = text; *at && at < text + MAX_TEXT; at++)
		fprintf(line, *at < ' ' || *at > '~' || strchr("\"\\", *at) ? "\\x%02x" : "%c",
			(unsigned char)*at);
	fputs(strnlen(text, MAX_TEXT + 1) > MAX_TEXT ? "\"..." : "\"", line);
}

static void print_value(FILE *line, const struct arg_info *arg, const void *value)
{
	if (arg->format == FORMAT_FLOAT)
		fprintf(line, "%g",
			arg->size == sizeof(float) ? *(float *)value : *(double *)value);
	else
		fprintf(line, arg->format == FORMAT_HEX ? "%#" PRIx64 :
			      arg->format == FORMAT_SIGNED ? "%" PRId64 : "%" PRIu64,
			value_load(arg, value));
}

void trace_call(const struct call_info *call, const void *args, const char *status, bool succeeded)
{
	char text[1024] = "", device[24] = "";
	FILE *line = settings.trace ? fmemopen(text, sizeof(text), "w") : NULL;

	if (!line)
		return;
	for_each_arg(arg, call) {
		void **value = arg_pointer(arg, args);
		bool has_result = (arg->role == ROLE_RESULT || arg->role == ROLE_NEW) &&
				  succeeded && *value;

		fprintf(line, "%s%s%s=", arg == call->args ? " (" : ", ", has_result ? "*" : "",
			arg->name);
		if (arg->role == ROLE_SCALAR || has_result)
			print_value(line, arg, has_result ? *value : value);
		else if (arg->role == ROLE_TEXT && *value)
			print_text(line, *value);
		else
			fprintf(line, "%#" PRIxPTR, (uintptr_t)*value);
	}
	fclose(line);
	if (several_slices && !library_of_call(call->number))
		snprintf(device, sizeof(device), " on device %d", current_device);
	complain_as(call->library, "[%d] %s = %s%s%s%s", gettid(), call->name, status, text,
		    *text ? ")" : "", device);
}

void name_if_unsupported(const struct call_info *call, CUresult result)
{
	if (result != CUDA_ERROR_NOT_SUPPORTED || was_explained() || !is_first_time(call->name))
		return;
	complain_as(call->library, "%s is not supported%s", call->name,
		    call->number && !worker_knows(call->number) ?
			    ": the host's mig-mdev is too old for it" :
			    " with these arguments, or on this host");
}

CUresult api_leave(const struct call_info *call, const void *args, CUresult result)
{
	name_if_unsupported(call, result);
	if (result && result != CUDA_ERROR_NOT_READY)
		logs_keep("%s returned %s", call->name, result_name(result));
	if (settings.trace)
		trace_call(call, args, result_name(result), !result);
	return result;
}

CUresult api_absent(const char *name, const char *why)
{
	if (is_first_time(name))
		complain("%s is not supported: %s", name, why);
	logs_tell("%s is not supported: %s", name, why);
	if (settings.trace)
		complain("[%d] %s = CUDA_ERROR_NOT_SUPPORTED", gettid(), name);
	return CUDA_ERROR_NOT_SUPPORTED;
}
