// SPDX-License-Identifier: MIT
/* Controls that describe one GPU: an A100, or the part of it to which the client subscribes. */
#include <stdio.h>
#include <string.h>

#include "control.h"
#include "driver595.h"
#include "machine.h"
#include "memory.h"
#include "method.h"

#include <class/cl2080_notification.h>
#include <ctrl/ctrl0080.h>
#include <ctrl/ctrl2080.h>
#include <ctrl/ctrl906f.h>
#include <ctrl/ctrlc36f.h>

#define TPCS_PER_GPC	(SMS_PER_GPC / 2)

static unsigned int nr_gpcs(const struct object *object)
{
	return object_profile(object) ? object_profile(object)->gpcs : NR_GPCS;
}

ANSWER(class_list, NV0080_CTRL_GPU_GET_CLASSLIST_V2_PARAMS)
{
	static const NvU32 classes[] = {
		/* Memory, events, devices, address spaces and groups of channels */
		0x3e, 0x40, 0x70, 0x71, 0x79, 0x80, 0x2080, 0x50a0, 0x9067, 0x90f1, 0xa06c,
		/* The doorbell's page, channels, the copy and compute engines, and MIG */
		0xc361, 0xc461, 0xc561, 0xc56f, 0xc6b5, 0xc6c0, 0xc637, 0xc638, 0xc639, 0xc640,
	};

	p->numClasses = ARRAY_SIZE(classes);
	memcpy(p->classList, classes, sizeof(classes));
	return NV_OK;
}

ANSWER(nr_subdevices, NV0080_CTRL_GPU_GET_NUM_SUBDEVICES_PARAMS)
{
	p->numSubDevices = 1;
	return NV_OK;
}

ANSWER(address_caps, NV0080_CTRL_DMA_ADV_SCHED_GET_VA_CAPS_PARAMS)
{
	p->vaBitCount = 49;
	p->bigPageSize = 64 << 10;
	p->compressionPageSize = 2 << 20;
	p->supportedPageSizeMask = 4 << 10 | 64 << 10 | 2 << 20;
	return NV_OK;
}

ANSWER(channel_list, NV0080_CTRL_FIFO_GET_CHANNELLIST_PARAMS)
{
	for (NvU32 i = 0; i < p->numChannels; i++)
		((NvU32 *)p->pChannelList)[i] = ((NvU32 *)p->pChannelHandleList)[i] & 0x7ff;
	return NV_OK;
}

ANSWER(own_id, NV2080_CTRL_GPU_GET_ID_PARAMS)
{
	p->gpuId = gpu_id(object->gpu);
	return NV_OK;
}

ANSWER(architecture, NV2080_CTRL_MC_GET_ARCH_INFO_PARAMS)
{
	p->architecture = NV2080_CTRL_MC_ARCH_INFO_ARCHITECTURE_GA100;
	p->implementation = NV2080_CTRL_MC_ARCH_INFO_IMPLEMENTATION_GA100;
	p->revision = 0xa1;
	return NV_OK;
}

ANSWER(name, NV2080_CTRL_GPU_GET_NAME_STRING_PARAMS)
{
	strcpy((char *)p->gpuNameString.ascii, "NVIDIA A100-SXM4-40GB");
	return NV_OK;
}

ANSWER(short_name, NV2080_CTRL_GPU_GET_SHORT_NAME_STRING_PARAMS)
{
	strcpy((char *)p->gpuShortNameString, "GA100-A");
	return NV_OK;
}

ANSWER(uuid, NV2080_CTRL_GPU_GET_GID_INFO_PARAMS)
{
	const char *text = machine_uuid(object->gpu, -1, false, p->data);

	p->length = 16;
	if (!FIELD(p->flags, NV2080_GPU_CMD_GPU_GET_GID_FLAGS_FORMAT))
		p->length = sprintf((char *)p->data, "GPU-%s", text) + 1;
	return NV_OK;
}

ANSWER(pci_ids, NV2080_CTRL_BUS_GET_PCI_INFO_PARAMS)
{
	*p = (typeof(*p)){ 0x20b010de, 0x134f10de, 0xa1, 0x20b0 };
	return NV_OK;
}

ANSWER(bus_info, NV2080_CTRL_BUS_GET_INFO_V2_PARAMS)
{
	for (NvU32 i = 0; i < p->busInfoListSize; i++) {
		NvU32 index = p->busInfoList[i].index, *data = &p->busInfoList[i].data;

		if (index == NV2080_CTRL_BUS_INFO_INDEX_TYPE)
			*data = NV2080_CTRL_BUS_INFO_TYPE_PCI_EXPRESS;
		else
			*data = index == NV2080_CTRL_BUS_INFO_INDEX_DEVICE_NUMBER ?
				gpu_slot(object->gpu) : 0;
	}
	return NV_OK;
}

ANSWER(gpu_info, NV2080_CTRL_GPU_GET_INFO_V2_PARAMS)
{
	for (NvU32 i = 0; i < p->gpuInfoListSize; i++) {
		NvU32 index = p->gpuInfoList[i].index;

		p->gpuInfoList[i].data = index == NV2080_CTRL_GPU_INFO_INDEX_GPU_SMC_MODE ||
					 index == NV2080_CTRL_GPU_INFO_INDEX_SYSMEM_ACCESS;
	}
	return NV_OK;
}

static NvU32 memory_fact(const struct object *object, NvU32 index)
{
	const struct profile *profile = object_profile(object);
	NvU32 kib = profile ? profile->mib << 10 : GPU_MEMORY >> 10;
	NvU32 eighths = profile ? profile->slots : 8;

	switch (index) {
	case NV2080_CTRL_FB_INFO_INDEX_RAM_SIZE:
	case NV2080_CTRL_FB_INFO_INDEX_TOTAL_RAM_SIZE:
	case NV2080_CTRL_FB_INFO_INDEX_USABLE_RAM_SIZE:
	case NV2080_CTRL_FB_INFO_INDEX_HEAP_SIZE:
	case NV2080_CTRL_FB_INFO_INDEX_BAR1_SIZE:
	case NV2080_CTRL_FB_INFO_INDEX_BAR1_AVAIL_SIZE:
		return kib;
	case NV2080_CTRL_FB_INFO_INDEX_HEAP_FREE:
		return kib - (memory_video_used() >> 10);
	case NV2080_CTRL_FB_INFO_INDEX_BUS_WIDTH:
		return 640 * eighths;
	case NV2080_CTRL_FB_INFO_INDEX_L2CACHE_SIZE:
		return (5 << 20) * eighths;
	case NV2080_CTRL_FB_INFO_INDEX_PARTITION_COUNT:
	case NV2080_CTRL_FB_INFO_INDEX_FBP_COUNT:
	case NV2080_CTRL_FB_INFO_INDEX_LTC_COUNT:
		return eighths;
	case NV2080_CTRL_FB_INFO_INDEX_LTS_COUNT:
		return 10 * eighths;
	case NV2080_CTRL_FB_INFO_INDEX_RAM_TYPE:
		return NV2080_CTRL_FB_INFO_RAM_TYPE_HBM2;
	default:
		return 0;
	}
}

ANSWER(memory_info, NV2080_CTRL_FB_GET_INFO_V2_PARAMS)
{
	for (NvU32 i = 0; i < p->fbInfoListSize; i++)
		p->fbInfoList[i].data = memory_fact(object, p->fbInfoList[i].index);
	return NV_OK;
}

ANSWER(memory_info_v1, NV2080_CTRL_FB_GET_INFO_PARAMS)
{
	NV2080_CTRL_FB_INFO *list = p->fbInfoList;

	for (NvU32 i = 0; i < p->fbInfoListSize; i++)
		list[i].data = memory_fact(object, list[i].index);
	return NV_OK;
}

#define GR(name) NV0080_CTRL_GR_INFO_INDEX_##name

ANSWER(graphics_info, NV2080_CTRL_GR_GET_INFO_PARAMS)
{
	const NvU32 facts[] = {
		[GR(SHADER_PIPE_COUNT)] = nr_gpcs(object),
		[GR(SHADER_PIPE_SUB_COUNT)] = nr_gpcs(object) * TPCS_PER_GPC,
		[GR(GPU_CORE_COUNT)] = nr_gpcs(object) * SMS_PER_GPC * 64,
		[GR(THREAD_STACK_SCALING_FACTOR)] = nr_gpcs(object) * SMS_PER_GPC,
		[GR(SM_REG_BANK_COUNT)] = 512,
		[GR(SM_REG_BANK_REG_COUNT)] = 128,
		[GR(SM_VERSION)] = NV2080_CTRL_GR_INFO_SM_VERSION_8_02,
		[GR(MAX_WARPS_PER_SM)] = 64,
		[GR(MAX_THREADS_PER_WARP)] = 32,
		[GR(FB_MEMORY_REQUEST_GRANULARITY)] = 32,
		[GR(HOST_MEMORY_REQUEST_GRANULARITY)] = 32,
		[GR(LITTER_NUM_GPCS)] = 8,
		[GR(LITTER_NUM_FBPS)] = 12,
		[GR(LITTER_NUM_TPC_PER_GPC)] = 8,
		[GR(LITTER_NUM_SM_PER_TPC)] = 2,
		[GR(FAMILY_MAX_TPC_PER_GPC)] = 8,
		[GR(MAX_SUBCONTEXT_COUNT)] = 64,
		[GR(MAX_PER_ENGINE_SUBCONTEXT_COUNT)] = 64,
		[GR(MAX_MIG_ENGINES)] = 8,
		[GR(MAX_PARTITIONABLE_GPCS)] = NR_GPCS,
	};
	NV2080_CTRL_GR_INFO *list = p->grInfoList;

	for (NvU32 i = 0; i < p->grInfoListSize; i++)
		list[i].data = list[i].index < ARRAY_SIZE(facts) ? facts[list[i].index] : 0;
	return NV_OK;
}

ANSWER(gpc_mask, NV2080_CTRL_GR_GET_GPC_MASK_PARAMS)
{
	p->gpcMask = (1U << nr_gpcs(object)) - 1;
	return NV_OK;
}

ANSWER(tpc_mask, NV2080_CTRL_GR_GET_TPC_MASK_PARAMS)
{
	p->tpcMask = p->gpcId < nr_gpcs(object) ? (1U << TPCS_PER_GPC) - 1 : 0;
	return NV_OK;
}

ANSWER(sm_order, NV2080_CTRL_GR_GET_GLOBAL_SM_ORDER_PARAMS)
{
	p->numSm = nr_gpcs(object) * SMS_PER_GPC;
	p->numTpc = p->numSm / 2;
	for (unsigned int sm = 0; sm < p->numSm; sm++)
		p->globalSmId[sm] = (typeof(p->globalSmId[0])){
			.gpcId = sm / SMS_PER_GPC,
			.virtualGpcId = sm / SMS_PER_GPC,
			.localTpcId = sm % SMS_PER_GPC / 2,
			.localSmId = sm % 2,
			.globalTpcId = sm / 2,
		};
	return NV_OK;
}

ANSWER(sm_order_595, struct sm_order_595)
{
	sm_order_params old;

	sm_order(object, &old);
	p->nr_sms = old.numSm;
	p->nr_tpcs = old.numTpc;
	for (unsigned int sm = 0; sm < old.numSm; sm++)
		memcpy(p->sms[sm].old, &old.globalSmId[sm], sizeof(p->sms[sm].old));
	return NV_OK;
}

ANSWER(engines, NV2080_CTRL_GPU_GET_ENGINES_V2_PARAMS)
{
	p->engineCount = 2;
	p->engineList[0] = NV2080_ENGINE_TYPE_GR0;
	p->engineList[1] = NV2080_ENGINE_TYPE_COPY0;
	return NV_OK;
}

static void copy_engine_caps(NvU8 *table)
{
	table[0] = (0 ? NV2080_CTRL_CE_CAPS_CE_SYSMEM_READ) |
		   (0 ? NV2080_CTRL_CE_CAPS_CE_SYSMEM_WRITE) | (0 ? NV2080_CTRL_CE_CAPS_CE_SYSMEM);
}

ANSWER(copy_caps, NV2080_CTRL_CE_GET_CAPS_V2_PARAMS)
{
	copy_engine_caps(p->capsTbl);
	return NV_OK;
}

ANSWER(all_copy_caps, NV2080_CTRL_CE_GET_ALL_CAPS_PARAMS)
{
	copy_engine_caps(p->capsTbl[0]);
	p->present = 1;
	return NV_OK;
}

ANSWER(time_now, NV2080_CTRL_TIMER_GET_TIME_PARAMS)
{
	p->time_nsec = gpu_time();
	return NV_OK;
}

ANSWER(class_engine, NV906F_CTRL_GET_CLASS_ENGINEID_PARAMS)
{
	const struct object *asked = object_find(object->client, p->hObject);

	if (!asked)
		return NV_ERR_INVALID_OBJECT_HANDLE;
	p->classEngineID = asked->class;
	p->classID = asked->class;
	return NV_OK;
}

static NV_STATUS unsupported(struct object *object, void *params)
{
	return NV_ERR_NOT_SUPPORTED;
}

const struct control gpu_controls[] = {
	CONTROL_ANY_SIZE(NV0080_CTRL_CMD_GPU_GET_CLASSLIST_V2, class_list),
	CONTROL(NV0080_CTRL_CMD_GPU_GET_NUM_SUBDEVICES, nr_subdevices),
	CONTROL(NV0080_CTRL_CMD_DMA_ADV_SCHED_GET_VA_CAPS, address_caps),
	CONTROL(NV0080_CTRL_CMD_FIFO_GET_CHANNELLIST, channel_list),
	CONTROL(NV2080_CTRL_CMD_GPU_GET_ID, own_id),
	CONTROL(NV2080_CTRL_CMD_MC_GET_ARCH_INFO, architecture),
	CONTROL_ANY_SIZE(NV2080_CTRL_CMD_GPU_GET_NAME_STRING, name),
	CONTROL(NV2080_CTRL_CMD_GPU_GET_SHORT_NAME_STRING, short_name),
	CONTROL(NV2080_CTRL_CMD_GPU_GET_GID_INFO, uuid),
	CONTROL(NV2080_CTRL_CMD_BUS_GET_PCI_INFO, pci_ids),
	CONTROL_ANY_SIZE(NV2080_CTRL_CMD_BUS_GET_INFO_V2, bus_info),
	CONTROL_ANY_SIZE(NV2080_CTRL_CMD_GPU_GET_INFO_V2, gpu_info),
	CONTROL_ANY_SIZE(NV2080_CTRL_CMD_FB_GET_INFO_V2, memory_info),
	CONTROL(NV2080_CTRL_CMD_FB_GET_INFO, memory_info_v1),
	CONTROL(NV2080_CTRL_CMD_GR_GET_INFO, graphics_info),
	CONTROL(NV2080_CTRL_CMD_GR_GET_GPC_MASK, gpc_mask),
	CONTROL(NV2080_CTRL_CMD_GR_GET_TPC_MASK, tpc_mask),
	CONTROL(NV2080_CTRL_CMD_GR_GET_GLOBAL_SM_ORDER, sm_order),
	CONTROL(NV2080_CTRL_CMD_GR_GET_GLOBAL_SM_ORDER, sm_order_595),
	CONTROL_ANY_SIZE(NV2080_CTRL_CMD_GPU_GET_ENGINES_V2, engines),
	CONTROL(NV2080_CTRL_CMD_CE_GET_CAPS_V2, copy_caps),
	CONTROL(NV2080_CTRL_CMD_CE_GET_ALL_CAPS, all_copy_caps),
	CONTROL(NV2080_CTRL_CMD_TIMER_GET_TIME, time_now),
	CONTROL(NV906F_CTRL_GET_CLASS_ENGINEID, class_engine),
	CONTROL(NVC36F_CTRL_GET_CLASS_ENGINEID, class_engine),
	CONTROL_ANY_SIZE(NV2080_CTRL_CMD_GET_GPU_FABRIC_PROBE_INFO, unsupported),
	CONTROL_ANY_SIZE(NV2080_CTRL_CMD_NVLINK_GET_NVLINK_STATUS, unsupported),
	{}
};
