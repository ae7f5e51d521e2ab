// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "control.h"
#include "escape.h"
#include "machine.h"
#include "memory.h"
#include "node.h"
#include "object.h"

#include <class/cl0040.h>
#include <class/cl0071.h>
#include <nv-ioctl-numa.h>
#include <nv-ioctl.h>
#include <nv-unix-nvos-params-wrappers.h>
#include <nv_escape.h>

static void describe_cards(nv_ioctl_card_info_t *cards, size_t size)
{
	memset(cards, 0, size);
	for (unsigned int gpu = 0; gpu < machine->nr_gpus; gpu++)
		cards[gpu] = (nv_ioctl_card_info_t){
			.valid = NV_TRUE,
			.pci_info = { 0, 0, gpu_slot(gpu), 0, 0x10de, 0x20b0 },
			.gpu_id = gpu_id(gpu),
			.reg_address = 0xc0000000 + (gpu << 24),
			.reg_size = 1 << 24,
			.fb_address = (gpu + 1ULL) << 40,
			.fb_size = 64ULL << 30,
			.minor_number = gpu,
		};
}

static int check_version(nv_ioctl_rm_api_version_t *p)
{
	bool same = !strcmp(p->versionString, machine->version);

	p->reply = NV_RM_API_VERSION_REPLY_RECOGNIZED;
	copy_string(p->versionString, machine->version, sizeof(p->versionString));
	return same || p->cmd == NV_RM_API_VERSION_CMD_QUERY ? 0 : -EINVAL;
}

/* The shorter form of the parameters has no rights, and its status comes earlier. */
static void allocate(NVOS64_PARAMETERS *p, size_t size)
{
	NV_STATUS status = object_new(p->hRoot, p->hObjectParent, &p->hObjectNew, p->hClass,
				      p->pAllocParms);

	if (size == sizeof(*p))
		p->status = status;
	else
		((NVOS21_PARAMETERS *)p)->status = status;
}

static NV_STATUS map_on(int fd, NvHandle client, NvHandle handle, uint64_t offset)
{
	struct object *object = object_find(client, handle);
	struct node *node = node_find(fd);

	if (!node || !object || !object->memory)
		return NV_ERR_INVALID_ARGUMENT;
	node->memory = object->memory;
	node->offset = offset;
	return NV_OK;
}

static NV_STATUS allocate_memory(NVOS02_PARAMETERS *p, int fd)
{
	NV_MEMORY_ALLOCATION_PARAMS params = { .size = p->limit + 1, .address = p->pMemory };
	NV_STATUS status = object_new(p->hRoot, p->hObjectParent, &p->hObjectNew, p->hClass,
				      &params);

	if (status || p->hClass == NV01_MEMORY_SYSTEM_OS_DESCRIPTOR)
		return status;
	map_on(fd, p->hRoot, p->hObjectNew, 0);
	return NV_OK;
}

static NV_STATUS control_heap(NVOS32_PARAMETERS *p)
{
	typeof(p->data.AllocSize) *asked = &p->data.AllocSize;
	NV_MEMORY_ALLOCATION_PARAMS params = { .size = asked->size, .attr = asked->attr };
	NV_STATUS status;

	if (p->function != NVOS32_FUNCTION_ALLOC_SIZE) {
		shortfall("heap function %u", p->function);
		return NV_ERR_NOT_SUPPORTED;
	}
	status = object_new(p->hRoot, p->hObjectParent, &asked->hMemory, NV01_MEMORY_LOCAL_USER,
			    &params);
	asked->limit = params.limit;
	asked->offset = params.offset;
	return status;
}

/* The copy has no class of its own, and only holds the memory. */
static NV_STATUS duplicate(NVOS55_PARAMETERS *p)
{
	struct memory *memory = memory_of_other(p->hClientSrc, p->hObjectSrc);
	NV_STATUS status = memory ? object_new(p->hClient, p->hParent, &p->hObject, ~0U, NULL) :
				    NV_ERR_INVALID_OBJECT_HANDLE;

	if (status)
		memory_put(memory);
	else
		object_find(p->hClient, p->hObject)->memory = memory;
	return status;
}

static int serve(unsigned int number, size_t size, void *arg)
{
	switch (number) {
	case NV_ESC_CHECK_VERSION_STR:
		return check_version(arg);
	case NV_ESC_CARD_INFO:
		describe_cards(arg, size);
		break;
	case NV_ESC_NUMA_INFO:
		((nv_ioctl_numa_info_t *)arg)->nid = -1;
		break;
	case NV_ESC_ALLOC_OS_EVENT: {
		nv_ioctl_alloc_os_event_t *p = arg;

		p->Status = node_report_events((int)p->fd);
		break;
	}
	case NV_ESC_RM_ALLOC:
		allocate(arg, size);
		break;
	case NV_ESC_RM_FREE: {
		NVOS00_PARAMETERS *p = arg;

		p->status = object_free(object_find(p->hRoot, p->hObjectOld));
		break;
	}
	case NV_ESC_RM_CONTROL: {
		NVOS54_PARAMETERS *p = arg;

		p->status = control(object_find(p->hClient, p->hObject), p->cmd, p->params,
				    p->paramsSize);
		break;
	}
	case NV_ESC_RM_ALLOC_MEMORY: {
		nv_ioctl_nvos02_parameters_with_fd *p = arg;

		p->params.status = allocate_memory(&p->params, p->fd);
		break;
	}
	case NV_ESC_RM_VID_HEAP_CONTROL:
		((NVOS32_PARAMETERS *)arg)->status = control_heap(arg);
		break;
	case NV_ESC_RM_MAP_MEMORY: {
		nv_ioctl_nvos33_parameters_with_fd *p = arg;

		p->params.status = map_on(p->fd, p->params.hClient, p->params.hMemory,
					  p->params.offset);
		break;
	}
	case NV_ESC_RM_SHARE: {
		NVOS57_PARAMETERS *p = arg;

		trace("share %#x, policy %u", p->hObject, p->sharePolicy.type);
		p->status = memory_share(p->hClient, p->hObject);
		break;
	}
	case NV_ESC_RM_DUP_OBJECT:
		((NVOS55_PARAMETERS *)arg)->status = duplicate(arg);
		break;
	case NV_ESC_RM_GET_EVENT_DATA:
		((NVOS41_PARAMETERS *)arg)->status = NV_ERR_OPERATING_SYSTEM;
		break;
	case NV_ESC_SYS_PARAMS:
	case NV_ESC_REGISTER_FD:
	case NV_ESC_ATTACH_GPUS_TO_FD:
	case NV_ESC_WAIT_OPEN_COMPLETE:
	case NV_ESC_FREE_OS_EVENT:
	case NV_ESC_RM_UNMAP_MEMORY:
	case NV_ESC_RM_UPDATE_DEVICE_MAPPING_INFO:
		break;
	default:
		shortfall("escape %#x", number);
		return -EINVAL;
	}
	return 0;
}

int escape(unsigned long request, void *arg)
{
	if (_IOC_NR(request) != NV_ESC_RM_CONTROL && _IOC_NR(request) != NV_ESC_RM_ALLOC)
		trace("escape %#lx, %lu bytes", _IOC_NR(request), _IOC_SIZE(request));
	return serve(_IOC_NR(request), _IOC_SIZE(request), arg);
}
