/* SPDX-License-Identifier: MIT */
/*
 * The part of the CUDA Driver API that mig-mdev forwards and simulates, by the
 * names of its symbols. A test holds these against NVIDIA's cuda.h.
 */
#ifndef MIG_CUDA_API_H
#define MIG_CUDA_API_H

#include "cuda_types.h"

#define CUDA_API_VERSION 12090

/*
 * X(symbol, since, (parameters)). Each returns CUresult. cuGetProcAddress takes
 * the name without its _vN and gives the newest symbol whose @since is not above
 * the version asked for.
 */
#define CUDA_FUNCTIONS(X) \
	X(cuInit, 2000, (unsigned int flags)) \
	X(cuDriverGetVersion, 2020, (int *driver_version)) \
	X(cuGetErrorName, 6000, (CUresult error, const char **str)) \
	X(cuGetErrorString, 6000, (CUresult error, const char **str)) \
	X(cuGetProcAddress_v2, 12000, (const char *symbol, void **function, int cuda_version, \
	  uint64_t flags, CUdriverProcAddressQueryResult *symbol_status)) \
	X(cuGetExportTable, 3000, (const void **export_table, const CUuuid *export_table_id)) \
	X(cuDeviceGet, 2000, (CUdevice *device, int ordinal)) \
	X(cuDeviceGetCount, 2000, (int *count)) \
	X(cuDeviceGetName, 2000, (char *name, int len, CUdevice device)) \
	X(cuDeviceGetUuid, 9020, (CUuuid *uuid, CUdevice device)) \
	X(cuDeviceGetUuid_v2, 11040, (CUuuid *uuid, CUdevice device)) \
	X(cuDeviceTotalMem_v2, 3020, (size_t *bytes, CUdevice device)) \
	X(cuDeviceGetAttribute, 2000, (int *value, CUdevice_attribute attribute, \
	  CUdevice device)) \
	X(cuDeviceComputeCapability, 2000, (int *major, int *minor, CUdevice device)) \
	X(cuDeviceGetPCIBusId, 4010, (char *pci_bus_id, int len, CUdevice device)) \
	X(cuDeviceGetByPCIBusId, 4010, (CUdevice *device, const char *pci_bus_id)) \
	X(cuDeviceCanAccessPeer, 4000, (int *can_access_peer, CUdevice device, \
	  CUdevice peer_dev)) \
	X(cuDevicePrimaryCtxRetain, 7000, (CUcontext *ctx, CUdevice device)) \
	X(cuDevicePrimaryCtxRelease_v2, 11000, (CUdevice device)) \
	X(cuDevicePrimaryCtxReset_v2, 11000, (CUdevice device)) \
	X(cuDevicePrimaryCtxSetFlags_v2, 11000, (CUdevice device, unsigned int flags)) \
	X(cuDevicePrimaryCtxGetState, 7000, (CUdevice device, unsigned int *flags, int *active)) \
	X(cuCtxCreate_v2, 3020, (CUcontext *ctx, unsigned int flags, CUdevice device)) \
	X(cuCtxCreate_v3, 11040, (CUcontext *ctx, CUexecAffinityParam *params_array, \
	  int nr_params, unsigned int flags, CUdevice device)) \
	X(cuCtxCreate_v4, 12050, (CUcontext *ctx, CUctxCreateParams *ctx_create_params, \
	  unsigned int flags, CUdevice device)) \
	X(cuCtxDestroy_v2, 4000, (CUcontext ctx)) \
	X(cuCtxDetach, 2000, (CUcontext ctx)) \
	X(cuCtxPushCurrent_v2, 4000, (CUcontext ctx)) \
	X(cuCtxPopCurrent_v2, 4000, (CUcontext *ctx)) \
	X(cuCtxSetCurrent, 4000, (CUcontext ctx)) \
	X(cuCtxGetCurrent, 4000, (CUcontext *ctx)) \
	X(cuCtxGetDevice, 2000, (CUdevice *device)) \
	X(cuCtxGetFlags, 7000, (unsigned int *flags)) \
	X(cuCtxGetId, 12000, (CUcontext ctx, unsigned long long *ctx_id)) \
	X(cuCtxGetApiVersion, 3020, (CUcontext ctx, unsigned int *version)) \
	X(cuCtxSynchronize, 2000, (void)) \
	X(cuCtxGetLimit, 3010, (size_t *pvalue, CUlimit limit)) \
	X(cuCtxSetLimit, 3010, (CUlimit limit, size_t value)) \
	X(cuCtxGetCacheConfig, 3020, (CUfunc_cache *pconfig)) \
	X(cuCtxSetCacheConfig, 3020, (CUfunc_cache config)) \
	X(cuCtxGetStreamPriorityRange, 5050, (int *least_priority, int *greatest_priority)) \
	X(cuModuleLoad, 2000, (CUmodule *module, const char *path)) \
	X(cuModuleLoadData, 2000, (CUmodule *module, const void *image)) \
	X(cuModuleLoadDataEx, 2010, (CUmodule *module, const void *image, \
	  unsigned int nr_options, CUjit_option *options, void **option_values)) \
	X(cuModuleLoadFatBinary, 2000, (CUmodule *module, const void *fat_cubin)) \
	X(cuModuleUnload, 2000, (CUmodule module)) \
	X(cuModuleGetFunction, 2000, (CUfunction *function, CUmodule module, const char *name)) \
	X(cuModuleGetGlobal_v2, 3020, (CUdeviceptr *address, size_t *bytes, CUmodule module, \
	  const char *name)) \
	X(cuModuleGetLoadingMode, 11070, (CUmoduleLoadingMode *mode)) \
	X(cuLibraryLoadData, 12000, (CUlibrary *library, const void *code, \
	  CUjit_option *jit_options, void **jit_options_values, unsigned int nr_jit_options, \
	  CUlibraryOption *library_options, void **library_option_values, \
	  unsigned int nr_library_options)) \
	X(cuLibraryLoadFromFile, 12000, (CUlibrary *library, const char *file_name, \
	  CUjit_option *jit_options, void **jit_options_values, unsigned int nr_jit_options, \
	  CUlibraryOption *library_options, void **library_option_values, \
	  unsigned int nr_library_options)) \
	X(cuLibraryUnload, 12000, (CUlibrary library)) \
	X(cuLibraryGetKernel, 12000, (CUkernel *kernel, CUlibrary library, const char *name)) \
	X(cuLibraryGetModule, 12000, (CUmodule *mod, CUlibrary library)) \
	X(cuLibraryGetGlobal, 12000, (CUdeviceptr *address, size_t *bytes, CUlibrary library, \
	  const char *name)) \
	X(cuKernelGetFunction, 12000, (CUfunction *func, CUkernel kernel)) \
	X(cuKernelGetAttribute, 12000, (int *value, CUfunction_attribute attribute, \
	  CUkernel kernel, CUdevice device)) \
	X(cuKernelSetAttribute, 12000, (CUfunction_attribute attribute, int val, CUkernel kernel, \
	  CUdevice device)) \
	X(cuKernelGetName, 12030, (const char **name, CUkernel function)) \
	X(cuKernelGetParamInfo, 12040, (CUkernel kernel, size_t param_index, \
	  size_t *param_offset, size_t *param_size)) \
	X(cuLinkCreate_v2, 6050, (unsigned int nr_options, CUjit_option *options, \
	  void **option_values, CUlinkState *state_out)) \
	X(cuLinkAddData_v2, 6050, (CUlinkState state, CUjitInputType type, void *data, \
	  size_t size, const char *name, unsigned int nr_options, CUjit_option *options, \
	  void **option_values)) \
	X(cuLinkAddFile_v2, 6050, (CUlinkState state, CUjitInputType type, const char *path, \
	  unsigned int nr_options, CUjit_option *options, void **option_values)) \
	X(cuLinkComplete, 5050, (CUlinkState state, void **cubin_out, size_t *size_out)) \
	X(cuLinkDestroy, 5050, (CUlinkState state)) \
	X(cuFuncGetAttribute, 2020, (int *value, CUfunction_attribute attribute, \
	  CUfunction function)) \
	X(cuFuncSetAttribute, 9000, (CUfunction function, CUfunction_attribute attribute, \
	  int value)) \
	X(cuFuncSetCacheConfig, 3000, (CUfunction function, CUfunc_cache config)) \
	X(cuFuncGetModule, 11000, (CUmodule *module, CUfunction function)) \
	X(cuFuncGetName, 12030, (const char **name, CUfunction function)) \
	X(cuFuncGetParamInfo, 12040, (CUfunction function, size_t param_index, \
	  size_t *param_offset, size_t *param_size)) \
	X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, (int *nr_blocks, \
	  CUfunction function, int block_size, size_t dynamic_smem_size)) \
	X(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 7000, (int *nr_blocks, \
	  CUfunction function, int block_size, size_t dynamic_smem_size, unsigned int flags)) \
	X(cuOccupancyMaxPotentialBlockSize, 6050, (int *min_grid_size, int *block_size, \
	  CUfunction function, CUoccupancyB2DSize block_size_to_dynamic_smem_size, \
	  size_t dynamic_smem_size, int block_size_limit)) \
	X(cuOccupancyMaxPotentialBlockSizeWithFlags, 7000, (int *min_grid_size, int *block_size, \
	  CUfunction function, CUoccupancyB2DSize block_size_to_dynamic_smem_size, \
	  size_t dynamic_smem_size, int block_size_limit, unsigned int flags)) \
	X(cuLaunchKernel, 4000, (CUfunction function, unsigned int grid_x, unsigned int grid_y, \
	  unsigned int grid_z, unsigned int block_x, unsigned int block_y, unsigned int block_z, \
	  unsigned int shared_mem_bytes, CUstream stream, void **kernel_params, void **extra)) \
	X(cuLaunchKernelEx, 11060, (const CUlaunchConfig *config, CUfunction function, \
	  void **kernel_params, void **extra)) \
	X(cuLaunchHostFunc, 10000, (CUstream stream, CUhostFn fn, void *user_data)) \
	X(cuMemGetInfo_v2, 3020, (size_t *free, size_t *total)) \
	X(cuMemAlloc_v2, 3020, (CUdeviceptr *address, size_t size)) \
	X(cuMemAllocPitch_v2, 3020, (CUdeviceptr *address, size_t *pitch, size_t width_in_bytes, \
	  size_t height, unsigned int element_size_bytes)) \
	X(cuMemFree_v2, 3020, (CUdeviceptr address)) \
	X(cuMemGetAddressRange_v2, 3020, (CUdeviceptr *pbase, size_t *psize, \
	  CUdeviceptr address)) \
	X(cuMemAllocHost_v2, 3020, (void **pointer, size_t size)) \
	X(cuMemHostAlloc, 2020, (void **pointer, size_t size, unsigned int flags)) \
	X(cuMemFreeHost, 2000, (void *pointer)) \
	X(cuMemHostRegister_v2, 6050, (void *pointer, size_t size, unsigned int flags)) \
	X(cuMemHostUnregister, 4000, (void *pointer)) \
	X(cuMemHostGetDevicePointer_v2, 3020, (CUdeviceptr *address, void *pointer, \
	  unsigned int flags)) \
	X(cuMemHostGetFlags, 2030, (unsigned int *flags, void *pointer)) \
	X(cuPointerGetAttribute, 4000, (void *data, CUpointer_attribute attribute, \
	  CUdeviceptr ptr)) \
	X(cuPointerGetAttributes, 7000, (unsigned int nr_attributes, \
	  CUpointer_attribute *attributes, void **data, CUdeviceptr ptr)) \
	X(cuMemcpy, 4000, (CUdeviceptr dst, CUdeviceptr src, size_t size)) \
	X(cuMemcpyAsync, 4000, (CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream)) \
	X(cuMemcpyHtoD_v2, 3020, (CUdeviceptr dst, const void *src, size_t size)) \
	X(cuMemcpyHtoDAsync_v2, 3020, (CUdeviceptr dst, const void *src, size_t size, \
	  CUstream stream)) \
	X(cuMemcpyDtoH_v2, 3020, (void *dst, CUdeviceptr src, size_t size)) \
	X(cuMemcpyDtoHAsync_v2, 3020, (void *dst, CUdeviceptr src, size_t size, CUstream stream)) \
	X(cuMemcpyDtoD_v2, 3020, (CUdeviceptr dst, CUdeviceptr src, size_t size)) \
	X(cuMemcpyDtoDAsync_v2, 3020, (CUdeviceptr dst, CUdeviceptr src, size_t size, \
	  CUstream stream)) \
	X(cuMemcpy2D_v2, 3020, (const CUDA_MEMCPY2D *copy)) \
	X(cuMemcpy2DUnaligned_v2, 3020, (const CUDA_MEMCPY2D *copy)) \
	X(cuMemcpy2DAsync_v2, 3020, (const CUDA_MEMCPY2D *copy, CUstream stream)) \
	X(cuMemcpy3D_v2, 3020, (const CUDA_MEMCPY3D *copy)) \
	X(cuMemcpy3DAsync_v2, 3020, (const CUDA_MEMCPY3D *copy, CUstream stream)) \
	X(cuMemsetD8_v2, 3020, (CUdeviceptr dst, unsigned char value, size_t count)) \
	X(cuMemsetD16_v2, 3020, (CUdeviceptr dst, unsigned short value, size_t count)) \
	X(cuMemsetD32_v2, 3020, (CUdeviceptr dst, unsigned int value, size_t count)) \
	X(cuMemsetD8Async, 3020, (CUdeviceptr dst, unsigned char value, size_t count, \
	  CUstream stream)) \
	X(cuMemsetD16Async, 3020, (CUdeviceptr dst, unsigned short value, size_t count, \
	  CUstream stream)) \
	X(cuMemsetD32Async, 3020, (CUdeviceptr dst, unsigned int value, size_t count, \
	  CUstream stream)) \
	X(cuMemsetD2D8_v2, 3020, (CUdeviceptr dst, size_t dst_pitch, unsigned char value, \
	  size_t width, size_t height)) \
	X(cuMemsetD2D16_v2, 3020, (CUdeviceptr dst, size_t dst_pitch, unsigned short value, \
	  size_t width, size_t height)) \
	X(cuMemsetD2D32_v2, 3020, (CUdeviceptr dst, size_t dst_pitch, unsigned int value, \
	  size_t width, size_t height)) \
	X(cuMemsetD2D8Async, 3020, (CUdeviceptr dst, size_t dst_pitch, unsigned char value, \
	  size_t width, size_t height, CUstream stream)) \
	X(cuMemsetD2D16Async, 3020, (CUdeviceptr dst, size_t dst_pitch, unsigned short value, \
	  size_t width, size_t height, CUstream stream)) \
	X(cuMemsetD2D32Async, 3020, (CUdeviceptr dst, size_t dst_pitch, unsigned int value, \
	  size_t width, size_t height, CUstream stream)) \
	X(cuStreamCreate, 2000, (CUstream *stream, unsigned int flags)) \
	X(cuStreamCreateWithPriority, 5050, (CUstream *stream, unsigned int flags, int priority)) \
	X(cuStreamDestroy_v2, 4000, (CUstream stream)) \
	X(cuStreamQuery, 2000, (CUstream stream)) \
	X(cuStreamSynchronize, 2000, (CUstream stream)) \
	X(cuStreamWaitEvent, 3020, (CUstream stream, CUevent event, unsigned int flags)) \
	X(cuStreamAddCallback, 5000, (CUstream stream, CUstreamCallback callback, \
	  void *user_data, unsigned int flags)) \
	X(cuStreamGetFlags, 5050, (CUstream stream, unsigned int *flags)) \
	X(cuStreamGetPriority, 5050, (CUstream stream, int *priority)) \
	X(cuStreamGetCtx, 9020, (CUstream stream, CUcontext *ctx)) \
	X(cuStreamGetCtx_v2, 12050, (CUstream stream, CUcontext *ctx, CUgreenCtx *green_ctx)) \
	X(cuStreamBeginCapture_v2, 10010, (CUstream stream, CUstreamCaptureMode mode)) \
	X(cuStreamEndCapture, 10000, (CUstream stream, CUgraph *graph)) \
	X(cuStreamIsCapturing, 10000, (CUstream stream, CUstreamCaptureStatus *capture_status)) \
	X(cuEventCreate, 2000, (CUevent *event, unsigned int flags)) \
	X(cuEventDestroy_v2, 4000, (CUevent event)) \
	X(cuEventRecord, 2000, (CUevent event, CUstream stream)) \
	X(cuEventRecordWithFlags, 11010, (CUevent event, CUstream stream, unsigned int flags)) \
	X(cuEventQuery, 2000, (CUevent event)) \
	X(cuEventSynchronize, 2000, (CUevent event)) \
	X(cuEventElapsedTime, 2000, (float *milliseconds, CUevent start, CUevent end)) \
	X(cuEventElapsedTime_v2, 12080, (float *milliseconds, CUevent start, CUevent end)) \
	X(cuGraphCreate, 10000, (CUgraph *graph, unsigned int flags)) \
	X(cuGraphDestroy, 10000, (CUgraph graph)) \
	X(cuGraphAddKernelNode, 10000, (CUgraphNode *node, CUgraph graph, \
	  const CUgraphNode *deps, size_t nr_deps, const CUDA_KERNEL_NODE_PARAMS_v1 *params)) \
	X(cuGraphAddKernelNode_v2, 12000, (CUgraphNode *node, CUgraph graph, \
	  const CUgraphNode *deps, size_t nr_deps, const CUDA_KERNEL_NODE_PARAMS *params)) \
	X(cuGraphAddMemcpyNode, 10000, (CUgraphNode *node, CUgraph graph, \
	  const CUgraphNode *deps, size_t nr_deps, const CUDA_MEMCPY3D *copy_params, \
	  CUcontext ctx)) \
	X(cuGraphAddMemsetNode, 10000, (CUgraphNode *node, CUgraph graph, \
	  const CUgraphNode *deps, size_t nr_deps, const CUDA_MEMSET_NODE_PARAMS *memset_params, \
	  CUcontext ctx)) \
	X(cuGraphAddEmptyNode, 10000, (CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, \
	  size_t nr_deps)) \
	X(cuGraphAddDependencies, 10000, (CUgraph graph, const CUgraphNode *from, \
	  const CUgraphNode *to, size_t nr_deps)) \
	X(cuGraphAddDependencies_v2, 12030, (CUgraph graph, const CUgraphNode *from, \
	  const CUgraphNode *to, const CUgraphEdgeData *edges, size_t nr_deps)) \
	X(cuGraphGetNodes, 10000, (CUgraph graph, CUgraphNode *nodes, size_t *nr_nodes)) \
	X(cuGraphInstantiate_v2, 11000, (CUgraphExec *exec, CUgraph graph, \
	  CUgraphNode *error_node, char *log_buffer, size_t buffer_size)) \
	X(cuGraphInstantiateWithFlags, 11040, (CUgraphExec *exec, CUgraph graph, \
	  unsigned long long flags)) \
	X(cuGraphExecKernelNodeSetParams, 10010, (CUgraphExec exec, CUgraphNode node, \
	  const CUDA_KERNEL_NODE_PARAMS_v1 *params)) \
	X(cuGraphExecKernelNodeSetParams_v2, 12000, (CUgraphExec exec, CUgraphNode node, \
	  const CUDA_KERNEL_NODE_PARAMS *params)) \
	X(cuGraphExecMemcpyNodeSetParams, 10020, (CUgraphExec exec, CUgraphNode node, \
	  const CUDA_MEMCPY3D *copy_params, CUcontext ctx)) \
	X(cuGraphUpload, 11010, (CUgraphExec exec, CUstream stream)) \
	X(cuGraphLaunch, 10000, (CUgraphExec exec, CUstream stream)) \
	X(cuGraphExecDestroy, 10000, (CUgraphExec exec))

#pragma GCC visibility push(default)
#define CUDA_PROTOTYPE(symbol, since, parameters) CUresult symbol parameters;
CUDA_FUNCTIONS(CUDA_PROTOTYPE)
#pragma GCC visibility pop

#endif
