# SPDX-License-Identifier: MIT
# The CUDA Runtime API, on the Driver API alone. Documentation/runtime.rst explains the keys.
library: cudart
name: libcudart
wraps_driver: true
includes: [forward/guest/cudart/hooks.h]
status: {type: cudaError_t, absent: cudaErrorNotSupported, after: error_note}
per_thread: {cudaStream_t: cudaStreamPerThread}

releases:
  12:
    version: 12090
    file: ../../../nvidia/cudart12.json
    directory: cuda_runtime/include
    also_include: cuda_nvcc/include
    header: cuda_runtime_api.h
    exports: cuda_runtime/lib/libcudart.so.12
    own_types: [struct cudaDeviceProp]
  13:
    version: 13020
    file: ../../../nvidia/cudart13.json
    directory: cu13/include
    header: cuda_runtime_api.h
    exports: cu13/lib/libcudart.so.13

editions:
  cudart12: {releases: [12], symbol_version: libcudart.so.12}
  cudart13: {releases: [13], symbol_version: libcudart.so.13}
  cudart_any:
    releases: [12, 13]
    conflict: CUDA 12 and 13 give it different arguments, so link with the libcudart_static.a in the
      folder cuda-12 or cuda-13

groups:
  # What the compilers' own code calls. crt/host_runtime.h and crt/device_functions.h declare it.
  - untraced: true
    functions:
      __cudaRegisterFatBinary: {returns: void **, params: void *fatCubin, do: image_register}
      __cudaRegisterFatBinaryEnd: {returns: void, params: void **handle, do: (void)handle}
      __cudaUnregisterFatBinary: {returns: void, params: void **handle, do: image_unregister}
      __cudaRegisterFunction:
        returns: void
        params: void **handle, const char *hostFun, char *deviceFun, const char *deviceName,
          int thread_limit, uint3 *tid, uint3 *bid, dim3 *bDim, dim3 *gDim, int *wSize
        do: symbol_register(handle, SYMBOL_KERNEL, hostFun, deviceName)
      __cudaRegisterVar:
        returns: void
        params: void **handle, char *hostVar, char *deviceAddress, const char *deviceName, int ext,
          size_t size, int constant, int global
        do: symbol_register(handle, SYMBOL_VARIABLE, hostVar, deviceName)
      __cudaRegisterManagedVar:
        returns: void
        params: void **handle, void **hostVarPtrAddress, char *deviceAddress,
          const char *deviceName, int ext, size_t size, int constant, int global
        do: symbol_register(handle, SYMBOL_MANAGED, hostVarPtrAddress, deviceName)
      __cudaInitModule:
        returns: char
        params: void **handle
        do: "!error_note(WITH_CONTEXT ?: managed_variables_set(handle))"
      __cudaPushCallConfiguration:
        params: dim3 gridDim, dim3 blockDim, size_t sharedMem, cudaStream_t stream
        do: configuration_push
      __cudaPopCallConfiguration:
        params: dim3 *gridDim, dim3 *blockDim, size_t *sharedMem, void *stream
        do: configuration_pop
      # A stub asks once, whether or not there is a device, so nothing is loaded yet.
      __cudaGetKernel:
        params: cudaKernel_t *kernel, const void *func
        do: GIVE(kernel, (cudaKernel_t)func)

  # These need no driver.
  - untraced: true
    functions:
      cudaGetErrorName: error_name
      cudaGetErrorString: error_description
      cudaCreateChannelDesc: "(struct cudaChannelFormatDesc){ x, y, z, w, f }"
  - functions:
      cudaGetLastError: {do: error_take, reports: true}
      cudaPeekAtLastError: {do: error_peek, reports: true}
      cudaRuntimeGetVersion: GIVE(runtimeVersion, EDITION_VERSION)
      cudaDriverGetVersion: driver_version
      cudaGetDeviceCount: "GIVE(count, 0) ?: WITH_DRIVER ?: GIVE(count, nr_devices)"

  # These need no context, and make none unless that is their job.
  - before: WITH_DRIVER
    functions:
      cudaGetDriverEntryPoint:
        driver_entry_point(symbol, funcPtr, EDITION_VERSION, flags, driverStatus, PER_THREAD)
      cudaGetDriverEntryPointByVersion:
        driver_entry_point(symbol, funcPtr, cudaVersion, flags, driverStatus, PER_THREAD)
      cudaGetDevice: device_get
      cudaSetDevice: device_set
      cudaInitDevice: device_init
      cudaSetValidDevices: device_set_valid
      cudaGetDeviceFlags: device_get_flags
      cudaSetDeviceFlags: device_set_flags
      cudaDeviceReset: device_reset
      cudaThreadExit: device_reset
      # A process sees one slice.
      cudaChooseDevice: "prop ? GIVE(device, 0) : cudaErrorInvalidValue"
      cudaGetDeviceProperties@13: properties_get
      cudaGetDeviceProperties_v2: properties_get_12(prop, device, offsetof(typeof(*prop), reserved))
      # Its callers have CUDA 11's struct, which ends sooner.
      cudaGetDeviceProperties@12:
        params: struct cudaDeviceProp *prop, int device
        do: properties_get_12(prop, device, offsetof(typeof(*prop), hostRegisterSupported))
      cudaDeviceGetAttribute: cuDeviceGetAttribute
      cudaDeviceGetPCIBusId: cuDeviceGetPCIBusId
      cudaDeviceGetByPCIBusId: cuDeviceGetByPCIBusId
      cudaDeviceCanAccessPeer: cuDeviceCanAccessPeer
      cudaDeviceGetP2PAttribute: cuDeviceGetP2PAttribute
      cudaDeviceGetP2PAtomicCapabilities: cuDeviceGetP2PAtomicCapabilities
      cudaDeviceGetHostAtomicCapabilities: cuDeviceGetHostAtomicCapabilities
      cudaDeviceRegisterAsyncNotification: cuDeviceRegisterAsyncNotification
      cudaDeviceUnregisterAsyncNotification: cuDeviceUnregisterAsyncNotification
      cudaDeviceFlushGPUDirectRDMAWrites: cuFlushGPUDirectRDMAWrites
      cudaLogsRegisterCallback: cuLogsRegisterCallback
      cudaLogsUnregisterCallback: cuLogsUnregisterCallback
      cudaLogsCurrent: cuLogsCurrent
      cudaLogsDumpToFile: cuLogsDumpToFile
      cudaLogsDumpToMemory: cuLogsDumpToMemory

      # Execution contexts. The Runtime's handle for one is the driver's CUcontext.
      cudaDeviceGetDevResource: cuDeviceGetDevResource
      cudaDevSmResourceSplit: cuDevSmResourceSplit
      cudaDevSmResourceSplitByCount: cuDevSmResourceSplitByCount
      cudaDevResourceGenerateDesc: cuDevResourceGenerateDesc
      cudaGreenCtxCreate: execution_create
      cudaDeviceGetExecutionCtx: execution_of_device
      cudaExecutionCtxDestroy: IN_EXECUTION(execution_destroy(ctx))
      cudaExecutionCtxGetDevResource:
        IN_EXECUTION(DRIVER(cuCtxGetDevResource, (CUcontext)ctx, (void *)resource, (int)type))
      cudaExecutionCtxGetDevice: IN_EXECUTION(DRIVER(cuCtxGetDevice_v2, device, (CUcontext)ctx))
      cudaExecutionCtxGetId: IN_EXECUTION(execution_id(ctx, ctxId))
      cudaExecutionCtxStreamCreate:
        IN_EXECUTION(execution_stream_create(phStream, ctx, flags, priority))
      cudaExecutionCtxSynchronize: IN_EXECUTION(DRIVER(cuCtxSynchronize_v2, (CUcontext)ctx))
      cudaExecutionCtxRecordEvent: IN_EXECUTION(DRIVER(cuCtxRecordEvent, (CUcontext)ctx, event))
      cudaExecutionCtxWaitEvent: IN_EXECUTION(DRIVER(cuCtxWaitEvent, (CUcontext)ctx, event))

      cudaDeviceGetDefaultMemPool: cuDeviceGetDefaultMemPool
      cudaDeviceGetMemPool: cuDeviceGetMemPool
      cudaDeviceSetMemPool: cuDeviceSetMemPool
      cudaDeviceGetGraphMemAttribute: cuDeviceGetGraphMemAttribute
      cudaDeviceSetGraphMemAttribute: cuDeviceSetGraphMemAttribute
      cudaDeviceGraphMemTrim: cuDeviceGraphMemTrim
      cudaThreadExchangeStreamCaptureMode: cuThreadExchangeStreamCaptureMode
      cudaPointerGetAttributes: pointer_attributes

  - before: WITH_CONTEXT
    functions:
      # Contexts
      cudaDeviceSynchronize: cuCtxSynchronize
      cudaThreadSynchronize: cuCtxSynchronize
      cudaDeviceGetLimit: cuCtxGetLimit
      cudaThreadGetLimit: cuCtxGetLimit
      cudaDeviceSetLimit: cuCtxSetLimit
      cudaThreadSetLimit: cuCtxSetLimit
      cudaDeviceGetCacheConfig: cuCtxGetCacheConfig
      cudaThreadGetCacheConfig: cuCtxGetCacheConfig
      cudaDeviceSetCacheConfig: cuCtxSetCacheConfig
      cudaThreadSetCacheConfig: cuCtxSetCacheConfig
      cudaDeviceGetSharedMemConfig: GIVE(pConfig, cudaSharedMemBankSizeFourByte)
      cudaDeviceSetSharedMemConfig: CHECK_BANK_SIZE(config)
      cudaDeviceGetStreamPriorityRange: cuCtxGetStreamPriorityRange
      cudaCtxResetPersistingL2Cache: cuCtxResetPersistingL2Cache
      cudaDeviceEnablePeerAccess: peer_access(peerDevice, true, flags)
      cudaDeviceDisablePeerAccess: peer_access(peerDevice, false, 0)
      cudaStreamGetDevResource: cuStreamGetDevResource
      # Only a GPU without doubles needed them converted.
      cudaSetDoubleForDevice: cudaSuccess
      cudaSetDoubleForHost: cudaSuccess
      # There is no profiler in a guest, and without one these do nothing.
      cudaProfilerStart: {params: "", do: cudaSuccess}
      cudaProfilerStop: {params: "", do: cudaSuccess}

      # Kernels, variables and libraries
      cudaGetFuncBySymbol: function_by_symbol
      cudaGetKernel: kernel_by_symbol
      cudaGetSymbolAddress: variable_find(devPtr, &(size_t){ 0 }, symbol)
      cudaGetSymbolSize: variable_find(&(void *){ NULL }, size, symbol)
      cudaFuncGetAttributes: function_attributes
      cudaFuncGetName: WITH_FUNCTION(func, cuFuncGetName, name, function)
      cudaFuncGetParamCount: function_param_count
      cudaFuncGetParamInfo:
        WITH_FUNCTION(func, cuFuncGetParamInfo, function, paramIndex, paramOffset, paramSize)
      cudaFuncSetAttribute:
        WITH_FUNCTION(func, cuFuncSetAttribute, function, (CUfunction_attribute)attr, value)
      cudaFuncSetCacheConfig:
        WITH_FUNCTION(func, cuFuncSetCacheConfig, function, (CUfunc_cache)cacheConfig)
      cudaFuncSetSharedMemConfig:
        "function_find(&(CUfunction){ NULL }, func) ?: CHECK_BANK_SIZE(config)"
      cudaKernelSetAttributeForDevice:
        DRIVER(cuKernelSetAttribute, (CUfunction_attribute)attr, value, kernel, device)
      cudaOccupancyMaxActiveBlocksPerMultiprocessor:
        WITH_FUNCTION(func, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, numBlocks,
        function, blockSize, dynamicSMemSize, 0)
      cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags:
        WITH_FUNCTION(func, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, numBlocks,
        function, blockSize, dynamicSMemSize, flags)
      cudaOccupancyAvailableDynamicSMemPerBlock:
        WITH_FUNCTION(func, cuOccupancyAvailableDynamicSMemPerBlock, dynamicSmemSize, function,
        numBlocks, blockSize)
      cudaOccupancyMaxActiveClusters:
        WITH_FUNCTION(func, cuOccupancyMaxActiveClusters, numClusters, function,
        launch_config(&(CUlaunchConfig){}, launchConfig))
      cudaOccupancyMaxPotentialClusterSize:
        WITH_FUNCTION(func, cuOccupancyMaxPotentialClusterSize, clusterSize, function,
        launch_config(&(CUlaunchConfig){}, launchConfig))
      cudaLibraryLoadData: cuLibraryLoadData
      cudaLibraryLoadFromFile: cuLibraryLoadFromFile
      cudaLibraryUnload: cuLibraryUnload
      cudaLibraryGetKernel: cuLibraryGetKernel
      cudaLibraryGetKernelCount: cuLibraryGetKernelCount
      cudaLibraryEnumerateKernels: cuLibraryEnumerateKernels
      cudaLibraryGetGlobal: cuLibraryGetGlobal
      cudaLibraryGetManaged: cuLibraryGetManaged
      cudaLibraryGetUnifiedFunction: cuLibraryGetUnifiedFunction

      # Launches
      cudaLaunchKernel: launch(CONFIGURED, func, args, PER_THREAD, EDITION_VERSION)
      __cudaLaunchKernel:
        params: cudaKernel_t kernel, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
          cudaStream_t stream
        do: launch(CONFIGURED, kernel, args, PER_THREAD, EDITION_VERSION)
      cudaLaunchKernelExC: launch(config, func, args, PER_THREAD, EDITION_VERSION)
      cudaLaunchCooperativeKernel:
        launch(CONFIGURED_WITH(COOPERATIVE, 1), func, args, PER_THREAD, EDITION_VERSION)
      cudaLaunchHostFunc: cuLaunchHostFunc
      cudaStreamAddCallback: cuStreamAddCallback
      # The mode says only how the driver's thread waits.
      cudaLaunchHostFunc_v2: "syncMode > cudaHostTaskSpinWait ? cudaErrorInvalidValue :
        DRIVER(cuLaunchHostFunc, stream, fn, userData)"

      # Memory
      cudaMalloc: memory_allocate
      cudaMallocPitch: memory_allocate_rows
      cudaMalloc3D: memory_allocate_3d
      cudaFree: cuMemFree_v2
      cudaMallocHost: DRIVER(cuMemHostAlloc, ptr, size, 0)
      cudaHostGetFlags: cuMemHostGetFlags
      cudaHostAlloc: cuMemHostAlloc
      cudaFreeHost: cuMemFreeHost
      cudaHostRegister: cuMemHostRegister_v2
      cudaHostUnregister: cuMemHostUnregister
      cudaHostGetDevicePointer: cuMemHostGetDevicePointer_v2
      cudaMemGetInfo: cuMemGetInfo_v2
      cudaMallocManaged: "size ? DRIVER(cuMemAllocManaged, (CUdeviceptr *)devPtr, size, flags) :
        GIVE(devPtr, NULL)"
      cudaMemAdvise@12: cuMemAdvise
      cudaMemAdvise@13: cuMemAdvise_v2
      cudaMemAdvise_v2: cuMemAdvise_v2
      cudaMemPrefetchAsync@12: cuMemPrefetchAsync
      cudaMemPrefetchAsync@13: cuMemPrefetchAsync_v2
      cudaMemPrefetchAsync_v2: cuMemPrefetchAsync_v2
      cudaMemPrefetchBatchAsync: cuMemPrefetchBatchAsync
      cudaMemDiscardBatchAsync: cuMemDiscardBatchAsync
      cudaMemDiscardAndPrefetchBatchAsync: cuMemDiscardAndPrefetchBatchAsync
      cudaMemRangeGetAttribute: cuMemRangeGetAttribute
      cudaMemRangeGetAttributes: cuMemRangeGetAttributes
      cudaStreamAttachMemAsync: cuStreamAttachMemAsync
      cudaMallocAsync: cuMemAllocAsync
      cudaMallocFromPoolAsync: cuMemAllocFromPoolAsync
      cudaFreeAsync: cuMemFreeAsync
      cudaMemPoolCreate: cuMemPoolCreate
      cudaMemPoolDestroy: cuMemPoolDestroy
      cudaMemPoolGetAccess: cuMemPoolGetAccess
      cudaMemPoolSetAccess: cuMemPoolSetAccess
      cudaMemPoolGetAttribute: cuMemPoolGetAttribute
      cudaMemPoolSetAttribute: cuMemPoolSetAttribute
      cudaMemPoolTrimTo: cuMemPoolTrimTo
      cudaMemGetDefaultMemPool: cuMemGetDefaultMemPool
      cudaMemGetMemPool: cuMemGetMemPool
      cudaMemSetMemPool: cuMemSetMemPool
      cudaIpcGetMemHandle: cuIpcGetMemHandle
      cudaIpcOpenMemHandle: cuIpcOpenMemHandle_v2
      cudaIpcCloseMemHandle: cuIpcCloseMemHandle
      cudaIpcGetEventHandle: cuIpcGetEventHandle
      cudaIpcOpenEventHandle: cuIpcOpenEventHandle

      # Copies and memsets
      cudaMemcpy: copy(dst, src, count, kind, BLOCKING(PER_THREAD))
      cudaMemcpyAsync: copy(dst, src, count, kind, QUEUED(stream))
      cudaMemcpy2D: copy_rows(IN_ROWS(dst, dpitch), IN_ROWS(src, spitch), width, height, kind,
        BLOCKING(PER_THREAD))
      cudaMemcpy2DAsync:
        copy_rows(IN_ROWS(dst, dpitch), IN_ROWS(src, spitch), width, height, kind, QUEUED(stream))
      cudaMemcpy3D: copy_3d(p, BLOCKING(PER_THREAD))
      cudaMemcpy3DAsync: copy_3d(p, QUEUED(stream))
      cudaMemcpy3DPeer: copy_3d_peer(p, BLOCKING(PER_THREAD))
      cudaMemcpy3DPeerAsync: copy_3d_peer(p, QUEUED(stream))
      cudaMemcpyPeer: copy_peer(dst, dstDevice, src, srcDevice, count, BLOCKING(PER_THREAD))
      cudaMemcpyPeerAsync: copy_peer(dst, dstDevice, src, srcDevice, count, QUEUED(stream))
      cudaMemcpyBatchAsync@12: copy_batch(dsts, (const void **)srcs, sizes, count, attrs, attrsIdxs,
        numAttrs, failIdx, stream)
      cudaMemcpyBatchAsync@13:
        copy_batch(dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs, NULL, stream)
      cudaMemcpyWithAttributesAsync:
        copy_batch(&dst, &src, &size, 1, attr, &(size_t){ 0 }, 1, NULL, stream)
      cudaMemcpy3DBatchAsync@12: cuMemcpy3DBatchAsync
      cudaMemcpy3DBatchAsync@13: cuMemcpy3DBatchAsync_v2
      cudaMemcpy3DWithAttributesAsync: cuMemcpy3DWithAttributesAsync
      cudaMemcpyToSymbol: copy_to_symbol(symbol, src, count, offset, kind, BLOCKING(PER_THREAD))
      cudaMemcpyToSymbolAsync: copy_to_symbol(symbol, src, count, offset, kind, QUEUED(stream))
      cudaMemcpyFromSymbol: copy_from_symbol(dst, symbol, count, offset, kind, BLOCKING(PER_THREAD))
      cudaMemcpyFromSymbolAsync: copy_from_symbol(dst, symbol, count, offset, kind, QUEUED(stream))
      cudaMemset: fill(devPtr, value, count, BLOCKING(PER_THREAD))
      cudaMemsetAsync: fill(devPtr, value, count, QUEUED(stream))
      cudaMemset2D: fill_2d(devPtr, pitch, value, width, height, BLOCKING(PER_THREAD))
      cudaMemset2DAsync: fill_2d(devPtr, pitch, value, width, height, QUEUED(stream))
      cudaMemset3D: fill_3d(pitchedDevPtr, value, extent, BLOCKING(PER_THREAD))
      cudaMemset3DAsync: fill_3d(pitchedDevPtr, value, extent, QUEUED(stream))

      # Arrays
      cudaMallocArray: array_allocate(array, desc, (struct cudaExtent){ width, height }, flags)
      cudaMalloc3DArray: array_allocate
      cudaMallocMipmappedArray: mipmap_allocate
      cudaFreeArray: "array ? DRIVER(cuArrayDestroy, (CUarray)array) : cudaSuccess"
      cudaFreeMipmappedArray: "mipmappedArray ?
        DRIVER(cuMipmappedArrayDestroy, (CUmipmappedArray)mipmappedArray) : cudaSuccess"
      cudaGetMipmappedArrayLevel: cuMipmappedArrayGetLevel
      cudaArrayGetPlane: cuArrayGetPlane
      cudaArrayGetInfo: array_info
      cudaGetChannelDesc: "desc ? array_info(desc, NULL, NULL, array) : cudaErrorInvalidValue"
      cudaMemcpy2DToArray: copy_rows(IN_ARRAY(dst, wOffset, hOffset), IN_ROWS(src, spitch), width,
        height, kind, BLOCKING(PER_THREAD))
      cudaMemcpy2DToArrayAsync: copy_rows(IN_ARRAY(dst, wOffset, hOffset), IN_ROWS(src, spitch),
        width, height, kind, QUEUED(stream))
      cudaMemcpy2DFromArray: copy_rows(IN_ROWS(dst, dpitch), IN_ARRAY(src, wOffset, hOffset), width,
        height, kind, BLOCKING(PER_THREAD))
      cudaMemcpy2DFromArrayAsync: copy_rows(IN_ROWS(dst, dpitch), IN_ARRAY(src, wOffset, hOffset),
        width, height, kind, QUEUED(stream))
      cudaMemcpy2DArrayToArray: copy_rows(IN_ARRAY(dst, wOffsetDst, hOffsetDst),
        IN_ARRAY(src, wOffsetSrc, hOffsetSrc), width, height, kind, BLOCKING(PER_THREAD))
      cudaMemcpyToArray: copy_run(IN_ARRAY(dst, wOffset, hOffset), IN_ROWS(src, 0), count, kind,
        BLOCKING(PER_THREAD))
      cudaMemcpyToArrayAsync:
        copy_run(IN_ARRAY(dst, wOffset, hOffset), IN_ROWS(src, 0), count, kind, QUEUED(stream))
      cudaMemcpyFromArray: copy_run(IN_ROWS(dst, 0), IN_ARRAY(src, wOffset, hOffset), count, kind,
        BLOCKING(PER_THREAD))
      cudaMemcpyFromArrayAsync:
        copy_run(IN_ROWS(dst, 0), IN_ARRAY(src, wOffset, hOffset), count, kind, QUEUED(stream))
      cudaMemcpyArrayToArray: copy_run(IN_ARRAY(dst, wOffsetDst, hOffsetDst),
        IN_ARRAY(src, wOffsetSrc, hOffsetSrc), count, kind, BLOCKING(PER_THREAD))

      # Textures and surfaces
      cudaDeviceGetTexture1DLinearMaxWidth: linear_texture_limit
      cudaCreateTextureObject: texture_create
      cudaDestroyTextureObject: cuTexObjectDestroy
      cudaGetTextureObjectResourceDesc: texture_resource(pResDesc, texObject, false)
      cudaGetTextureObjectTextureDesc: texture_sampling
      cudaGetTextureObjectResourceViewDesc: texture_view
      cudaCreateSurfaceObject: surface_create
      cudaDestroySurfaceObject: cuSurfObjectDestroy
      cudaGetSurfaceObjectResourceDesc: texture_resource(pResDesc, surfObject, true)

      # Streams and events
      cudaStreamCreate: DRIVER(cuStreamCreate, pStream, 0)
      cudaStreamGetDevice:
        "DRIVER(cuStreamGetCtx, hStream, &(CUcontext){ NULL }) ?: device_get(device)"
      cudaEventCreate: DRIVER(cuEventCreate, event, 0)
      cudaStreamCreateWithFlags: cuStreamCreate
      cudaStreamCreateWithPriority: cuStreamCreateWithPriority
      cudaStreamDestroy: cuStreamDestroy_v2
      cudaStreamQuery: cuStreamQuery
      cudaStreamSynchronize: cuStreamSynchronize
      cudaStreamWaitEvent: cuStreamWaitEvent
      cudaStreamGetFlags: cuStreamGetFlags
      cudaStreamGetPriority: cuStreamGetPriority
      cudaStreamGetId: cuStreamGetId
      cudaStreamGetAttribute: cuStreamGetAttribute
      cudaStreamSetAttribute: cuStreamSetAttribute
      cudaStreamCopyAttributes: cuStreamCopyAttributes
      cudaEventCreateWithFlags: cuEventCreate
      cudaEventDestroy: cuEventDestroy_v2
      cudaEventRecord: cuEventRecord
      cudaEventRecordWithFlags: cuEventRecordWithFlags
      cudaEventQuery: cuEventQuery
      cudaEventSynchronize: cuEventSynchronize
      cudaEventElapsedTime: &elapsed
        "ms ? DRIVER(cuEventElapsedTime, ms, start, end) : cudaErrorInvalidValue"
      cudaEventElapsedTime_v2: *elapsed

      # Capture
      cudaStreamGetCaptureInfo@12:
        params: cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id
        do: DRIVER(cuStreamGetCaptureInfo_v2, stream, (void *)status, (void *)id, NULL, NULL, NULL)
      cudaStreamGetCaptureInfo@13: cuStreamGetCaptureInfo_v3
      cudaStreamGetCaptureInfo_v2: cuStreamGetCaptureInfo_v2
      cudaStreamGetCaptureInfo_v3: cuStreamGetCaptureInfo_v3
      cudaStreamBeginCapture: cuStreamBeginCapture_v2
      cudaStreamBeginCaptureToGraph: cuStreamBeginCaptureToGraph
      cudaStreamEndCapture: cuStreamEndCapture
      cudaStreamIsCapturing: cuStreamIsCapturing
      cudaStreamUpdateCaptureDependencies@12: cuStreamUpdateCaptureDependencies
      cudaStreamUpdateCaptureDependencies@13: cuStreamUpdateCaptureDependencies_v2
      cudaStreamUpdateCaptureDependencies_v2: cuStreamUpdateCaptureDependencies_v2

      # Graphs
      cudaGraphCreate: cuGraphCreate
      cudaGraphDestroy: cuGraphDestroy
      cudaGraphClone: cuGraphClone
      cudaGraphDebugDotPrint: cuGraphDebugDotPrint
      cudaGraphConditionalHandleCreate: DRIVER(cuGraphConditionalHandleCreate, (void *)pHandle_out,
        graph, context_current(), defaultLaunchValue, flags)
      cudaGraphConditionalHandleCreate_v2: "DRIVER(cuGraphConditionalHandleCreate,
        (void *)pHandle_out, graph, (CUcontext)ctx ?: context_current(), defaultLaunchValue, flags)"
      cudaGraphInstantiate: cuGraphInstantiateWithFlags
      cudaGraphInstantiateWithFlags: cuGraphInstantiateWithFlags
      cudaGraphInstantiateWithParams: DRIVER_AS(PER_THREAD, cuGraphInstantiateWithParams,
        pGraphExec, graph, (void *)instantiateParams)
      cudaGraphUpload: cuGraphUpload
      cudaGraphLaunch: cuGraphLaunch
      cudaGraphExecDestroy: cuGraphExecDestroy
      cudaGraphExecGetFlags: cuGraphExecGetFlags
      cudaGraphGetId: cuGraphGetId
      cudaGraphExecGetId: cuGraphExecGetId
      cudaGraphExecUpdate: cuGraphExecUpdate_v2
      cudaGraphGetNodes: cuGraphGetNodes
      cudaGraphGetRootNodes: cuGraphGetRootNodes
      cudaGraphAddDependencies@12: cuGraphAddDependencies
      cudaGraphAddDependencies@13: cuGraphAddDependencies_v2
      cudaGraphAddDependencies_v2: cuGraphAddDependencies_v2
      cudaGraphRemoveDependencies@12: cuGraphRemoveDependencies
      cudaGraphRemoveDependencies@13: cuGraphRemoveDependencies_v2
      cudaGraphRemoveDependencies_v2: cuGraphRemoveDependencies_v2
      cudaGraphGetEdges@12: cuGraphGetEdges
      cudaGraphGetEdges@13: cuGraphGetEdges_v2
      cudaGraphGetEdges_v2: cuGraphGetEdges_v2
      cudaGraphNodeGetDependencies@12: cuGraphNodeGetDependencies
      cudaGraphNodeGetDependencies@13: cuGraphNodeGetDependencies_v2
      cudaGraphNodeGetDependencies_v2: cuGraphNodeGetDependencies_v2
      cudaGraphNodeGetDependentNodes@12: cuGraphNodeGetDependentNodes
      cudaGraphNodeGetDependentNodes@13: cuGraphNodeGetDependentNodes_v2
      cudaGraphNodeGetDependentNodes_v2: cuGraphNodeGetDependentNodes_v2
      cudaUserObjectCreate: cuUserObjectCreate
      cudaUserObjectRetain: cuUserObjectRetain
      cudaUserObjectRelease: cuUserObjectRelease
      cudaGraphRetainUserObject: cuGraphRetainUserObject
      cudaGraphReleaseUserObject: cuGraphReleaseUserObject

      # Their nodes
      cudaGraphDestroyNode: cuGraphDestroyNode
      cudaGraphNodeGetType: cuGraphNodeGetType
      cudaGraphNodeFindInClone: cuGraphNodeFindInClone
      cudaGraphNodeGetEnabled: cuGraphNodeGetEnabled
      cudaGraphNodeSetEnabled: cuGraphNodeSetEnabled
      cudaGraphAddEmptyNode: cuGraphAddEmptyNode
      cudaGraphAddChildGraphNode: cuGraphAddChildGraphNode
      cudaGraphChildGraphNodeGetGraph: cuGraphChildGraphNodeGetGraph
      cudaGraphExecChildGraphNodeSetParams: cuGraphExecChildGraphNodeSetParams
      cudaGraphAddHostNode: cuGraphAddHostNode
      cudaGraphHostNodeGetParams: cuGraphHostNodeGetParams
      cudaGraphHostNodeSetParams: cuGraphHostNodeSetParams
      cudaGraphExecHostNodeSetParams: cuGraphExecHostNodeSetParams
      cudaGraphAddEventRecordNode: cuGraphAddEventRecordNode
      cudaGraphEventRecordNodeGetEvent: cuGraphEventRecordNodeGetEvent
      cudaGraphEventRecordNodeSetEvent: cuGraphEventRecordNodeSetEvent
      cudaGraphExecEventRecordNodeSetEvent: cuGraphExecEventRecordNodeSetEvent
      cudaGraphAddEventWaitNode: cuGraphAddEventWaitNode
      cudaGraphEventWaitNodeGetEvent: cuGraphEventWaitNodeGetEvent
      cudaGraphEventWaitNodeSetEvent: cuGraphEventWaitNodeSetEvent
      cudaGraphExecEventWaitNodeSetEvent: cuGraphExecEventWaitNodeSetEvent
      cudaGraphKernelNodeGetAttribute: cuGraphKernelNodeGetAttribute
      cudaGraphKernelNodeSetAttribute: cuGraphKernelNodeSetAttribute
      cudaGraphKernelNodeCopyAttributes: cuGraphKernelNodeCopyAttributes
      cudaGraphMemsetNodeGetParams: cuGraphMemsetNodeGetParams
      cudaGraphMemsetNodeSetParams: cuGraphMemsetNodeSetParams
      cudaGraphNodeGetContainingGraph: cuGraphNodeGetContainingGraph
      cudaGraphNodeGetLocalId: cuGraphNodeGetLocalId
      cudaGraphNodeGetToolsId: cuGraphNodeGetToolsId
      cudaGraphAddMemAllocNode: cuGraphAddMemAllocNode
      cudaGraphMemAllocNodeGetParams: cuGraphMemAllocNodeGetParams
      cudaGraphAddMemFreeNode: cuGraphAddMemFreeNode
      cudaGraphMemFreeNodeGetParams: cuGraphMemFreeNodeGetParams
      cudaGraphAddNode@12: node_any(ADDED, NULL, nodeParams)
      cudaGraphAddNode@13: node_any(ADDED, dependencyData, nodeParams)
      cudaGraphAddNode_v2: node_any(ADDED, dependencyData, nodeParams)
      cudaGraphNodeSetParams: node_any(IN_GRAPH, NULL, nodeParams)
      cudaGraphExecNodeSetParams:
        node_any((struct node_place){ .in_exec = true, graphExec, node }, NULL, nodeParams)
      cudaGraphNodeGetParams: node_read_any
      cudaGraphKernelNodeGetParams: node_read_kernel
      cudaGraphKernelNodeSetParams: node_kernel(IN_GRAPH, pNodeParams)
      cudaGraphMemcpyNodeGetParams: node_read_copy
      cudaGraphMemcpyNodeSetParams: node_copy(IN_GRAPH, pNodeParams)
      cudaGraphMemcpyNodeSetParams1D: node_copy_1d(IN_GRAPH, dst, src, count, kind)
      cudaGraphMemcpyNodeSetParamsToSymbol:
        node_copy_to_symbol(IN_GRAPH, symbol, src, count, offset, kind)
      cudaGraphMemcpyNodeSetParamsFromSymbol:
        node_copy_from_symbol(IN_GRAPH, dst, symbol, count, offset, kind)
      cudaGraphAddKernelNode: node_kernel(ADDED, pNodeParams)
      cudaGraphExecKernelNodeSetParams: node_kernel(IN_EXEC, pNodeParams)
      cudaGraphAddMemsetNode: DRIVER(cuGraphAddMemsetNode, pGraphNode, graph, pDependencies,
        numDependencies, (const void *)pMemsetParams, context_current())
      cudaGraphExecMemsetNodeSetParams: DRIVER(cuGraphExecMemsetNodeSetParams, hGraphExec, node,
        (const void *)pNodeParams, context_current())
      cudaGraphAddMemcpyNode: node_copy(ADDED, pCopyParams)
      cudaGraphAddMemcpyNode1D: node_copy_1d(ADDED, dst, src, count, kind)
      cudaGraphAddMemcpyNodeToSymbol: node_copy_to_symbol(ADDED, symbol, src, count, offset, kind)
      cudaGraphAddMemcpyNodeFromSymbol:
        node_copy_from_symbol(ADDED, dst, symbol, count, offset, kind)
      cudaGraphExecMemcpyNodeSetParams: node_copy(IN_EXEC, pNodeParams)
      cudaGraphExecMemcpyNodeSetParams1D: node_copy_1d(IN_EXEC, dst, src, count, kind)
      cudaGraphExecMemcpyNodeSetParamsToSymbol:
        node_copy_to_symbol(IN_EXEC, symbol, src, count, offset, kind)
      cudaGraphExecMemcpyNodeSetParamsFromSymbol:
        node_copy_from_symbol(IN_EXEC, dst, symbol, count, offset, kind)

# Why each of the other functions is absent. The first pattern that matches a whole name counts.
absent:
  NVIDIA's private tables are never imitated: cudaGetExportTable
  no header of NVIDIA's declares it: __cuda.*
  a guest has no graphics driver: cuda(GL|EGL|VDPAU|Graphics).*|.*(EGLSync|External|NvSci).*
  MIG instances cannot wait for each other inside a kernel: .*MultiDevice
  it serves only arrays that are sparse or mapped later, which a guest cannot create:
    .*ArrayGet.*
  memory is not shared between processes: cudaMemPool(Export|Import).*

page:
  file: supported-runtime.rst
  title: Supported Runtime functions
  head: |
    {works} functions of the CUDA Runtime API work and {absent} do not. A name here stands for all
    its forms, in CUDA 12 and 13.

    {share}

    Every symbol of NVIDIA's libraries exists. One that does not work returns
    ``cudaErrorNotSupported``, and the first time says why on standard error. See :doc:`runtime`.
  # A function is in the first area whose pattern its name matches.
  areas:
    The compilers' own calls: ^__
    Graphs: Graph|Captur|UserObject
    Kernels, variables and launches: Func|Kernel|Launch|Occupancy|Library|GetSymbol
    Copies and memsets: Memcpy|Memset
    Arrays, textures and surfaces: Array|Texture|Surface|ChannelDesc
    Execution contexts: ExecutionCtx|GreenCtx|Resource
    Devices: Device(?!Pointer)|Thread
    Memory: Mem|Pointer|Malloc|Free|Host
    Streams and events: Stream|Event
    Other: ""
