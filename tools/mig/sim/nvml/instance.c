// SPDX-License-Identifier: MIT
/* The simulated NVML: profiles, GPU instances, compute instances and MIG devices. */
#include <stdio.h>

#include "call.h"
#include "lib/util.h"

/* How many profiles driver 550 knows, and how many a driver for Blackwell does. */
#define PROFILE_INDEXES		10
#define LATER_PROFILE_INDEXES	17

static nvmlReturn_t enter_mig(struct call *call, enum sim_call which, nvmlDevice_t device)
{
	nvmlReturn_t ret = enter(call, which, device, GPU);

	return ret ?: call->gpu.mig_now ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

static void describe_profile(const struct sim_gpu *gpu, const struct sim_profile *profile,
			     nvmlGpuInstanceProfileInfo_v2_t *info)
{
	char name[32];

	*info = (nvmlGpuInstanceProfileInfo_v2_t){
		.version = info->version,
		.id = profile->id,
		.sliceCount = profile->slices,
		.instanceCount = profile->max_instances,
		.multiprocessorCount = profile->sms,
		.copyEngineCount = profile->copy_engines,
		.decoderCount = profile->engines[0],
		.jpegCount = profile->engines[1],
		.ofaCount = profile->engines[2],
		.memorySizeMB = profile->memory_mib,
	};
	sim_profile_name(gpu, profile, name);
	snprintf(info->name, sizeof(info->name), "MIG %s", name);
}

nvmlReturn_t nvmlDeviceGetGpuInstanceProfileInfoV(nvmlDevice_t device, unsigned int index,
						  nvmlGpuInstanceProfileInfo_v2_t *info)
{
	struct call call;
	nvmlReturn_t ret = enter_mig(&call, CALL_nvmlDeviceGetGpuInstanceProfileInfoV, device);

	if (ret)
		return leave(&call, ret);
	if (index >= (sim_model(call.gpu.model)->major < 10 ? PROFILE_INDEXES :
							      LATER_PROFILE_INDEXES))
		return leave(&call, NVML_ERROR_INVALID_ARGUMENT);
	if (info->version != nvmlGpuInstanceProfileInfo_v2)
		return leave(&call, NVML_ERROR_INVALID_ARGUMENT);
	for_each_profile(profile, call.gpu.model) {
		if (sim_profile_index(profile) == index) {
			describe_profile(&call.gpu, profile, info);
			return leave(&call, NVML_SUCCESS);
		}
	}
	return leave(&call, NVML_ERROR_NOT_SUPPORTED);
}

nvmlReturn_t nvmlDeviceGetGpuInstancePossiblePlacements_v2(nvmlDevice_t device, unsigned int id,
							   nvmlGpuInstancePlacement_t *placements,
							   unsigned int *count)
{
	struct call call;
	nvmlReturn_t ret;
	const struct sim_profile *profile;

	ret = enter_mig(&call, CALL_nvmlDeviceGetGpuInstancePossiblePlacements_v2, device);
	profile = sim_profile_by_id(call.gpu.model, id);
	if (ret || !profile)
		return leave(&call, ret ?: NVML_ERROR_INVALID_ARGUMENT);
	*count = 0;
	for (unsigned int start = 0; start < 32; start++) {
		if (!(profile->starts & BIT(start)))
			continue;
		if (placements)
			placements[*count] = (nvmlGpuInstancePlacement_t){ start, profile->size };
		++*count;
	}
	return leave(&call, ret);
}

nvmlReturn_t nvmlDeviceCreateGpuInstanceWithPlacement(nvmlDevice_t device, unsigned int id,
						      const nvmlGpuInstancePlacement_t *placement,
						      nvmlGpuInstance_t *instance)
{
	struct call call;
	nvmlReturn_t ret = enter(&call, CALL_nvmlDeviceCreateGpuInstanceWithPlacement, device, GPU);

	ret = ret ?: sim_create(&call.gpu, id, placement, &call.id);
	if (!ret)
		*instance = make_handle(GPU_INSTANCE, call.gpu.index, call.id);
	return leave(&call, ret);
}

nvmlReturn_t nvmlDeviceGetGpuInstances(nvmlDevice_t device, unsigned int id,
				       nvmlGpuInstance_t *instances, unsigned int *count)
{
	struct call call;
	nvmlReturn_t ret = enter_mig(&call, CALL_nvmlDeviceGetGpuInstances, device);

	if (ret || !sim_profile_by_id(call.gpu.model, id))
		return leave(&call, ret ?: NVML_ERROR_INVALID_ARGUMENT);
	*count = 0;
	for (unsigned int i = 0; i < SIM_MAX_INSTANCES; i++)
		if (call.gpu.instances[i].exists && call.gpu.instances[i].profile_id == id)
			instances[(*count)++] = make_handle(GPU_INSTANCE, call.gpu.index, i);
	return leave(&call, ret);
}

static const struct sim_profile *profile_of(const struct call *call)
{
	return sim_profile_by_id(call->gpu.model, call->instance->profile_id);
}

nvmlReturn_t nvmlGpuInstanceGetInfo(nvmlGpuInstance_t instance, nvmlGpuInstanceInfo_t *info)
{
	struct call call;
	nvmlReturn_t ret = enter(&call, CALL_nvmlGpuInstanceGetInfo, instance, GPU_INSTANCE);

	if (!info)
		return leave(&call, NVML_ERROR_INVALID_ARGUMENT);
	if (!ret)
		*info = (nvmlGpuInstanceInfo_t){
			.device = make_handle(GPU, call.gpu.index, 0),
			.id = call.id,
			.profileId = call.instance->profile_id,
			.placement = { call.instance->start, profile_of(&call)->size },
		};
	return leave(&call, ret);
}

nvmlReturn_t nvmlGpuInstanceDestroy(nvmlGpuInstance_t instance)
{
	struct call call;
	nvmlReturn_t ret = enter(&call, CALL_nvmlGpuInstanceDestroy, instance, GPU_INSTANCE);

	return leave(&call, ret ?: sim_destroy(&call.gpu, call.id));
}

/* The last index is the second form of one slice, for a GPU instance with spare SMs. */
static nvmlReturn_t compute_profile(const struct call *call, unsigned int index,
				    nvmlComputeInstanceProfileInfo_t *info)
{
	static const unsigned int slices[] = { 1, 2, 3, 4, 7, 8, 6, 1 };
	unsigned int base_sms = sim_next_profile(call->gpu.model, NULL)->sms;
	const struct sim_profile *profile = profile_of(call);
	bool second_form = index == ARRAY_SIZE(slices) - 1;

	if (index >= ARRAY_SIZE(slices))
		return NVML_ERROR_INVALID_ARGUMENT;
	if (slices[index] > profile->slices || slices[index] == 6 ||
	    (second_form && (profile->slices > 1 || profile->sms == base_sms)))
		return NVML_ERROR_NOT_SUPPORTED;
	*info = (nvmlComputeInstanceProfileInfo_t){
		.id = index,
		.sliceCount = slices[index],
		.instanceCount = profile->slices / slices[index],
		.multiprocessorCount = index && slices[index] == profile->slices ?
				       profile->sms : slices[index] * base_sms,
	};
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpuInstanceGetComputeInstanceProfileInfo(nvmlGpuInstance_t instance,
							  unsigned int index, unsigned int engines,
							  nvmlComputeInstanceProfileInfo_t *info)
{
	struct call call;
	nvmlReturn_t ret;

	if (engines != NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED)
		return NVML_ERROR_INVALID_ARGUMENT;
	ret = enter(&call, CALL_nvmlGpuInstanceGetComputeInstanceProfileInfo, instance,
		    GPU_INSTANCE);
	ret = ret ?: compute_profile(&call, index, info);
	if (!ret)
		remembered(&call)->profiles |= BIT(index);
	return leave(&call, ret);
}

nvmlReturn_t nvmlGpuInstanceCreateComputeInstance(nvmlGpuInstance_t instance, unsigned int id,
						  nvmlComputeInstance_t *compute)
{
	nvmlComputeInstanceProfileInfo_t info;
	struct call call;
	nvmlReturn_t ret;

	ret = enter(&call, CALL_nvmlGpuInstanceCreateComputeInstance, instance, GPU_INSTANCE);
	if (!ret && compute_profile(&call, id, &info))
		ret = NVML_ERROR_NOT_SUPPORTED;
	ret = ret ?: sim_create_compute(&call.gpu, call.id, id, info.multiprocessorCount);
	if (!ret)
		*compute = make_handle(COMPUTE_INSTANCE, call.gpu.index, call.id);
	return leave(&call, ret);
}

nvmlReturn_t nvmlGpuInstanceGetComputeInstances(nvmlGpuInstance_t instance, unsigned int id,
						nvmlComputeInstance_t *computes,
						unsigned int *count)
{
	nvmlComputeInstanceProfileInfo_t info;
	struct call call;
	nvmlReturn_t ret;

	ret = enter(&call, CALL_nvmlGpuInstanceGetComputeInstances, instance, GPU_INSTANCE) ?:
	      compute_profile(&call, id, &info);
	if (!ret && !(remembered(&call)->profiles & BIT(id)))
		ret = NVML_ERROR_NOT_SUPPORTED;
	*count = !ret && call.instance->has_compute && call.instance->compute_profile_id == id;
	if (*count)
		*computes = make_handle(COMPUTE_INSTANCE, call.gpu.index, call.id);
	return leave(&call, ret);
}

nvmlReturn_t nvmlComputeInstanceDestroy(nvmlComputeInstance_t compute)
{
	struct call call;
	nvmlReturn_t ret = enter(&call, CALL_nvmlComputeInstanceDestroy, compute, COMPUTE_INSTANCE);

	ret = ret ?: sim_destroy_compute(&call.gpu, call.id);
	if (!ret)
		remembered(&call)->uuid[0] = '\0';
	return leave(&call, ret);
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned int *count)
{
	struct call call;
	nvmlReturn_t ret = enter(&call, CALL_nvmlDeviceGetMaxMigDeviceCount, device, GPU);

	if (!ret)
		*count = sim_next_profile(call.gpu.model, NULL)->max_instances;
	return leave(&call, ret);
}

/* The devices take the first indexes, which shift when one comes or goes. */
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned int index,
						 nvmlDevice_t *mig)
{
	struct call call;
	nvmlReturn_t ret = enter_mig(&call, CALL_nvmlDeviceGetMigDeviceHandleByIndex, device);

	if (ret)
		return leave(&call, ret);
	for (unsigned int id = 0; id < SIM_MAX_INSTANCES; id++) {
		if (call.gpu.instances[id].has_compute && !index--) {
			*mig = make_handle(MIG_DEVICE, call.gpu.index, id);
			return leave(&call, NVML_SUCCESS);
		}
	}
	return leave(&call, NVML_ERROR_NOT_FOUND);
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t mig, unsigned int *id)
{
	struct call call;
	nvmlReturn_t ret = enter(&call, CALL_nvmlDeviceGetGpuInstanceId, mig, MIG_DEVICE);

	*id = call.id;
	return leave(&call, ret);
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t mig, unsigned int *id)
{
	struct call call;

	*id = 0;
	return leave(&call, enter(&call, CALL_nvmlDeviceGetComputeInstanceId, mig, MIG_DEVICE));
}
