// SPDX-License-Identifier: MIT
/* Controls that are sent to a client: which GPUs there are, and what the driver is. */
#include <stdio.h>
#include <string.h>

#include "control.h"
#include "machine.h"
#include "memory.h"

#include <ctrl/ctrl0000/ctrl0000client.h>
#include <ctrl/ctrl0000/ctrl0000gpu.h>
#include <ctrl/ctrl0000/ctrl0000system.h>

#define MAX_IDS	NV0000_CTRL_GPU_MAX_ATTACHED_GPUS

/* One bit for each GPU that this process has attached. */
static unsigned int attached;

static void list_ids(NvU32 ids[MAX_IDS], unsigned int mask)
{
	memset(ids, 0xff, MAX_IDS * sizeof(*ids));
	for (unsigned int gpu = 0; gpu < machine->nr_gpus; gpu++)
		if (mask & 1U << gpu)
			*ids++ = gpu_id(gpu);
}

static NV_STATUS check_id(uint32_t id)
{
	return gpu_of_id(id) < machine->nr_gpus ? NV_OK : NV_ERR_INVALID_ARGUMENT;
}

ANSWER(probed_ids, NV0000_CTRL_GPU_GET_PROBED_IDS_PARAMS)
{
	list_ids(p->gpuIds, ~0U);
	list_ids(p->excludedGpuIds, 0);
	return NV_OK;
}

ANSWER(attached_ids, NV0000_CTRL_GPU_GET_ATTACHED_IDS_PARAMS)
{
	list_ids(p->gpuIds, attached);
	return NV_OK;
}

ANSWER(attach_ids, NV0000_CTRL_GPU_ATTACH_IDS_PARAMS)
{
	for (unsigned int i = 0; i < MAX_IDS && !check_id(p->gpuIds[i]); i++)
		attached |= 1U << gpu_of_id(p->gpuIds[i]);
	if (p->gpuIds[0] == NV0000_CTRL_GPU_ATTACH_ALL_PROBED_IDS)
		attached = ~0U;
	return NV_OK;
}

ANSWER(attach_id, NV0000_CTRL_GPU_ASYNC_ATTACH_ID_PARAMS)
{
	if (!check_id(p->gpuId))
		attached |= 1U << gpu_of_id(p->gpuId);
	return check_id(p->gpuId);
}

ANSWER(id_info, NV0000_CTRL_GPU_GET_ID_INFO_PARAMS)
{
	p->deviceInstance = gpu_of_id(p->gpuId);
	p->gpuInstance = gpu_of_id(p->gpuId);
	p->boardId = p->gpuId;
	p->numaId = -1;
	return check_id(p->gpuId);
}

ANSWER(id_info_v2, NV0000_CTRL_GPU_GET_ID_INFO_V2_PARAMS)
{
	p->deviceInstance = gpu_of_id(p->gpuId);
	p->gpuInstance = gpu_of_id(p->gpuId);
	p->boardId = p->gpuId;
	p->numaId = -1;
	return check_id(p->gpuId);
}

ANSWER(pci_info, NV0000_CTRL_GPU_GET_PCI_INFO_PARAMS)
{
	p->domain = 0;
	p->bus = 0;
	p->slot = gpu_slot(gpu_of_id(p->gpuId));
	return check_id(p->gpuId);
}

ANSWER(uuid_of_id, NV0000_CTRL_GPU_GET_UUID_FROM_GPU_ID_PARAMS)
{
	const char *text = machine_uuid(gpu_of_id(p->gpuId), -1, false, p->gpuUuid);

	p->uuidStrLen = 16;
	if (!FIELD(p->flags, NV0000_CTRL_CMD_GPU_GET_UUID_FROM_GPU_ID_FLAGS_FORMAT))
		p->uuidStrLen = sprintf((char *)p->gpuUuid, "GPU-%s", text) + 1;
	return check_id(p->gpuId);
}

ANSWER(active_devices, NV0000_CTRL_GPU_GET_ACTIVE_DEVICE_IDS_PARAMS)
{
	p->numDevices = 0;
	for (unsigned int gpu = 0; gpu < machine->nr_gpus; gpu++)
		for (unsigned int id = 0; id < NR_INSTANCE_IDS; id++)
			if (machine->instances[gpu][id].compute_gpcs)
				p->devices[p->numDevices++] =
					(NV0000_CTRL_GPU_ACTIVE_DEVICE) { gpu_id(gpu), id, 0 };
	return NV_OK;
}

ANSWER(build_version, NV0000_CTRL_SYSTEM_GET_BUILD_VERSION_PARAMS)
{
	char *const buffers[] = { p->pDriverVersionBuffer, p->pVersionBuffer, p->pTitleBuffer };

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		if (buffers[i])
			copy_string(buffers[i], machine->version, p->sizeOfStrings);
	p->sizeOfStrings = sizeof(machine->version);
	return NV_OK;
}

ANSWER(build_version_v2, NV0000_CTRL_SYSTEM_GET_BUILD_VERSION_V2_PARAMS)
{
	strcpy(p->driverVersionBuffer, machine->version);
	return NV_OK;
}

ANSWER(address_space, NV0000_CTRL_CLIENT_GET_ADDR_SPACE_TYPE_PARAMS)
{
	const struct object *asked = object_find(object->client, p->hObject);

	if (!asked || !asked->memory)
		return NV_ERR_INVALID_OBJECT_HANDLE;
	p->addrSpaceType = asked->memory->video ?
			   NV0000_CTRL_CMD_CLIENT_GET_ADDR_SPACE_TYPE_VIDMEM :
			   NV0000_CTRL_CMD_CLIENT_GET_ADDR_SPACE_TYPE_SYSMEM;
	return NV_OK;
}

ANSWER(handle_info, NV0000_CTRL_CLIENT_GET_HANDLE_INFO_PARAMS)
{
	const struct object *asked = object_find(object->client, p->hObject);

	if (!asked)
		return NV_ERR_INVALID_OBJECT_HANDLE;
	if (p->index == NV0000_CTRL_CMD_CLIENT_GET_HANDLE_INFO_INDEX_CLASSID)
		p->data.iResult = asked->class;
	else
		p->data.hResult = asked->parent ? asked->parent->handle : 0;
	return NV_OK;
}

ANSWER(child_handle, NV0000_CTRL_CMD_CLIENT_GET_CHILD_HANDLE_PARAMS)
{
	const struct object *parent = object_find(object->client, p->hParent), *child;

	if (!parent)
		return NV_ERR_INVALID_OBJECT_HANDLE;
	LIST_FOREACH(child, &parent->children, sibling) {
		if (child->class == p->classId) {
			p->hObject = child->handle;
			return NV_OK;
		}
	}
	return NV_ERR_OBJECT_NOT_FOUND;
}

const struct control system_controls[] = {
	CONTROL_ANY_SIZE(NV0000_CTRL_CMD_GPU_GET_PROBED_IDS, probed_ids),
	CONTROL(NV0000_CTRL_CMD_GPU_GET_ATTACHED_IDS, attached_ids),
	CONTROL(NV0000_CTRL_CMD_GPU_ATTACH_IDS, attach_ids),
	CONTROL(NV0000_CTRL_CMD_GPU_ASYNC_ATTACH_ID, attach_id),
	CONTROL(NV0000_CTRL_CMD_GPU_GET_ID_INFO, id_info),
	CONTROL(NV0000_CTRL_CMD_GPU_GET_ID_INFO_V2, id_info_v2),
	CONTROL(NV0000_CTRL_CMD_GPU_GET_PCI_INFO, pci_info),
	CONTROL(NV0000_CTRL_CMD_GPU_GET_UUID_FROM_GPU_ID, uuid_of_id),
	CONTROL(NV0000_CTRL_CMD_GPU_GET_ACTIVE_DEVICE_IDS, active_devices),
	CONTROL(NV0000_CTRL_CMD_SYSTEM_GET_BUILD_VERSION, build_version),
	CONTROL_ANY_SIZE(NV0000_CTRL_CMD_SYSTEM_GET_BUILD_VERSION_V2, build_version_v2),
	CONTROL(NV0000_CTRL_CMD_CLIENT_GET_ADDR_SPACE_TYPE, address_space),
	CONTROL(NV0000_CTRL_CMD_CLIENT_GET_HANDLE_INFO, handle_info),
	CONTROL(NV0000_CTRL_CMD_CLIENT_GET_CHILD_HANDLE, child_handle),
	{}
};
