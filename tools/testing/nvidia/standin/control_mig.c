// SPDX-License-Identifier: MIT
/* Controls for MIG. The driver calls a GPU instance a partition, and its id a swizzId. */
#include <stdio.h>

#include "control.h"
#include "driver595.h"
#include "machine.h"

#include <ctrl/ctrl2080/ctrl2080gpu.h>
#include <ctrl/ctrlc637.h>
#include <ctrl/ctrlc638.h>

#define VEIDS_PER_GPC	8

static struct instance *subscribed(const struct object *object)
{
	return &machine->instances[object->gpu][object->device->instance];
}

static NvU32 compute_size(const struct profile *profile)
{
	return FIELD(profile->flag, NV2080_CTRL_GPU_PARTITION_FLAG_COMPUTE_SIZE);
}

static NV2080_CTRL_GPU_PARTITION_SPAN span_of(const struct profile *profile, unsigned int start)
{
	return (NV2080_CTRL_GPU_PARTITION_SPAN){ start, start + profile->slots - 1 };
}

/* The members that a description of a profile and one of an instance have in common. */
#define DESCRIPTION(profile) \
	.partitionFlag = (profile)->flag, .gpcCount = (profile)->gpcs, \
	.virtualGpcCount = (profile)->gpcs, .veidCount = (profile)->gpcs * VEIDS_PER_GPC, \
	.smCount = (profile)->gpcs * SMS_PER_GPC, .ceCount = (profile)->gpcs, \
	.nvDecCount = (profile)->decoders, .nvJpgCount = (profile)->jpeg, \
	.nvOfaCount = (profile)->jpeg

ANSWER(describe, NV2080_CTRL_GPU_DESCRIBE_PARTITIONS_PARAMS)
{
	p->descCount = 0;
	for (const struct profile *profile = profiles; profile->gpcs; profile++)
		p->partitionDescs[p->descCount++] = (NV2080_CTRL_GPU_DESCRIBE_PARTITIONS_INFO) {
			DESCRIPTION(profile), .grCount = profile->gpcs,
			.memorySize = (NvU64)profile->mib << 20,
		};
	return NV_OK;
}

ANSWER(capacity, NV2080_CTRL_GPU_GET_PARTITION_CAPACITY_PARAMS)
{
	const struct profile *profile = profile_find(p->partitionFlag);

	if (!profile)
		return NV_ERR_NOT_SUPPORTED;
	*p = (typeof(*p)){ .partitionFlag = p->partitionFlag, .bStaticInfo = p->bStaticInfo };
	for (unsigned int start = 0; start < 8; start++) {
		/* There is no such GPU, so it is empty. */
		if (instance_fits(MAX_GPUS, profile, start))
			p->totalSpans[p->totalSpansCount++] = span_of(profile, start);
		if (instance_fits(object->gpu, profile, start))
			p->availableSpans[p->availableSpansCount++] = span_of(profile, start);
	}
	p->totalPartitionCount = profile->jpeg ? 1 : p->totalSpansCount;
	p->partitionCount = profile->jpeg ? !!p->availableSpansCount : p->availableSpansCount;
	return NV_OK;
}

ANSWER(active_ids, NV2080_CTRL_GPU_GET_ACTIVE_PARTITION_IDS_PARAMS)
{
	p->partitionCount = 0;
	for (unsigned int id = 0; id < NR_INSTANCE_IDS; id++)
		if (machine->instances[object->gpu][id].exists)
			p->swizzId[p->partitionCount++] = id;
	return NV_OK;
}

ANSWER(partitions, NV2080_CTRL_GPU_GET_PARTITIONS_PARAMS)
{
	unsigned int count = 0;

	for (int id = 0; id < NR_INSTANCE_IDS; id++) {
		const struct instance *instance = &machine->instances[object->gpu][id];
		const struct profile *profile = profile_find(instance->flag);
		bool own = id == object->device->instance;

		if (!instance->exists || !(p->bGetAllPartitionInfo || own))
			continue;
		p->queryPartitionInfo[count++] = (NV2080_CTRL_GPU_GET_PARTITION_INFO) {
			DESCRIPTION(profile), .swizzId = id, .grEngCount = profile->gpcs,
			.gpcsPerGr = { instance->compute_gpcs },
			.virtualGpcsPerGr = { instance->compute_gpcs },
			.veidsPerGr = { instance->compute_gpcs * VEIDS_PER_GPC },
			.memSize = (NvU64)profile->mib << 20,
			.span = span_of(profile, instance_start(id)), .bValid = NV_TRUE,
		};
	}
	p->validPartitionCount = count;
	return NV_OK;
}

static NV_STATUS set_partition(unsigned int gpu, NV2080_CTRL_GPU_SET_PARTITION_INFO *info)
{
	const struct profile *profile = profile_find(info->partitionFlag);
	unsigned int start = 0;

	if (!info->bValid)
		return instance_destroy(gpu, info->swizzId);
	if (!profile)
		return NV_ERR_NOT_SUPPORTED;
	if (FIELD(info->partitionFlag, NV2080_CTRL_GPU_PARTITION_FLAG_PLACE_AT_SPAN)) {
		start = info->placement.lo;
		if (!instance_fits(MAX_GPUS, profile, start) ||
		    info->placement.hi != span_of(profile, start).hi)
			return NV_ERR_INVALID_ARGUMENT;
	} else {
		while (start < 8 && !instance_fits(gpu, profile, start))
			start++;
	}
	return instance_create(gpu, profile, start, &info->swizzId);
}

ANSWER(set_partitions, NV2080_CTRL_GPU_SET_PARTITIONS_PARAMS)
{
	NV_STATUS status = NV_OK;

	machine_lock();
	for (NvU32 i = 0; !status && i < p->partitionCount; i++)
		status = set_partition(object->gpu, &p->partitionInfo[i]);
	machine_unlock();
	return status;
}

/* Each size of compute instance is that of some profile without media engines or spare slots. */
static bool is_compute_profile(const struct profile *profile, const struct profile *within)
{
	return profile->gpcs <= within->gpcs && (profile->gpcs > 1 || (profile->slots == 1 &&
								      !profile->jpeg));
}

static NvU32 list_compute_profiles(const struct profile *within,
				   NV2080_CTRL_GPU_COMPUTE_PROFILE *list)
{
	NvU32 count = 0;

	for (const struct profile *profile = profiles; profile->gpcs; profile++)
		if (is_compute_profile(profile, within))
			list[count++] = (NV2080_CTRL_GPU_COMPUTE_PROFILE){
				compute_size(profile), 0, profile->gpcs,
				profile->gpcs * VEIDS_PER_GPC, profile->gpcs * SMS_PER_GPC,
			};
	return count;
}

ANSWER(compute_profiles, NV2080_CTRL_GPU_GET_COMPUTE_PROFILES_PARAMS)
{
	p->profileCount = list_compute_profiles(object_profile(object) ?: profiles, p->profiles);
	return NV_OK;
}

ANSWER(compute_profiles_595, struct compute_profiles_595)
{
	p->count = list_compute_profiles(object_profile(object) ?: profiles, p->profiles);
	return NV_OK;
}

static const struct profile *of_compute_size(NvU32 size)
{
	const struct profile *profile = profiles;

	while (profile->gpcs && compute_size(profile) != size)
		profile++;
	return profile;
}

ANSWER(compute_capacity, NVC637_CTRL_EXEC_PARTITIONS_GET_PROFILE_CAPACITY_PARAMS)
{
	NvU32 gpcs = of_compute_size(p->computeSize)->gpcs;

	if (!gpcs)
		return NV_ERR_INVALID_ARGUMENT;
	p->totalProfileCount = object_profile(object)->gpcs / gpcs;
	p->totalSpansCount = p->totalProfileCount;
	p->profileCount = subscribed(object)->compute_gpcs ? 0 : p->totalProfileCount;
	p->availableSpansCount = p->profileCount;
	for (NvU64 i = 0; i < p->totalSpansCount; i++) {
		p->totalSpans[i] = (typeof(p->totalSpans[0])){ i * gpcs, (i + 1) * gpcs - 1 };
		p->availableSpans[i] = p->totalSpans[i];
	}
	return NV_OK;
}

static NVC637_CTRL_EXEC_PARTITIONS_INFO describe_compute(const struct object *object, NvU32 gpcs,
							 NvU32 size)
{
	const struct profile *profile = object_profile(object);

	return (NVC637_CTRL_EXEC_PARTITIONS_INFO) {
		.gpcCount = gpcs, .veidCount = gpcs * VEIDS_PER_GPC, .smCount = gpcs * SMS_PER_GPC,
		.ceCount = profile->gpcs, .nvDecCount = profile->decoders,
		.nvJpgCount = profile->jpeg, .ofaCount = profile->jpeg, .sharedEngFlag = 0x1f,
		.computeSize = size,
	};
}

ANSWER(create_compute, NVC637_CTRL_EXEC_PARTITIONS_CREATE_PARAMS)
{
	NvU32 asked = p->execPartInfo[0].computeSize;
	NvU32 gpcs = p->execPartInfo[0].gpcCount ?: of_compute_size(asked)->gpcs;
	NV_STATUS status = NV_OK;

	if (p->execPartCount != 1)
		return NV_ERR_INSUFFICIENT_RESOURCES;
	machine_lock();
	if (!p->bQuery)
		status = compute_create(object->gpu, object->device->instance, gpcs, asked);
	machine_unlock();
	p->execPartId[0] = 0;
	return status;
}

ANSWER(delete_compute, NVC637_CTRL_EXEC_PARTITIONS_DELETE_PARAMS)
{
	NV_STATUS status;

	machine_lock();
	status = compute_destroy(object->gpu, object->device->instance);
	machine_unlock();
	return status;
}

ANSWER(get_computes, NVC637_CTRL_EXEC_PARTITIONS_GET_PARAMS)
{
	const struct instance *instance = subscribed(object);

	p->execPartCount = !!instance->compute_gpcs;
	p->execPartId[0] = 0;
	p->execPartInfo[0] = describe_compute(object, instance->compute_gpcs,
					      instance->compute_size);
	return NV_OK;
}

static void write_uuid(const struct object *object, bool compute, NvU8 *bytes, char *text)
{
	sprintf(text, "MIG-%s",
		machine_uuid(object->gpu, object->device->instance, compute, bytes));
}

ANSWER(active_computes, NVC637_CTRL_EXEC_PARTITIONS_GET_ACTIVE_IDS_PARAMS)
{
	NvU8 bytes[16];

	p->execPartCount = !!subscribed(object)->compute_gpcs;
	p->execPartId[0] = 0;
	write_uuid(object, true, bytes, p->execPartUuid[0].str);
	return NV_OK;
}

ANSWER(instance_uuid, NVC637_CTRL_GET_UUID_PARAMS)
{
	write_uuid(object, false, p->uuid, p->uuidStr);
	return NV_OK;
}

ANSWER(compute_uuid, NVC638_CTRL_GET_UUID_PARAMS)
{
	write_uuid(object, true, p->uuid, p->uuidStr);
	return NV_OK;
}

const struct control mig_controls[] = {
	CONTROL(NV2080_CTRL_CMD_GPU_DESCRIBE_PARTITIONS, describe),
	CONTROL(NV2080_CTRL_CMD_GPU_GET_PARTITION_CAPACITY, capacity),
	CONTROL(NV2080_CTRL_CMD_GPU_GET_ACTIVE_PARTITION_IDS, active_ids),
	CONTROL(NV2080_CTRL_CMD_GPU_GET_PARTITIONS, partitions),
	CONTROL(NV2080_CTRL_CMD_GPU_SET_PARTITIONS, set_partitions),
	CONTROL(NV2080_CTRL_CMD_GPU_GET_COMPUTE_PROFILES, compute_profiles),
	CONTROL(NV2080_CTRL_CMD_GPU_GET_COMPUTE_PROFILES, compute_profiles_595),
	CONTROL(NVC637_CTRL_CMD_EXEC_PARTITIONS_GET_PROFILE_CAPACITY, compute_capacity),
	CONTROL(NVC637_CTRL_CMD_EXEC_PARTITIONS_CREATE, create_compute),
	CONTROL(NVC637_CTRL_CMD_EXEC_PARTITIONS_DELETE, delete_compute),
	CONTROL(NVC637_CTRL_CMD_EXEC_PARTITIONS_GET, get_computes),
	CONTROL(NVC637_CTRL_EXEC_PARTITIONS_GET_ACTIVE_IDS, active_computes),
	CONTROL(NVC637_CTRL_CMD_GET_UUID, instance_uuid),
	CONTROL(NVC638_CTRL_CMD_GET_UUID, compute_uuid),
	{}
};
