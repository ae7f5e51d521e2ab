// SPDX-License-Identifier: MIT
/* The attributes of a stream, or of a kernel's node. Only those that hold no pointer are read. */
#include <string.h>

#include "forward/wire/payload.h"
#include "hooks.h"

CUresult attribute_get(struct command *command, uint32_t *words, struct handle *stream,
		       struct handle *node, CUlaunchAttributeID id)
{
	CUlaunchAttributeValue value = { .pad = {} };
	CUresult ret = !launch_attribute_is_plain(id) ? CUDA_ERROR_NOT_SUPPORTED :
		       node ? driver.cuGraphKernelNodeGetAttribute(node->real, id, &value) :
			      driver.cuStreamGetAttribute(real_of(stream), id, &value);

	memcpy(words, &value, launch_attribute_size(id));
	return ret;
}

CUresult attributes_copy(struct command *command, struct handle *stream, uint64_t from_id)
{
	struct handle *from = handle_find(from_id, KIND_STREAM);

	if (!from && !is_default_stream(from_id))
		return CUDA_ERROR_INVALID_HANDLE;
	command_hold(command, from);
	return driver.cuStreamCopyAttributes(real_of(stream), real_of(from));
}
