/* SPDX-License-Identifier: MIT */
/* The part of NVML that migd uses. A test holds it against NVIDIA's nvml.h. */
#ifndef MIG_NVML_API_H
#define MIG_NVML_API_H

#define NVML_ERRORS(X) \
	X(NVML_SUCCESS, 0, "Success") \
	X(NVML_ERROR_UNINITIALIZED, 1, "Uninitialized") \
	X(NVML_ERROR_INVALID_ARGUMENT, 2, "Invalid Argument") \
	X(NVML_ERROR_NOT_SUPPORTED, 3, "Not Supported") \
	X(NVML_ERROR_NO_PERMISSION, 4, "Insufficient Permissions") \
	X(NVML_ERROR_NOT_FOUND, 6, "Not Found") \
	X(NVML_ERROR_INSUFFICIENT_SIZE, 7, "Insufficient Size") \
	X(NVML_ERROR_DRIVER_NOT_LOADED, 9, "Driver Not Loaded") \
	X(NVML_ERROR_TIMEOUT, 10, "Timeout") \
	X(NVML_ERROR_GPU_IS_LOST, 15, "GPU is lost") \
	X(NVML_ERROR_RESET_REQUIRED, 16, "GPU requires reset") \
	X(NVML_ERROR_IN_USE, 19, "In use by another client") \
	X(NVML_ERROR_INSUFFICIENT_RESOURCES, 23, "Insufficient Resources") \
	X(NVML_ERROR_ARGUMENT_VERSION_MISMATCH, 25, "Argument version mismatch") \
	X(NVML_ERROR_UNKNOWN, 999, "Unknown Error")

#define NVML_ENUMERATOR(name, value, text)	name = (value),
typedef enum { NVML_ERRORS(NVML_ENUMERATOR) } nvmlReturn_t;

#define NVML_INIT_FLAG_NO_ATTACH			2
#define NVML_DEVICE_MIG_DISABLE				0
#define NVML_DEVICE_MIG_ENABLE				1
#define NVML_DEVICE_NAME_V2_BUFFER_SIZE			96
#define NVML_DEVICE_UUID_V2_BUFFER_SIZE			96
#define NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED	0

#define nvmlEventTypeDoubleBitEccError			2LL
#define nvmlEventTypeXidCriticalError			8LL

typedef struct nvmlDevice_st *nvmlDevice_t;
typedef struct nvmlGpuInstance_st *nvmlGpuInstance_t;
typedef struct nvmlComputeInstance_st *nvmlComputeInstance_t;
typedef struct nvmlEventSet_st *nvmlEventSet_t;

typedef struct {
	char busIdLegacy[16];
	unsigned int domain;
	unsigned int bus;
	unsigned int device;
	unsigned int pciDeviceId;
	unsigned int pciSubSystemId;
	char busId[32];
} nvmlPciInfo_t;

typedef struct {
	nvmlDevice_t device;
	unsigned long long eventType;
	unsigned long long eventData;
	unsigned int gpuInstanceId;
	unsigned int computeInstanceId;
} nvmlEventData_t;

typedef struct {
	unsigned int version;
	unsigned int id;
	unsigned int isP2pSupported;
	unsigned int sliceCount;
	unsigned int instanceCount;
	unsigned int multiprocessorCount;
	unsigned int copyEngineCount;
	unsigned int decoderCount;
	unsigned int encoderCount;
	unsigned int jpegCount;
	unsigned int ofaCount;
	unsigned long long memorySizeMB;
	char name[NVML_DEVICE_NAME_V2_BUFFER_SIZE];
} nvmlGpuInstanceProfileInfo_v2_t;

#define nvmlGpuInstanceProfileInfo_v2 \
	((unsigned int)sizeof(nvmlGpuInstanceProfileInfo_v2_t) | 2U << 24)

typedef struct {
	unsigned int start;
	unsigned int size;
} nvmlGpuInstancePlacement_t;

typedef struct {
	nvmlDevice_t device;
	unsigned int id;
	unsigned int profileId;
	nvmlGpuInstancePlacement_t placement;
} nvmlGpuInstanceInfo_t;

typedef struct {
	unsigned int id;
	unsigned int sliceCount;
	unsigned int instanceCount;
	unsigned int multiprocessorCount;
	unsigned int sharedCopyEngineCount;
	unsigned int sharedDecoderCount;
	unsigned int sharedEncoderCount;
	unsigned int sharedJpegCount;
	unsigned int sharedOfaCount;
} nvmlComputeInstanceProfileInfo_t;

/* X(symbol, (parameters)). Each returns nvmlReturn_t. */
#define NVML_FUNCTIONS(X) \
	X(nvmlInitWithFlags, (unsigned int flags)) \
	X(nvmlDeviceGetCount_v2, (unsigned int *count)) \
	X(nvmlDeviceGetHandleByIndex_v2, (unsigned int index, nvmlDevice_t *device)) \
	X(nvmlDeviceGetHandleByPciBusId_v2, (const char *pci, nvmlDevice_t *device)) \
	X(nvmlDeviceGetPciInfo_v3, (nvmlDevice_t device, nvmlPciInfo_t *pci)) \
	X(nvmlDeviceGetUUID, (nvmlDevice_t device, char *uuid, unsigned int length)) \
	X(nvmlDeviceGetName, (nvmlDevice_t device, char *name, unsigned int length)) \
	X(nvmlDeviceGetMinorNumber, (nvmlDevice_t device, unsigned int *minor)) \
	X(nvmlDeviceGetMigMode, (nvmlDevice_t device, unsigned int *now, unsigned int *pending)) \
	X(nvmlDeviceSetMigMode, (nvmlDevice_t device, unsigned int mode, nvmlReturn_t *status)) \
	X(nvmlDeviceGetGpuInstanceProfileInfoV, (nvmlDevice_t device, unsigned int index, \
	  nvmlGpuInstanceProfileInfo_v2_t *info)) \
	X(nvmlDeviceGetGpuInstancePossiblePlacements_v2, (nvmlDevice_t device, unsigned int id, \
	  nvmlGpuInstancePlacement_t *placements, unsigned int *count)) \
	X(nvmlDeviceCreateGpuInstanceWithPlacement, (nvmlDevice_t device, unsigned int id, \
	  const nvmlGpuInstancePlacement_t *placement, nvmlGpuInstance_t *instance)) \
	X(nvmlDeviceGetGpuInstances, (nvmlDevice_t device, unsigned int id, \
	  nvmlGpuInstance_t *instances, unsigned int *count)) \
	X(nvmlGpuInstanceGetInfo, (nvmlGpuInstance_t instance, nvmlGpuInstanceInfo_t *info)) \
	X(nvmlGpuInstanceDestroy, (nvmlGpuInstance_t instance)) \
	X(nvmlGpuInstanceGetComputeInstanceProfileInfo, (nvmlGpuInstance_t instance, \
	  unsigned int index, unsigned int engines, nvmlComputeInstanceProfileInfo_t *info)) \
	X(nvmlGpuInstanceCreateComputeInstance, (nvmlGpuInstance_t instance, unsigned int id, \
	  nvmlComputeInstance_t *compute)) \
	X(nvmlGpuInstanceGetComputeInstances, (nvmlGpuInstance_t instance, unsigned int id, \
	  nvmlComputeInstance_t *computes, unsigned int *count)) \
	X(nvmlComputeInstanceDestroy, (nvmlComputeInstance_t compute)) \
	X(nvmlDeviceGetMaxMigDeviceCount, (nvmlDevice_t device, unsigned int *count)) \
	X(nvmlDeviceGetMigDeviceHandleByIndex, (nvmlDevice_t device, unsigned int index, \
	  nvmlDevice_t *mig)) \
	X(nvmlDeviceGetGpuInstanceId, (nvmlDevice_t mig, unsigned int *id)) \
	X(nvmlDeviceGetComputeInstanceId, (nvmlDevice_t mig, unsigned int *id)) \
	X(nvmlEventSetCreate, (nvmlEventSet_t *set)) \
	X(nvmlDeviceRegisterEvents, (nvmlDevice_t device, unsigned long long types, \
	  nvmlEventSet_t set)) \
	X(nvmlEventSetWait_v2, (nvmlEventSet_t set, nvmlEventData_t *data, unsigned int ms)) \
	X(nvmlShutdown, (void))

#define NVML_PROTOTYPE(symbol, parameters)	nvmlReturn_t symbol parameters;
NVML_FUNCTIONS(NVML_PROTOTYPE)
const char *nvmlErrorString(nvmlReturn_t result);

#endif
