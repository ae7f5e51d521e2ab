# SPDX-License-Identifier: MIT
# The CUDA Driver API, and the channel's own calls. Documentation/specification.rst explains the
# keys. What crosses a channel is an ABI: cuda.lock holds it, and it can only be added to.
library: cuda
number: 0
soname: libcuda.so.1
facts:
  file: ../../nvidia/cuda.json
  directory: cu13/include
  header: cuda.h
  all_versions: __CUDA_API_VERSION_INTERNAL
  versions: cuda*Typedefs.h
includes:
  wire: [forward/wire/payload.h]
  guest: [forward/guest/cuda/hooks.h]
  worker: [forward/worker/cuda/hooks.h]

objects:
  context: {type: CUcontext, invalid: CUDA_ERROR_INVALID_CONTEXT, contextless: true,
            guest: context_ops, worker: context_ops, saved: context_transfer}
  stream: {type: CUstream, ends_with_owner: true, guest: participant_ops, worker: stream_ops,
           saved: queue_transfer}
  event: {type: CUevent, ends_with_owner: true, ordered: true, guest: participant_ops,
          worker: event_ops, saved: event_transfer}
  module: {type: CUmodule, ends_with_owner: true, saved: code_transfer}
  function: {type: CUfunction, guest: code_ops, worker: code_ops, saved: calls}
  library: {type: CUlibrary, contextless: true, guest: library_ops, worker: compiler_ops,
            saved: code_transfer}
  kernel: {type: CUkernel, contextless: true, guest: code_ops, worker: code_ops, saved: calls}
  linker: {type: CUlinkState, guest: linker_ops, worker: compiler_ops, saved: calls}
  graph: {type: CUgraph, invalid: CUDA_ERROR_INVALID_VALUE, worker: graph_ops, saved: calls}
  node: {type: CUgraphNode, invalid: CUDA_ERROR_INVALID_VALUE, ends_with_owner: true,
         guest: node_ops, saved: calls}
  exec: {type: CUgraphExec, invalid: CUDA_ERROR_INVALID_VALUE, ordered: true, worker: work_ops,
         saved: calls}
  # The program has no handle for the rest.
  allocation: {ends_with_owner: true, guest: memory_ops, worker: allocation_ops, saved: calls}
  variable: {guest: memory_ops, saved: calls}
  host_memory: {guest: memory_ops, saved: in_guest}
  capture: {guest: capture_ops, worker: work_ops, saved: calls}
  callback: {guest: callback_ops, saved: in_guest}
  mark: {ends_with_owner: true, worker: mark_ops, saved: transient}
  slab: {guest: slab_ops, worker: slab_ops, saved: calls}
  reservation: {contextless: true, worker: reservation_ops, saved: calls}
  mapping: {contextless: true, guest: memory_ops, worker: mapping_ops, saved: calls}
  pooled: {contextless: true, guest: memory_ops, worker: allocation_ops, saved: calls}
  graph_memory: {contextless: true, guest: memory_ops, saved: calls}
  # The program has handles for these again. The first's is a number.
  physical: {contextless: true, guest: physical_ops, worker: physical_ops, saved: physical_transfer}
  pool: {type: CUmemoryPool, invalid: CUDA_ERROR_INVALID_VALUE, contextless: true,
         worker: pool_ops, saved: pool_transfer}
  array: {type: CUarray, ends_with_owner: true, guest: array_ops, worker: array_ops,
          saved: array_transfer}
  mipmap: {type: CUmipmappedArray, ends_with_owner: true, guest: array_ops, worker: array_ops,
           saved: array_transfer}
  # The addresses by which copies name an array, and a texture or surface object.
  array_bytes: {saved: calls}
  texture: {ends_with_owner: true, worker: texture_ops, saved: calls}
  # Only the guest has these.
  user_object: {guest: user_object_ops, saved: in_guest}
  # Another process's allocation.
  imported: {ends_with_owner: true, guest: memory_ops, worker: imported_ops, saved: calls}
  # The program has handles for the first four of these.
  texref: {type: CUtexref, ends_with_owner: true, saved: calls}
  surfref: {type: CUsurfref, ends_with_owner: true, saved: calls}
  green: {type: CUgreenCtx, invalid: CUDA_ERROR_INVALID_CONTEXT, guest: green_ops, saved: calls}
  partition: {type: CUdevResourceDesc, invalid: CUDA_ERROR_INVALID_VALUE, contextless: true,
              saved: calls}
  device_resource: {contextless: true, worker: device_resource_ops, saved: calls}
  condition: {worker: condition_ops, saved: calls}
  wrapped_copy: {guest: wrapped_copy_ops, saved: in_guest}

types:
  # With WINDOW an address is an offset into the channel. With INLINE the bytes follow in the
  # payload, or come back as the reply's data. With SLAB it is a pointer into a slab, and with ARRAY
  # one of those that array_layout gives.
  enum proto_space:
    {PROTO_DEVICE: 0, PROTO_WINDOW: 1, PROTO_INLINE: 2, PROTO_SLAB: 3, PROTO_ARRAY: 4}
  # BLOCKING is as the calls without Async in their names. FINISHED is QUEUED, after which the
  # stream is synchronised.
  enum proto_order: {PROTO_BLOCKING: 0, PROTO_QUEUED: 1, PROTO_FINISHED: 2}
  # `rows` is the distance from one layer of a 3D copy to the next.
  struct proto_place: uint64_t space, uint64_t address, uint64_t pitch, uint64_t rows
  struct proto_extent: uint64_t width, uint64_t height, uint64_t depth
  struct proto_copy: struct proto_place dst, struct proto_place src, struct proto_extent extent
  # `width` counts elements.
  struct proto_fill: struct proto_place dst, uint64_t width, uint64_t height,
    uint32_t element_size, uint32_t value
  struct proto_launch: uint32_t grid[3], uint32_t block[3], uint32_t shared_size,
    uint32_t nr_attributes
  struct proto_update: uint64_t result, uint64_t node, uint64_t from_node
  struct proto_param: uint32_t offset, uint32_t size
  # Extents that lie side by side.
  struct proto_run: uint32_t first, uint32_t count
  # The compiler's options. A log buffer's value is 0 or 1, never a pointer. In a reply they are
  # as the driver left them, and the information log and the error log follow.
  struct proto_jit: uint32_t count, uint32_t log_size[2], uint32_t reserved, uint32_t options[40],
    uint64_t values[40]
  # A stream's write of the word at a place, or its wait for that word. A barrier has no place.
  struct proto_memory_op: struct proto_place place, uint64_t value, uint32_t operation,
    uint32_t flags
  # What a texture or a surface shows, besides its array. The `width` of linear memory is in bytes.
  struct proto_resource: uint32_t type, uint32_t flags, uint32_t format, uint32_t channels,
    uint64_t address, uint64_t width, uint64_t height, uint64_t pitch
  struct proto_texture: uint64_t array, struct proto_resource resource, CUDA_TEXTURE_DESC sampling,
    CUDA_RESOURCE_VIEW_DESC view
  # A node of any type. `object` is the id of its function, event or graph. `value` is the cookie of
  # its host function, the size that it allocates or the address that it frees. A kernel's
  # parameters, or memory operations, follow it. In a reply a copy follows as a CUDA_MEMCPY3D,
  # `object` is an allocation's address, and `value` is 1 if `object` is a CUkernel. A conditional
  # node has its handle in `value`, and its type and size in the grid. In a reply its graphs follow.
  struct proto_node: uint64_t type, uint64_t object, uint64_t value, struct proto_launch shape,
    struct proto_copy copy, struct proto_fill fill
  # A CUdevResource. The rest of it stays in the worker, under `id`.
  struct proto_device_resource: uint64_t id, uint64_t type, uint32_t values[4]

structs:
  CUlaunchAttribute: {value: {plain_if: launch_attribute_is_plain(id)}}
  CUDA_ARRAY3D_DESCRIPTOR:
    Flags: {plain_if: "!(Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))"}
  CUmemLocation: {"": plain}
  # Memory in another location would be the worker's own.
  CUmemAccessDesc: {location: &on_device {plain_if: location_is_plain(location)}}
  CUmemAllocationProp:
    location: *on_device
    requestedHandleTypes: {plain_if: handle_types_are_plain(requestedHandleTypes)}
    win32HandleMetaData: zero
  CUmemPoolProps:
    allocType: {plain_if: allocType != CU_MEM_ALLOCATION_TYPE_MANAGED}
    location: *on_device
    handleTypes: {plain_if: handle_types_are_plain(handleTypes)}
    win32SecurityAttributes: zero
    reserved: zero

functions:
  # The channel
  upload: {number: 1, mode: [async, contextless], worker: serve_upload,
           params: "uint64_t slot, const void *bytes, size_t size", args: {bytes: {rest: size}}}
  fetch: {number: 2, mode: contextless, params: size_t offset, reply: bytes, worker: serve_fetch}
  read_output: {number: 3, mode: contextless, params: int fd, reply: text, worker: serve_output}
  features: {number: 4, mode: contextless, params: "", reply: "uint16_t[]", worker: serve_features}
  fetch_to_window: {number: 5, mode: contextless, worker: serve_fetch_to_window,
                    params: "size_t offset, size_t window_offset, size_t size"}
  count_objects: {number: 6, mode: contextless, params: "uint32_t *count, uint16_t kind",
                  args: {count: out}, worker: serve_count_objects}

  # Starting
  cuInit: {guest: session_start, any_time: true}
  cuDriverGetVersion: {guest: session_version, any_time: true, args: {driverVersion: out}}
  cuGetErrorName: {guest: "result_get_name(error, pStr)", any_time: true, untraced: true}
  cuGetErrorString: {guest: "result_get_description(error, pStr)", any_time: true, untraced: true}
  # Programs ask for hundreds of functions as they start, so these two are not traced.
  cuGetProcAddress:
    {any_time: true, untraced: true, guest_only: true,
     guest: "find_symbol(symbols, symbol, pfn, cudaVersion, flags, NULL) ?:
       *pfn ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND"}
  cuGetProcAddress_v2:
    {any_time: true, untraced: true, also: cuGetProcAddress_v2_ptsz,
     guest: "find_symbol(symbols, symbol, pfn, cudaVersion, flags, symbolStatus)"}
  cuGetExportTable:
    {any_time: true, absent: NVIDIA's private tables are never imitated,
     guest: "refuse_table(ppExportTable, pExportTableId, __builtin_return_address(0))"}
  cuLogsRegisterCallback: {guest: logs_register, any_time: true}
  cuLogsUnregisterCallback: {guest: logs_unregister, any_time: true}
  cuLogsCurrent: {guest: logs_current, any_time: true}
  cuLogsDumpToMemory: {guest: logs_to_memory, any_time: true}
  cuLogsDumpToFile: {guest: logs_to_file, any_time: true}

  # Devices
  cuDeviceGet: {number: 10, mode: contextless, args: {device: out}}
  cuDeviceGetCount: {number: 11, mode: contextless, args: {count: out}}
  cuDeviceTotalMem_v2: {number: 12, mode: contextless, args: {bytes: out}, guest: device_memory}
  cuDeviceGetAttribute: {number: 13, mode: contextless, args: {pi: out}, guest: device_attribute,
                         worker: shown_attribute}
  cuDeviceComputeCapability: {number: 14, mode: contextless, args: {major: out, minor: out}}
  cuDeviceGetByPCIBusId: {number: 15, mode: contextless, args: {dev: out, pciBusId: text},
                          guest: device_by_bus_id, worker: device_by_bus_id}
  cuDeviceCanAccessPeer: {number: 16, mode: contextless, args: {canAccessPeer: out}}
  cuDeviceGetProperties: {number: 20, mode: contextless, args: {prop: out}}
  device_name: {number: 17, mode: contextless, params: CUdevice device, reply: text,
                worker: device_name}
  device_bus_id: {number: 18, mode: contextless, params: CUdevice device, reply: text,
                  worker: device_bus_id}
  # Whatever the guest asks for, it never gets the whole GPU's.
  device_uuid: {number: 19, mode: contextless, args: {uuid: out},
                params: "CUuuid *uuid, CUdevice device, bool of_instance",
                host: "cuDeviceGetUuid_v2(uuid, device)"}
  cuDeviceGetName: {guest: device_name}
  cuDeviceGetPCIBusId: {guest: device_bus_id}
  cuDeviceGetUuid: {guest: "device_uuid(uuid, dev, false)"}
  cuDeviceGetUuid_v2: {guest: "device_uuid(uuid, dev, true)"}
  cuDeviceTotalMem: {args: {bytes: out}, guest: device_memory_in_32_bits}
  cuDeviceGetP2PAttribute:
    guest: peer_attribute(OWN_CALLS, value, attrib, srcDevice, dstDevice)
  cuDeviceGetP2PAtomicCapabilities:
    guest: peer_atomics(OWN_CALLS, capabilities, operations, count, srcDevice, dstDevice)
  cuDeviceGetHostAtomicCapabilities:
    guest: host_atomics(OWN_CALLS, capabilities, operations, count, dev)
  cuDeviceGetExecAffinitySupport: {number: 400, mode: contextless, args: {pi: out}}

  # Contexts
  cuDevicePrimaryCtxRetain: {number: 30, mode: contextless, args: {pctx: new},
                             guest: primary_retain, worker: primary_retain, alters: true}
  primary_release: {number: 31, mode: contextless, params: "bool *destroyed, CUdevice device",
                    args: {destroyed: out}, worker: primary_release}
  cuDevicePrimaryCtxRelease_v2: {guest: primary_release, also: cuDevicePrimaryCtxRelease,
                                 alters: true}
  cuDevicePrimaryCtxReset_v2: {number: 32, mode: contextless, guest: primary_reset,
                               worker: primary_reset, also: cuDevicePrimaryCtxReset, alters: true}
  cuDevicePrimaryCtxSetFlags_v2: {number: 33, mode: contextless, guest: primary_set_flags,
                                  worker: primary_set_flags, also: cuDevicePrimaryCtxSetFlags,
                                  alters: true}
  cuDevicePrimaryCtxGetState: {number: 34, mode: contextless, args: {flags: out, active: out},
                               worker: primary_state, remembered: true}
  cuCtxCreate_v2: {number: 35, mode: contextless, args: {pctx: new}, guest: context_create,
                   worker: context_create}
  cuCtxCreate_v3:
    args: {pctx: new}
    guest: "numParams ? CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY : context_create(pctx, flags, dev)"
  cuCtxCreate_v4:
    args: {pctx: new}
    guest: "ctxCreateParams && ctxCreateParams->cigParams ? CUDA_ERROR_NOT_SUPPORTED :
      ctxCreateParams && ctxCreateParams->numExecAffinityParams ?
      CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY : context_create(pctx, flags, dev)"
  cuCtxDestroy_v2: {number: 36, mode: contextless, guest: context_destroy, worker: context_destroy,
                    also: cuCtxDestroy, alters: true}
  cuCtxAttach: {args: {pctx: out}, guest: context_attach}
  cuCtxDetach: {guest: context_detach, alters: true}
  cuCtxEnablePeerAccess:
    guest: peer_enable(OWN_CALLS, peerContext, Flags)
  cuCtxDisablePeerAccess:
    guest: peer_disable(OWN_CALLS, peerContext)
  context_sms: {number: 401, params: "unsigned int *count, CUexecAffinityType type",
                args: {count: out}, worker: context_sms}
  cuCtxGetExecAffinity: {guest: context_affinity}
  cuCtxPushCurrent_v2: {guest: context_push, also: cuCtxPushCurrent}
  cuCtxPopCurrent_v2: {args: {pctx: out}, guest: context_pop, also: cuCtxPopCurrent}
  cuCtxSetCurrent: {guest: context_set}
  cuCtxGetCurrent: {args: {pctx: out}, guest: "GIVE(pctx, context_shown())"}
  cuCtxGetDevice: {number: 37, args: {device: out}, remembered: true}
  cuCtxGetDevice_v2:
    args: {device: out}
    guest: context_run_in(ctx, request_remembered, &(struct request){ CALL(cuCtxGetDevice, device) })
  cuCtxGetFlags: {number: 38, args: {flags: out}, after: restore_waiting_flags}
  cuCtxSetFlags: {number: 47, guest: context_set_flags, worker: context_set_flags, alters: true}
  cuCtxGetId: {number: 39, args: {ctxId: out}, after: "LASTING(ctx, ctxId)",
               guest: "REMEMBERED(cuCtxGetId, context_behind(ctx) ?: current_context, ctxId)"}
  cuCtxGetApiVersion:
    number: 40
    args: {version: out}
    guest: "FORWARD(cuCtxGetApiVersion, context_behind(ctx) ?: current_context, version)"
  cuCtxSynchronize: {number: 41, mode: [blocks, observes, drains], unsafe: true}
  cuCtxSynchronize_v2:
    unsafe: true
    guest: context_run_in(ctx, request_run, &(struct request){ CALL(cuCtxSynchronize) })
  cuCtxGetLimit: {number: 42, args: {pvalue: out}}
  cuCtxSetLimit: {number: 43, mode: blocks, unsafe: true}
  cuCtxGetCacheConfig: {number: 44, args: {pconfig: out}}
  cuCtxSetCacheConfig: {number: 45, unsafe: true, alters: true}
  cuCtxGetSharedMemConfig: {number: 48, args: {pConfig: out}}
  cuCtxSetSharedMemConfig: {number: 49}
  cuCtxResetPersistingL2Cache: {number: 50, mode: blocks}
  # There is no profiler in a guest, and without one these only want a context.
  cuProfilerStart: {params: "", guest: &in_context "REMEMBERED(cuCtxGetDevice, &(CUdevice){ 0 })"}
  cuProfilerStop: {params: "", guest: *in_context}
  cuCtxGetStreamPriorityRange:
    number: 46
    remembered: true
    args: {leastPriority: [out, optional], greatestPriority: [out, optional]}

  # Green contexts, and the resources that they are made of
  resource_get:
    number: 402
    mode: contextless
    params: uint64_t *id, uint32_t *values, CUdevice device, CUcontext context, CUgreenCtx green,
      CUdevResourceType type
    args: {id: out, values: {out: 4}, context: optional, green: optional}
    worker: resource_get
  cuDeviceGetDevResource: {guest: "resource_get(resource, device, NULL, type)"}
  cuCtxGetDevResource: {guest: context_resource}
  cuGreenCtxGetDevResource: {guest: "IN_GREEN(hCtx, context_resource((void *)hCtx, resource, type))"}
  cuStreamGetDevResource: {guest: stream_resource}
  # With `groups` it is cuDevSmResourceSplit.
  resource_split:
    number: 403
    mode: contextless
    params: unsigned int *made, uint64_t whole, bool keep, unsigned int flags, unsigned int least,
      unsigned int count, struct proto_device_resource *parts, struct proto_device_resource *rest,
      CU_DEV_SM_RESOURCE_GROUP_PARAMS *groups
    args: {made: out, parts: {out: count, max: 1024}, rest: out,
           groups: [optional, {updated: count, max: 1024}]}
    worker: resource_split
  cuDevSmResourceSplitByCount: {guest: resource_split_evenly}
  cuDevSmResourceSplit: {guest: resource_split_as_asked}
  partition_create:
    number: 404
    mode: contextless
    params: CUdevResourceDesc *partition, unsigned int count,
      const struct proto_device_resource *resources
    args: {partition: new, resources: {in: count, max: 1024}}
    worker: partition_create
  cuDevResourceGenerateDesc: {args: {phDesc: new}, guest: partition_create}
  cuGreenCtxCreate: {number: 405, args: {phCtx: new}, guest: green_create, worker: green_create}
  cuGreenCtxDestroy: {number: 406, mode: drains, args: {hCtx: destroy}, guest: green_destroy}
  cuCtxFromGreenCtx:
    {args: {pContext: out}, guest: "IN_GREEN(hCtx, GIVE(pContext, (CUcontext)hCtx))"}
  cuGreenCtxGetId: {number: 407, args: {greenCtxId: out}, after: "LASTING(greenCtx, greenCtxId)",
                    guest: "FORWARD(cuGreenCtxGetId, greenCtx ?: current_green, greenCtxId)"}
  cuGreenCtxStreamCreate: {number: 408, args: {phStream: [new, {keeps: flags}]},
                           worker: green_stream_create}
  cuStreamGetGreenCtx: {number: 409, args: {phCtx: out}}
  # `stream` is the context's default one, which then watches the event.
  context_record:
    number: 410
    mode: drains
    params: CUstream stream, CUevent event, CUgreenCtx green
    args: {event: changes, green: optional}
    before: "await_context(command) ?: event_renew(command, &event)"
    worker: context_record
  context_wait:
    number: 411
    mode: drains
    params: CUevent event, CUgreenCtx green
    args: {green: optional}
    before: await_context(command)
    worker: context_wait
  cuCtxRecordEvent: {guest: context_record}
  cuCtxWaitEvent: {guest: context_wait}
  cuGreenCtxRecordEvent: {guest: "IN_GREEN(hCtx, context_record((CUcontext)hCtx, hEvent))"}
  cuGreenCtxWaitEvent: {guest: "IN_GREEN(hCtx, context_wait((CUcontext)hCtx, hEvent))"}

  # Modules and libraries
  module_load:
    number: 60
    params: CUmodule *module, const struct proto_jit *options, const void *image, size_t size
    args: {module: new, options: in, image: {rest: size}}
    reply: proto_jit
    worker: module_load
  cuModuleLoad: {args: {module: new, fname: text},
                 guest: "load_file(false, module, fname, NO_OPTIONS)"}
  cuModuleLoadData: {args: {module: new}, guest: "load_data(false, module, image, NO_OPTIONS)"}
  cuModuleLoadFatBinary: {args: {module: new},
                          guest: "load_data(false, module, fatCubin, NO_OPTIONS)"}
  cuModuleLoadDataEx:
    args: {module: new}
    guest: load_data(false, module, image, OPTIONS(numOptions, options, optionValues))
  cuModuleUnload: {number: 61, mode: [blocks, drains], args: {hmod: destroy}, before: before_unload,
                   unsafe: true}
  cuModuleGetFunction: {number: 62, mode: blocks, args: {hfunc: {new: hmod}, name: text}}
  cuModuleGetGlobal_v2:
    number: 63
    mode: blocks
    args: {dptr: [out, optional], bytes: [out, optional], name: text}
    guest: variable_find(&cuModuleGetGlobal_v2_call, &args, dptr || bytes)
    after: variable_add(command, *dptr, *bytes, hmod)
  cuModuleGetLoadingMode: {number: 64, mode: contextless, args: {mode: out}}
  cuModuleGetFunctionCount: {number: 74, args: {count: out}}
  cuModuleEnumerateFunctions: {number: 75, mode: blocks,
                               args: {functions: {out: numFunctions, new: mod}}}
  cuLibraryGetKernelCount: {number: 76, mode: blocks, args: {count: out}}
  cuLibraryEnumerateKernels: {number: 77, mode: blocks,
                              args: {kernels: {out: numKernels, new: lib}}}
  library_load:
    number: 65
    params: CUlibrary *library, const struct proto_jit *options, const void *image, size_t size
    args: {library: new, options: in, image: {rest: size}}
    reply: proto_jit
    worker: library_load_data
  cuLibraryLoadData:
    args: {library: new}
    guest: "check_library_options(libraryOptions, numLibraryOptions) ?:
      load_data(true, library, code, OPTIONS(numJitOptions, jitOptions, jitOptionsValues))"
  cuLibraryLoadFromFile:
    args: {library: new, fileName: text}
    guest: "check_library_options(libraryOptions, numLibraryOptions) ?:
      load_file(true, library, fileName, OPTIONS(numJitOptions, jitOptions, jitOptionsValues))"
  cuLibraryUnload: {number: 66, mode: [blocks, drains], args: {library: destroy},
                    before: before_unload, unsafe: true}
  cuLibraryGetKernel: {number: 67, mode: blocks, args: {pKernel: {new: library}, name: text}}
  cuLibraryGetModule: {number: 68, mode: blocks, args: {pMod: {new: library}}}
  cuLibraryGetGlobal:
    number: 69
    mode: blocks
    args: {dptr: [out, optional], bytes: [out, optional], name: text}
    guest: variable_find(&cuLibraryGetGlobal_call, &args, dptr || bytes)
    after: variable_add(command, *dptr, *bytes, library)

  # The linker
  link_create: {number: 70, params: "CUlinkState *state, const struct proto_jit *options",
                args: {state: new, options: in}, worker: link_create}
  link_add:
    number: 71
    params: CUlinkState state, CUjitInputType type, size_t name_size,
      const struct proto_jit *options, const char *name, const void *input, size_t size
    args: {options: in, name: {in: name_size, max: 65536}, input: {rest: size}}
    reply: proto_jit of the linker, proto_jit
    worker: link_add
  link_complete: {number: 72, params: CUlinkState state, reply: "proto_jit, image",
                  worker: link_complete}
  cuLinkCreate_v2: {args: {stateOut: new}, guest: link_create, also: cuLinkCreate}
  cuLinkAddData_v2: {args: {name: text}, guest: link_add_data, also: cuLinkAddData}
  cuLinkAddFile_v2: {args: {path: text}, guest: link_add_file, also: cuLinkAddFile}
  cuLinkComplete: {guest: link_complete}
  cuLinkDestroy: {number: 73, args: {state: destroy}}

  # Functions, kernels and launches
  cuKernelGetFunction: {number: 80, mode: blocks, args: {pFunc: {new: kernel}}}
  cuKernelGetAttribute: {number: 81, args: {pi: out}, remembered: true}
  cuKernelSetAttribute:
    number: 82
    guest: code_set(&cuKernelSetAttribute_call, &args, id_of(kernel), attrib, val, dev)
    before: await_older_launches(command, kernel, attrib, val)
  cuKernelGetParamInfo:
    number: 83
    args: {paramOffset: out, paramSize: [out, optional]}
    guest: "kernel ? FORWARD(cuKernelGetParamInfo, kernel, paramIndex, paramOffset, paramSize) :
      CUDA_ERROR_INVALID_VALUE"
  cuFuncGetAttribute: {number: 84, args: {pi: out}, remembered: true}
  cuFuncSetAttribute:
    number: 85
    guest: code_set(&cuFuncSetAttribute_call, &args, id_of(hfunc), attrib, value, 0)
    before: await_older_launches(command, hfunc, attrib, value)
  cuFuncSetCacheConfig: {number: 86, alters: true}
  cuKernelSetCacheConfig: {number: 214, alters: true}
  cuFuncSetSharedMemConfig: {number: 215}
  cuFuncIsLoaded: {number: 216, args: {state: out}}
  cuFuncLoad: {number: 217, mode: blocks}
  cuKernelGetLibrary: {guest: kernel_library}
  cuFuncGetModule: {number: 87, args: {hmod: new}, worker: function_module}
  cuFuncGetParamInfo: {number: 88, args: {paramOffset: out, paramSize: [out, optional]}}
  cuFuncGetParamCount: {args: {paramCount: out}, guest: "code_param_count(paramCount, id_of(func))"}
  cuKernelGetParamCount:
    {args: {paramCount: out}, guest: "code_param_count(paramCount, id_of(kernel))"}
  function_name: {number: 89, params: CUfunction code, args: {code: {or: kernel}}, reply: text,
                  worker: function_name}
  cuFuncGetName: {guest: "code_name(name, id_of(hfunc))"}
  cuKernelGetName: {guest: "code_name(name, id_of(hfunc))"}
  function_params: {number: 90, params: CUfunction code, args: {code: {or: kernel}},
                    reply: "proto_param[]", worker: function_params}
  cuOccupancyMaxActiveBlocksPerMultiprocessor:
    {number: 91, args: {numBlocks: out, func: {or: kernel}}, remembered: true}
  cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags:
    {number: 92, args: {numBlocks: out, func: {or: kernel}}, remembered: true}
  best_block_size:
    number: 93
    mode: blocks
    params: int *grid, int *block, CUfunction code, size_t shared, int limit, unsigned int flags
    args: {grid: out, block: out, code: {or: kernel}}
    host: cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, code, NULL, shared, limit, flags)
  cuOccupancyMaxPotentialBlockSize:
    args: {minGridSize: out, blockSize: out}
    guest: best_block_size(minGridSize, blockSize, func, blockSizeToDynamicSMemSize,
      dynamicSMemSize, blockSizeLimit, 0)
  cuOccupancyMaxPotentialBlockSizeWithFlags:
    {args: {minGridSize: out, blockSize: out}, guest: best_block_size}
  launch:
    number: 94
    mode: [async, capturable]
    params: CUfunction code, CUstream stream, const struct proto_launch *shape,
      const CUlaunchAttribute *attributes, const void *params, size_t size
    args: &launch {code: {or: kernel}, shape: in, params: {rest: size},
                   attributes: {in: shape->nr_attributes, max: 16}}
    before: launch_rehearse
    worker: launch_code
  cuLaunchKernel:
    guest: "launch_kernel(&(CUlaunchConfig){ gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY,
      blockDimZ, sharedMemBytes, hStream }, f, kernelParams, extra)"
  cuLaunchKernelEx: {guest: launch_kernel}
  cuFuncSetBlockShape: {guest: "OLD_LAUNCH(hfunc, old_launch_set_block(old, x, y, z))"}
  cuFuncSetSharedSize: {guest: "OLD_LAUNCH(hfunc, GIVE(&old->shared_size, bytes))"}
  cuParamSetSize: {guest: "OLD_LAUNCH(hfunc, old_launch_set_size(old, numbytes))"}
  cuParamSeti: {guest: &word "OLD_LAUNCH(hfunc, old_launch_set_param(old, offset, &value, 4))"}
  cuParamSetf: {guest: *word}
  cuParamSetv: {guest: "OLD_LAUNCH(hfunc, old_launch_set_param(old, offset, ptr, numbytes))"}
  cuLaunch: {guest: "launch_grid(f, 1, 1, NULL)"}
  cuLaunchGrid: {guest: "launch_grid(f, grid_width, grid_height, NULL)"}
  cuLaunchGridAsync: {guest: launch_grid}
  cuLaunchCooperativeKernel:
    guest: "launch_kernel(&(CUlaunchConfig){ gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY,
      blockDimZ, sharedMemBytes, hStream, COOPERATIVE, 1 }, f, kernelParams, NULL)"
  cuOccupancyAvailableDynamicSMemPerBlock:
    {number: 210, args: {dynamicSmemSize: out, func: {or: kernel}}, remembered: true}
  cluster_occupancy:
    number: 211
    params: int *answer, bool largest, CUfunction code, CUstream stream,
      const struct proto_launch *shape, const CUlaunchAttribute *attributes
    args: {answer: out, code: {or: kernel}, shape: in,
           attributes: {in: shape->nr_attributes, max: 16}}
    worker: cluster_occupancy
  cuOccupancyMaxActiveClusters: {guest: "cluster_occupancy(numClusters, false, func, config)"}
  cuOccupancyMaxPotentialClusterSize: {guest: "cluster_occupancy(clusterSize, true, func, config)"}

  # Memory
  cuMemGetInfo_v2: {number: 100, args: {free: [out, optional], total: [out, optional]},
                    before: stocks_settle()}
  cuMemAlloc_v2:
    number: 101
    unsafe: true
    mode: blocks
    args: {dptr: out}
    guest: "FORWARD(cuMemAlloc_v2, dptr, bytesize) ?: allocation_keep(*dptr, bytesize)"
    worker: memory_allocate
  cuMemAllocPitch_v2:
    number: 102
    unsafe: true
    mode: blocks
    args: {dptr: out, pPitch: out}
    guest: "FORWARD(cuMemAllocPitch_v2, dptr, pPitch, WidthInBytes, Height, ElementSizeBytes) ?:
      allocation_keep(*dptr, *pPitch * Height)"
    worker: rows_allocate
  cuMemFree_v2: {number: 103, mode: drains, args: {dptr: value}, guest: allocation_free,
                 worker: allocation_free, unsafe: true}
  window_address: {number: 104, params: "CUdeviceptr *address, size_t offset",
                   args: {address: out}, worker: window_address}
  quiesce: {number: 107, mode: [contextless, drains], params: "", worker: quiesce}
  slab_arena: {number: 185, mode: contextless, params: "uint64_t *address, uint64_t *size",
               args: {address: out, size: out}, worker: slab_arena}
  slab_map: {number: 186, args: {runs: {in: nr_runs, max: 131072}}, worker: slab_map,
             params: "uint64_t address, const struct proto_run *runs, size_t nr_runs"}
  slab_unmap: {number: 187, mode: [contextless, drains], params: uint64_t address,
               worker: slab_unmap}
  cuMemGetAddressRange_v2: {args: {pbase: out, psize: out}, guest: pointer_range}
  cuMemAllocHost_v2: {args: {pp: out}, guest: "host_alloc(pp, bytesize, 0)", unsafe: true}
  cuMemHostAlloc: {args: {pp: out}, guest: host_alloc, unsafe: true}
  cuMemFreeHost: {guest: host_free, unsafe: true}
  cuMemHostRegister_v2: {guest: host_register, also: cuMemHostRegister, unsafe: true}
  cuMemHostUnregister: {guest: host_unregister, unsafe: true}
  cuMemHostGetDevicePointer_v2: {args: {pdptr: out}, guest: host_device_pointer}
  cuMemHostGetFlags: {args: {pFlags: out}, guest: host_flags}
  cuPointerGetAttribute: {guest: pointer_attribute}
  cuPointerGetAttributes: {guest: pointer_attributes}
  cuPointerSetAttribute: {guest: pointer_set_attribute}

  # Virtual memory management
  cuMemGetAllocationGranularity: {number: 220, args: {granularity: out, prop: in}}
  cuMemAddressReserve: {number: 221, args: {ptr: out, addr: value}, worker: reservation_create}
  cuMemAddressFree: {number: 222, args: {ptr: value}, worker: reservation_free}
  cuMemCreate: {number: 223, args: {handle: out, prop: in}, guest: physical_create,
                worker: physical_create}
  cuMemRelease: {number: 224, guest: physical_release, worker: physical_release}
  cuMemRetainAllocationHandle: {number: 225, args: {handle: out, addr: value},
                                guest: physical_retain, worker: physical_retain}
  cuMemGetAllocationPropertiesFromHandle: {guest: physical_properties}
  mapping_add:
    number: 226
    params: uint64_t *reserved_at, uint64_t *reserved_size, CUdeviceptr address, size_t size,
      size_t offset, CUmemGenericAllocationHandle physical, unsigned long long flags
    args: {reserved_at: out, reserved_size: out, address: value}
    worker: mapping_add
  cuMemMap: {guest: mapping_add}
  cuMemUnmap: {number: 227, mode: drains, args: {ptr: value}, guest: mappings_remove,
               worker: mappings_remove}
  cuMemSetAccess: {number: 228, args: {ptr: value, desc: {in: count, max: 64}},
                   guest: mappings_set_access, worker: mappings_set_access}
  mapping_access:
    number: 229
    params: unsigned long long *flags, const CUmemAccessDesc *whose, CUdeviceptr address
    args: {flags: out, whose: in, address: device}
    host: cuMemGetAccess(flags, &whose->location, address)
  cuMemGetAccess:
    guest: "location ? FORWARD(mapping_access, flags, &(CUmemAccessDesc){ *location }, ptr) :
      CUDA_ERROR_INVALID_VALUE"

  # Pools, and allocation in a stream's order
  cuDeviceGetDefaultMemPool: {number: 230, args: {pool_out: new}}
  cuDeviceGetMemPool: {number: 231, args: {pool: new}}
  cuDeviceSetMemPool: {number: 232}
  cuMemGetDefaultMemPool:
    guest: "pool_check_location(location, type) ?:
      FORWARD(cuDeviceGetDefaultMemPool, pool_out, location->id)"
  cuMemGetMemPool:
    guest: "pool_check_location(location, type) ?: FORWARD(cuDeviceGetMemPool, pool, location->id)"
  cuMemSetMemPool:
    guest: "pool_check_location(location, type) ?: FORWARD(cuDeviceSetMemPool, location->id, pool)"
  cuMemPoolCreate: {number: 233, args: {pool: new, poolProps: in},
                    after: "pool_note_limit(command, *pool, poolProps->maxSize)"}
  cuMemPoolDestroy: {number: 234, args: {pool: destroy}, before: pool_is_not_default}
  cuMemPoolTrimTo: {number: 235, mode: blocks, after: pool_trim}
  cuMemPoolSetAccess: {number: 236, args: {map: {in: count, max: 64}}}
  pool_access:
    number: 237
    params: CUmemAccess_flags *flags, CUmemoryPool pool, const CUmemAccessDesc *whose
    args: {flags: out, whose: in}
    host: cuMemPoolGetAccess(flags, pool, (CUmemLocation *)&whose->location)
  cuMemPoolGetAccess:
    guest: "location ? FORWARD(pool_access, flags, memPool, &(CUmemAccessDesc){ *location }) :
      CUDA_ERROR_INVALID_VALUE"
  # No attribute that we know takes more than a word, and nobody has judged a newer driver's.
  pool_get:
    number: 238
    params: uint64_t *value, CUmemoryPool pool, CUmemPool_attribute attribute
    args: {value: out}
    before: &known_of_pool AT_MOST(attribute, CU_MEMPOOL_ATTR_HW_DECOMPRESS_ENABLED)
    host: cuMemPoolGetAttribute(pool, attribute, value)
    after: pool_read_counts
  pool_set:
    number: 239
    params: CUmemoryPool pool, CUmemPool_attribute attribute, uint64_t value
    before: *known_of_pool
    host: cuMemPoolSetAttribute(pool, attribute, &value)
    after: pool_note_setting
  cuMemPoolGetAttribute: {guest: pool_get}
  cuMemPoolSetAttribute: {guest: pool_set}
  pool_allocate:
    number: 240
    params: CUdeviceptr *address, bool *in_graph, uint64_t *pool_id, size_t size, CUmemoryPool pool,
      CUstream stream
    args: {address: out, in_graph: out, pool_id: out, pool: optional}
    worker: pool_allocate
  cuMemAllocAsync: {args: {dptr: out}, guest: "pool_allocate(dptr, bytesize, NULL, hStream)"}
  cuMemAllocFromPoolAsync:
    args: {dptr: out}
    guest: "pool ? pool_allocate(dptr, bytesize, pool, hStream) : CUDA_ERROR_INVALID_VALUE"
  cuMemFreeAsync: {number: 241, mode: async, args: {dptr: value}, guest: pool_free,
                   worker: pool_free}
  graph_memory_get:
    number: 242
    params: uint64_t *value, CUdevice device, CUgraphMem_attribute attribute
    args: {value: out}
    before: &known_of_graphs AT_MOST(attribute, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH)
    host: cuDeviceGetGraphMemAttribute(device, attribute, value)
  graph_memory_set:
    number: 243
    params: CUdevice device, CUgraphMem_attribute attribute, uint64_t value
    before: *known_of_graphs
    host: cuDeviceSetGraphMemAttribute(device, attribute, &value)
  cuDeviceGetGraphMemAttribute: {guest: "FORWARD(graph_memory_get, value, device, attr)"}
  cuDeviceSetGraphMemAttribute:
    guest: "value ? FORWARD(graph_memory_set, device, attr, *(uint64_t *)value) :
      CUDA_ERROR_INVALID_VALUE"
  cuDeviceGraphMemTrim: {number: 244, mode: blocks}

  # Managed memory, which is pinned memory by another name
  cuMemAllocManaged: {args: {dptr: out}, guest: managed_alloc, unsafe: true}
  cuMemAdvise: {guest: "managed_advise(devPtr, count, advice, location_of_device(device))"}
  cuMemAdvise_v2: {guest: managed_advise}
  cuMemPrefetchAsync:
    guest: managed_prefetch(devPtr, count, location_of_device(dstDevice), 0, hStream)
  cuMemPrefetchAsync_v2: {guest: managed_prefetch}
  cuMemPrefetchBatchAsync:
    guest: batch_prefetch(OWN_CALLS, dptrs, sizes, count, prefetchLocs, prefetchLocIdxs,
      numPrefetchLocs, flags, hStream)
  cuMemDiscardBatchAsync:
    guest: batch_discard(OWN_CALLS, dptrs, sizes, count, flags, hStream)
  cuMemDiscardAndPrefetchBatchAsync:
    guest: batch_prefetch(OWN_CALLS, dptrs, sizes, count, prefetchLocs, prefetchLocIdxs,
      numPrefetchLocs, flags, hStream)
  cuMemRangeGetAttribute: {guest: managed_attribute}
  cuMemRangeGetAttributes: {guest: managed_attributes}
  cuStreamAttachMemAsync: {guest: managed_attach}

  # Copies and fills
  copy:
    number: 105
    mode: [async, capturable]
    params: CUstream stream, enum proto_order order, const struct proto_copy *copy,
      const void *bytes, size_t size
    args: {copy: in, bytes: {rest: size}}
    reply: bytes
    before: await_if_finished(command, order)
    worker: copy_memory
  fill:
    number: 106
    mode: [async, capturable]
    params: CUstream stream, enum proto_order order, const struct proto_fill *fill
    args: {fill: in}
    before: await_if_finished(command, order)
    worker: fill_memory
  cuMemcpy: {guest: "COPY(dst, UNIFIED, src, UNIFIED, ByteCount, NULL, false)"}
  cuMemcpyAsync: {guest: "COPY(dst, UNIFIED, src, UNIFIED, ByteCount, hStream, true)"}
  cuMemcpyHtoD_v2: {guest: "COPY(dstDevice, DEVICE, srcHost, HOST, ByteCount, NULL, false)"}
  cuMemcpyHtoDAsync_v2: {guest: "COPY(dstDevice, DEVICE, srcHost, HOST, ByteCount, hStream, true)"}
  cuMemcpyDtoH_v2: {guest: "COPY(dstHost, HOST, srcDevice, DEVICE, ByteCount, NULL, false)"}
  cuMemcpyDtoHAsync_v2: {guest: "COPY(dstHost, HOST, srcDevice, DEVICE, ByteCount, hStream, true)"}
  cuMemcpyDtoD_v2: {guest: "COPY(dstDevice, DEVICE, srcDevice, DEVICE, ByteCount, NULL, false)"}
  cuMemcpyDtoDAsync_v2:
    guest: COPY(dstDevice, DEVICE, srcDevice, DEVICE, ByteCount, hStream, true)
  cuMemcpy2D_v2: {guest: "copy_3d(copy_in_3d(&(CUDA_MEMCPY3D){}, pCopy), NULL, false)"}
  cuMemcpy2DUnaligned_v2: {guest: "copy_3d(copy_in_3d(&(CUDA_MEMCPY3D){}, pCopy), NULL, false)"}
  cuMemcpy2DAsync_v2: {guest: "copy_3d(copy_in_3d(&(CUDA_MEMCPY3D){}, pCopy), hStream, true)"}
  cuMemcpy3D_v2: {guest: "copy_3d(pCopy, NULL, false)"}
  cuMemcpy3DAsync_v2: {guest: "copy_3d(pCopy, hStream, true)"}
  # An address says by itself which context it is of, and those are all that the structs differ in.
  cuMemcpyPeer: {guest: "COPY(dstDevice, DEVICE, srcDevice, DEVICE, ByteCount, NULL, false)"}
  cuMemcpyPeerAsync: {guest: "COPY(dstDevice, DEVICE, srcDevice, DEVICE, ByteCount, hStream, true)"}
  cuMemcpy3DPeer: {guest: "copy_3d((const CUDA_MEMCPY3D *)pCopy, NULL, false)"}
  cuMemcpy3DPeerAsync: {guest: "copy_3d((const CUDA_MEMCPY3D *)pCopy, hStream, true)"}
  cuMemcpyBatchAsync:
    guest: batch_copy(OWN_CALLS, dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs, failIdx,
      hStream)
  cuMemcpyBatchAsync_v2:
    guest: batch_copy(OWN_CALLS, dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs, NULL,
      hStream)
  cuMemcpyWithAttributesAsync:
    guest: batch_copy(OWN_CALLS, &dst, &src, &size, 1, attr, &(size_t){ 0 }, 1, NULL, hStream)
  cuMemcpy3DBatchAsync:
    guest: batch_copy_3d(OWN_CALLS, numOps, opList, failIdx, flags, hStream)
  cuMemcpy3DBatchAsync_v2:
    guest: batch_copy_3d(OWN_CALLS, numOps, opList, NULL, flags, hStream)
  cuMemcpy3DWithAttributesAsync:
    guest: batch_copy_3d(OWN_CALLS, 1, op, NULL, flags, hStream)
  cuMemsetD8_v2: {guest: "fill_rows(dstDevice, 0, uc, 1, N, 1, NULL, false)"}
  cuMemsetD16_v2: {guest: "fill_rows(dstDevice, 0, us, 2, N, 1, NULL, false)"}
  cuMemsetD32_v2: {guest: "fill_rows(dstDevice, 0, ui, 4, N, 1, NULL, false)"}
  cuMemsetD8Async: {guest: "fill_rows(dstDevice, 0, uc, 1, N, 1, hStream, true)"}
  cuMemsetD16Async: {guest: "fill_rows(dstDevice, 0, us, 2, N, 1, hStream, true)"}
  cuMemsetD32Async: {guest: "fill_rows(dstDevice, 0, ui, 4, N, 1, hStream, true)"}
  cuMemsetD2D8_v2: {guest: "fill_rows(dstDevice, dstPitch, uc, 1, Width, Height, NULL, false)"}
  cuMemsetD2D16_v2: {guest: "fill_rows(dstDevice, dstPitch, us, 2, Width, Height, NULL, false)"}
  cuMemsetD2D32_v2: {guest: "fill_rows(dstDevice, dstPitch, ui, 4, Width, Height, NULL, false)"}
  cuMemsetD2D8Async: {guest: "fill_rows(dstDevice, dstPitch, uc, 1, Width, Height, hStream, true)"}
  cuMemsetD2D16Async: {guest: "fill_rows(dstDevice, dstPitch, us, 2, Width, Height, hStream, true)"}
  cuMemsetD2D32Async: {guest: "fill_rows(dstDevice, dstPitch, ui, 4, Width, Height, hStream, true)"}

  # Arrays
  cuArray3DCreate_v2: {number: 250, args: {pHandle: new, pAllocateArray: in}, unsafe: true,
                       guest: array_create, worker: array_create}
  cuArrayCreate_v2:
    args: {pHandle: new}
    guest: array_create(pHandle, shape_in_3d(&(CUDA_ARRAY3D_DESCRIPTOR){}, pAllocateArray))
    unsafe: true
  cuArray3DGetDescriptor_v2: {number: 251, args: {pArrayDescriptor: out}}
  cuArrayGetDescriptor_v2: {guest: array_shape_in_2d}
  cuArrayGetPlane: {number: 252, args: {pPlaneArray: {new: hArray}}}
  cuArrayDestroy: {number: 253, mode: drains, args: {hArray: destroy}, before: before_unload,
                   unsafe: true}
  cuMipmappedArrayCreate:
    number: 254
    args: {pHandle: new, pMipmappedArrayDesc: in}
    guest: "FORWARD(cuMipmappedArrayCreate, pHandle, pMipmappedArrayDesc, numMipmapLevels) ?:
      array_count(*pHandle, pMipmappedArrayDesc)"
    worker: mipmap_create
    unsafe: true
  cuMipmappedArrayGetLevel: {number: 255, args: {pLevelArray: {new: hMipmappedArray}}}
  cuMipmappedArrayDestroy: {number: 256, mode: drains, args: {hMipmappedArray: destroy},
                            before: before_unload, unsafe: true}
  array_layout:
    number: 257
    params: uint64_t *address, uint64_t *pitch, uint64_t *rows, uint64_t *layers, CUarray array
    args: {address: out, pitch: out, rows: out, layers: out}
    worker: array_layout
  cuMemcpyAtoA_v2:
    guest: copy_3d(ROW_COPY(ARRAY(dstArray, dstOffset), ARRAY(srcArray, srcOffset), ByteCount),
      NULL, false)
  cuMemcpyAtoD_v2:
    guest: copy_3d(ROW_COPY(DEVICE(dstDevice), ARRAY(srcArray, srcOffset), ByteCount), NULL, false)
  cuMemcpyDtoA_v2:
    guest: copy_3d(ROW_COPY(ARRAY(dstArray, dstOffset), DEVICE(srcDevice), ByteCount), NULL, false)
  cuMemcpyAtoH_v2:
    guest: copy_3d(ROW_COPY(HOST(dstHost), ARRAY(srcArray, srcOffset), ByteCount), NULL, false)
  cuMemcpyAtoHAsync_v2:
    guest: copy_3d(ROW_COPY(HOST(dstHost), ARRAY(srcArray, srcOffset), ByteCount), hStream, true)
  cuMemcpyHtoA_v2:
    guest: copy_3d(ROW_COPY(ARRAY(dstArray, dstOffset), HOST(srcHost), ByteCount), NULL, false)
  cuMemcpyHtoAAsync_v2:
    guest: copy_3d(ROW_COPY(ARRAY(dstArray, dstOffset), HOST(srcHost), ByteCount), hStream, true)

  # Texture and surface objects
  cuDeviceGetTexture1DLinearMaxWidth: {number: 260, args: {maxWidthInElements: out}}
  texture_create:
    number: 261
    params: uint64_t *number, CUarray array, const struct proto_resource *resource,
      const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view
    args: {number: out, array: [optional, {or: mipmap}], resource: in, sampling: [in, optional],
           view: [in, optional]}
    worker: texture_create
  cuTexObjectCreate:
    args: {pTexObject: out}
    guest: "pTexDesc ? texture_create(pTexObject, pResDesc, pTexDesc, pResViewDesc) :
      CUDA_ERROR_INVALID_VALUE"
  cuSurfObjectCreate:
    {args: {pSurfObject: out}, guest: "texture_create(pSurfObject, pResDesc, NULL, NULL)"}
  texture_destroy: {number: 262, mode: drains, params: "bool is_surface, uint64_t number",
                    worker: texture_destroy}
  cuTexObjectDestroy: {guest: "FORWARD(texture_destroy, false, texObject)"}
  cuSurfObjectDestroy: {guest: "FORWARD(texture_destroy, true, surfObject)"}
  texture_describe:
    number: 263
    params: struct proto_texture *given, bool is_surface, uint64_t number
    args: {given: out}
    worker: texture_describe
  cuTexObjectGetResourceDesc: {guest: "texture_resource(pResDesc, false, texObject)"}
  cuSurfObjectGetResourceDesc: {guest: "texture_resource(pResDesc, true, surfObject)"}
  cuTexObjectGetTextureDesc: {guest: texture_sampling}
  cuTexObjectGetResourceViewDesc: {guest: texture_view}

  # Texture and surface references. A launch takes their settings, so those wait for parked ones.
  cuModuleGetTexRef: {number: 420, mode: blocks, args: {pTexRef: {new: hmod}, name: text}}
  cuModuleGetSurfRef: {number: 421, mode: blocks, args: {pSurfRef: {new: hmod}, name: text}}
  cuTexRefCreate: {number: 422, args: {pTexRef: new}}
  cuTexRefDestroy: {number: 423, args: {hTexRef: destroy}, before: reference_is_not_a_modules}
  cuTexRefSetArray:
    number: 424
    before: reference_may_show(command, hTexRef, hArray)
    after: reference_keep(hTexRef, hArray)
  cuTexRefSetMipmappedArray:
    number: 425
    before: reference_may_show(command, hTexRef, hMipmappedArray)
    after: reference_keep(hTexRef, hMipmappedArray)
  cuSurfRefSetArray:
    number: 426
    before: reference_may_show(command, hSurfRef, hArray)
    after: reference_keep(hSurfRef, hArray)
  cuTexRefSetAddress_v2:
    number: 427
    args: {ByteOffset: out, dptr: value}
    guest: reference_set_address
    worker: reference_set_address
  cuTexRefSetAddress2D_v3: {number: 428, args: {desc: in, dptr: value}, worker: reference_set_rows,
                            also: cuTexRefSetAddress2D_v2}
  cuTexRefSetFormat: {number: 429, before: &launched "reference_await(command, hTexRef)"}
  cuTexRefSetAddressMode: {number: 430, before: *launched}
  cuTexRefSetFilterMode: {number: 431, before: *launched}
  cuTexRefSetMipmapFilterMode: {number: 432, before: *launched}
  cuTexRefSetMipmapLevelBias: {number: 433, before: *launched}
  cuTexRefSetMipmapLevelClamp: {number: 434, before: *launched}
  cuTexRefSetMaxAnisotropy: {number: 435, before: *launched}
  cuTexRefSetBorderColor: {number: 436, before: *launched, args: {pBorderColor: {in: 4}}}
  cuTexRefSetFlags: {number: 437, before: *launched}
  cuTexRefGetAddress_v2: {number: 438, args: {pdptr: out}}
  cuTexRefGetArray: {number: 439, args: {phArray: out}}
  cuTexRefGetMipmappedArray: {number: 440, args: {phMipmappedArray: out}}
  cuTexRefGetAddressMode: {number: 441, args: {pam: out}}
  cuTexRefGetFilterMode: {number: 442, args: {pfm: out}}
  cuTexRefGetFormat: {number: 443, args: {pFormat: [out, optional], pNumChannels: [out, optional]}}
  cuTexRefGetMipmapFilterMode: {number: 444, args: {pfm: out}}
  cuTexRefGetMipmapLevelBias: {number: 445, args: {pbias: out}}
  cuTexRefGetMipmapLevelClamp:
    {number: 446, args: {pminMipmapLevelClamp: out, pmaxMipmapLevelClamp: out}}
  cuTexRefGetMaxAnisotropy: {number: 447, args: {pmaxAniso: out}}
  cuTexRefGetBorderColor: {number: 448, args: {pBorderColor: {out: 4}}}
  cuTexRefGetFlags: {number: 449, args: {pFlags: out}}
  cuSurfRefGetArray: {number: 450, args: {phArray: out}}
  cuParamSetTexRef: {number: 451}

  # Tensor maps. Their address is not checked, since a kernel can write any into a map.
  cuTensorMapEncodeTiled:
    number: 200
    args:
      <<: &tensor
        tensorMap: [out, realigned]
        globalAddress: value
        globalDim: &each_dimension {in: tensorRank, max: 5}
        globalStrides: [optional, {in: tensorRank - 1, max: 4}]
        elementStrides: *each_dimension
      boxDim: *each_dimension
  cuTensorMapEncodeIm2col:
    number: 201
    args: {<<: *tensor, pixelBoxLowerCorner: &corner {in: tensorRank - 2, max: 3},
           pixelBoxUpperCorner: *corner}
  cuTensorMapEncodeIm2colWide:
    number: 202
    args: *tensor
  cuTensorMapReplaceAddress:
    number: 203
    args: {tensorMap: [realigned, {updated: 1}], globalAddress: value}

  # Streams
  cuStreamCreate:
    number: 120
    args: {phStream: [new, {keeps: Flags}]}
    guest: "current_green ? green_stream_create(phStream, Flags, 0) :
      FORWARD(cuStreamCreate, phStream, Flags)"
  cuStreamCreateWithPriority:
    number: 121
    args: {phStream: [new, {keeps: flags}]}
    guest: "current_green ? green_stream_create(phStream, flags, priority) :
      FORWARD(cuStreamCreateWithPriority, phStream, flags, priority)"
  cuStreamDestroy_v2: {number: 122, args: {hStream: destroy}, also: cuStreamDestroy}
  cuStreamQuery: {number: 123, mode: observes, unsafe: true}
  cuStreamSynchronize: {number: 124, mode: [blocks, observes, drains], unsafe: true}
  cuStreamWaitEvent: {number: 125, mode: async, guest: stream_wait_event, before: before_wait_event,
                      after: join_capture}
  cuStreamGetFlags: {number: 126, args: {flags: out}}
  cuStreamGetPriority: {number: 127, args: {priority: out}}
  cuStreamGetId: {number: 137, args: {streamId: out}, after: "stream_number(command, streamId)"}
  cuStreamGetCtx: {args: {pctx: out}, guest: stream_shown_context}
  cuStreamGetCtx_v2: {args: {pCtx: out}, guest: stream_contexts}
  cuStreamGetDevice: {args: {device: out}, guest: stream_device}
  cuStreamGetAttribute: {guest: "attribute_get(hStream, NULL, attr, value_out)"}
  cuStreamSetAttribute: {guest: "attribute_set(hStream, NULL, attr, value)"}
  attributes_copy: {number: 213, params: "CUstream stream, uint64_t from", worker: attributes_copy}
  cuStreamCopyAttributes: {guest: "FORWARD(attributes_copy, dst, stream_id(src))"}
  add_callback: {number: 128, mode: [async, capturable], worker: add_callback,
                 params: "CUstream stream, uint64_t cookie, bool with_status"}
  cuStreamAddCallback:
    guest: "flags ? CUDA_ERROR_INVALID_VALUE : callback_queue(hStream, callback, NULL, userData)"
  cuLaunchHostFunc: {guest: "callback_queue(hStream, NULL, fn, userData)"}
  # The mode only says how the driver's own thread waits.
  cuLaunchHostFunc_v2:
    guest: "syncMode > CU_HOST_TASK_SPINWAIT ? CUDA_ERROR_INVALID_VALUE :
      callback_queue(hStream, NULL, fn, userData)"
  memory_ops:
    number: 212
    mode: [async, capturable]
    params: CUstream stream, unsigned int count, const struct proto_memory_op *ops,
      unsigned int flags
    args: {ops: {in: count, max: 255}}
    worker: memory_ops_queue
  cuStreamBatchMemOp_v2: {guest: memory_ops_queue}
  cuStreamWaitValue32_v2: {guest: "MEMORY_OP(WAIT_VALUE_32, stream, addr, value, flags)"}
  cuStreamWaitValue64_v2: {guest: "MEMORY_OP(WAIT_VALUE_64, stream, addr, value, flags)"}
  cuStreamWriteValue32_v2: {guest: "MEMORY_OP(WRITE_VALUE_32, stream, addr, value, flags)"}
  cuStreamWriteValue64_v2: {guest: "MEMORY_OP(WRITE_VALUE_64, stream, addr, value, flags)"}

  # Events
  cuEventCreate: {number: 129, args: {phEvent: [new, {keeps: Flags}]}, guest: event_create,
                  worker: "event_create(command->context, phEvent, Flags)"}
  event_create: {number: 176, mode: async, params: "CUevent *event, unsigned int flags",
                 args: {event: [new, chosen, {keeps: flags}]},
                 worker: "event_create(command->context, event, flags)"}
  cuEventDestroy_v2: {number: 130, args: {hEvent: destroy}, also: cuEventDestroy}
  cuEventRecord:
    number: 131
    mode: [async, capturable]
    args: {hEvent: changes}
    guest: event_record(&cuEventRecord_call, &args, hEvent, 0)
    before: event_renew(command, &hEvent)
    after: event_note_capture(command)
  cuEventRecordWithFlags:
    number: 132
    mode: [async, capturable]
    args: {hEvent: changes}
    guest: event_record(&cuEventRecordWithFlags_call, &args, hEvent, flags)
    before: event_renew(command, &hEvent)
    after: event_note_external(command, flags)
  cuEventQuery: {number: 133, mode: observes, unsafe: true}
  cuEventSynchronize: {number: 134, mode: [blocks, observes, drains], unsafe: true}
  cuEventElapsedTime: {number: 135, args: {pMilliseconds: out}, before: events_are_recorded,
                       after: &aged "event_add_ages(pMilliseconds, hStart, hEnd)"}
  cuEventElapsedTime_v2: {number: 136, args: {pMilliseconds: out}, before: events_are_recorded,
                          after: *aged}

  # Sharing with the lease's other processes. A ticket is 64 bytes that only workers can read.
  cuIpcGetMemHandle: {number: 500, args: {pHandle: out, dptr: value}, worker: memory_export}
  memory_import:
    number: 501
    params: CUdeviceptr *address, size_t *size, const CUipcMemHandle *ticket, unsigned int flags
    args: {address: out, size: out, ticket: in}
    worker: memory_import
  cuIpcOpenMemHandle_v2: {guest: memory_import, also: cuIpcOpenMemHandle}
  cuIpcCloseMemHandle: {number: 502, mode: drains, args: {dptr: value}, guest: memory_close,
                        worker: memory_close}
  cuIpcGetEventHandle: {number: 503, mode: drains, args: {pHandle: out}, guest: event_export,
                        worker: event_export}
  event_import: {number: 504, params: "CUevent *event, const CUipcEventHandle *ticket",
                 args: {event: new, ticket: in}, worker: event_import}
  cuIpcOpenEventHandle: {guest: event_import}
  physical_export: {number: 505, args: {ticket: out}, worker: physical_export,
                    params: "CUipcMemHandle *ticket, CUmemGenericAllocationHandle physical"}
  cuMemExportToShareableHandle: {guest: physical_export}
  physical_import: {number: 506, args: {physical: out, ticket: in}, worker: physical_import,
                    params: "CUmemGenericAllocationHandle *physical, const CUipcMemHandle *ticket"}
  cuMemImportFromShareableHandle: {guest: physical_import}

  # Capture
  capture_begin: {number: 150, params: CUstream stream, worker: capture_begin}
  cuStreamBeginCapture_v2: {guest: stream_begin_capture}
  capture_begin_in:
    number: 270
    params: CUstream stream, CUgraph graph, size_t nr_deps, const CUgraphNode *deps,
      const CUgraphEdgeData *edges
    args: &edges {deps: {in: nr_deps, of: graph}, edges: [optional, {in: nr_deps}]}
    worker: capture_begin_in
  cuStreamBeginCaptureToGraph: {guest: stream_begin_capture_in}
  cuStreamEndCapture: {number: 151, args: {phGraph: new}, guest: stream_end_capture,
                       worker: capture_end}
  cuStreamIsCapturing: {number: 152, args: {captureStatus: out}, guest: stream_capture_status}
  cuThreadExchangeStreamCaptureMode: {guest: capture_exchange_mode, any_time: true}
  capture_info:
    number: 177
    params: CUstream stream, CUstreamCaptureStatus *status, uint64_t *id, uint64_t *graph
    args: {status: out, id: out, graph: out}
    reply: "uint64_t[], CUgraphEdgeData[]"
    worker: capture_info
  cuStreamGetCaptureInfo:
    guest: stream_capture_info(hStream, captureStatus_out, id_out, NULL, NULL, NULL, NULL)
  cuStreamGetCaptureInfo_v2:
    guest: stream_capture_info(hStream, captureStatus_out, id_out, graph_out, dependencies_out,
      NULL, numDependencies_out)
  cuStreamGetCaptureInfo_v3: {guest: stream_capture_info}
  cuStreamUpdateCaptureDependencies:
    {number: 178, args: {dependencies: {in: numDependencies}}, before: await_captured(command)}
  cuStreamUpdateCaptureDependencies_v2:
    guest: "!edges_are_plain(dependencyData, numDependencies) ? CUDA_ERROR_NOT_SUPPORTED :
      FORWARD(cuStreamUpdateCaptureDependencies, hStream, dependencies, numDependencies, flags)"

  # Graphs
  cuGraphCreate: {number: 153, args: {phGraph: new}}
  cuGraphDestroy: {number: 154, args: {hGraph: destroy}, before: graph_is_not_lent}
  cuGraphAddEmptyNode:
    number: 155
    args: {phGraphNode: {new: hGraph}, dependencies: {in: numDependencies, of: hGraph}}
  add_kernel_node:
    number: 156
    params: CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, size_t nr_deps,
      CUfunction code, const struct proto_launch *shape, const CUlaunchAttribute *attributes,
      const void *params, size_t size
    args: {<<: [*launch, &node {node: {new: graph}, deps: {in: nr_deps, of: graph}}]}
    worker: add_kernel_node
  add_copy_node:
    number: 157
    params: CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, size_t nr_deps,
      const struct proto_copy *copy
    args: {<<: *node, copy: in}
    worker: add_copy_node
  add_fill_node:
    number: 158
    params: CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, size_t nr_deps,
      const struct proto_fill *fill
    args: {<<: *node, fill: in}
    worker: add_fill_node
  cuGraphAddKernelNode:
    args: {phGraphNode: new}
    guest: add_kernel_node(phGraphNode, hGraph, dependencies, numDependencies, nodeParams, false)
  cuGraphAddKernelNode_v2:
    args: {phGraphNode: new}
    guest: add_kernel_node(phGraphNode, hGraph, dependencies, numDependencies, nodeParams, true)
  cuGraphAddMemcpyNode: {args: {phGraphNode: new}, guest: any_copy_add}
  cuGraphAddMemsetNode: {args: {phGraphNode: new}, guest: add_fill_node}
  cuGraphAddDependencies:
    number: 159
    args: {from: {in: numDependencies, of: hGraph}, to: {in: numDependencies, of: hGraph}}
  cuGraphAddDependencies_v2:
    guest: "edges_are_plain(edgeData, numDependencies) ?
      FORWARD(cuGraphAddDependencies, hGraph, from, to, numDependencies) : CUDA_ERROR_NOT_SUPPORTED"
  graph_nodes: {number: 160, params: CUgraph graph, reply: "uint64_t[]", worker: graph_nodes}
  cuGraphGetNodes: {guest: graph_nodes}
  graph_roots: {number: 179, params: CUgraph graph, reply: "uint64_t[]", worker: graph_roots}
  cuGraphGetRootNodes: {guest: graph_roots}
  graph_edges: {number: 180, params: CUgraph graph, worker: graph_edges,
                reply: "uint64_t[], uint64_t[], CUgraphEdgeData[]"}
  cuGraphGetEdges: {guest: "graph_edges(hGraph, from, to, NULL, numEdges)"}
  cuGraphGetEdges_v2: {guest: graph_edges}
  node_edges: {number: 181, params: "CUgraphNode node, bool dependents", worker: node_edges,
               reply: "uint64_t[], CUgraphEdgeData[]"}
  cuGraphNodeGetDependencies:
    guest: node_edges(hNode, false, dependencies, NULL, numDependencies)
  cuGraphNodeGetDependencies_v2:
    guest: node_edges(hNode, false, dependencies, edgeData, numDependencies)
  cuGraphNodeGetDependentNodes:
    guest: node_edges(hNode, true, dependentNodes, NULL, numDependentNodes)
  cuGraphNodeGetDependentNodes_v2:
    guest: node_edges(hNode, true, dependentNodes, edgeData, numDependentNodes)
  cuGraphNodeGetType: {number: 182, args: {type: out}, guest: any_node_type}
  cuGraphInstantiateWithFlags: {number: 161, args: {phGraphExec: new}, guest: graph_instantiate,
                                worker: graph_instantiate, unsafe: true}
  cuGraphInstantiate_v2: {args: {phGraphExec: new}, guest: graph_instantiate_with_log,
                          also: cuGraphInstantiate, unsafe: true}
  cuGraphInstantiateWithParams: {args: {phGraphExec: new}, guest: graph_instantiate_with_params,
                                 unsafe: true}
  cuGraphExecGetFlags: {number: 183, args: {flags: out}}
  graph_update: {number: 184, params: "CUgraphExec exec, CUgraph graph", reply: proto_update,
                 worker: graph_update}
  cuGraphExecUpdate: {guest: graph_update_v1}
  cuGraphExecUpdate_v2: {guest: graph_update}
  set_kernel_node:
    number: 162
    params: CUgraphExec exec, CUgraphNode node, CUfunction code, const struct proto_launch *shape,
      const CUlaunchAttribute *attributes, const void *params, size_t size
    args: *launch
    worker: set_kernel_node
  set_copy_node: {number: 163, args: {copy: in}, worker: set_copy_node,
                  params: "CUgraphExec exec, CUgraphNode node, const struct proto_copy *copy"}
  cuGraphExecKernelNodeSetParams: {guest: "set_kernel_node(hGraphExec, hNode, nodeParams, false)"}
  cuGraphExecKernelNodeSetParams_v2: {guest: "set_kernel_node(hGraphExec, hNode, nodeParams, true)"}
  cuGraphExecMemcpyNodeSetParams: {guest: any_copy_set}
  cuGraphUpload: {number: 164, mode: async, args: {hGraphExec: changes}}
  cuGraphLaunch: {number: 165, mode: async, args: {hGraphExec: changes}, guest: graph_launch,
                  before: await_graph_events(command), after: count_graph_launch}
  cuGraphExecDestroy: {number: 166, args: {hGraphExec: destroy}, unsafe: true}
  cuGraphClone: {number: 271, args: {phGraphClone: new}, guest: graph_clone, worker: graph_clone}
  cuGraphNodeFindInClone: {number: 272, args: {phNode: {new: hClonedGraph}},
                           guest: any_node_in_clone}
  cuGraphRemoveDependencies:
    number: 273
    args: {from: {in: numDependencies, of: hGraph}, to: {in: numDependencies, of: hGraph}}
  cuGraphRemoveDependencies_v2:
    number: 274
    args: {from: {in: numDependencies, of: hGraph}, to: {in: numDependencies, of: hGraph},
           edgeData: [optional, {in: numDependencies}]}
  cuGraphGetId: {number: 275, args: {graphId: out}}
  cuGraphExecGetId: {number: 276, args: {graphId: out}}
  cuGraphDebugDotPrint:
    args: {path: text}
    guest: dot_print(OWN_CALLS, hGraph, path, flags)
  cuGraphConditionalHandleCreate:
    number: 412
    args: {pHandle_out: out}
    guest: FORWARD(cuGraphConditionalHandleCreate, pHandle_out, hGraph, context_behind(ctx),
      defaultLaunchValue, flags)
    worker: condition_create

  # Nodes of any type
  node_add:
    number: 280
    params: CUgraphNode *node, CUdeviceptr *address, CUgraph graph, size_t nr_deps,
      const CUgraphNode *deps, const CUgraphEdgeData *edges, const struct proto_node *wire,
      const void *bytes, size_t size
    args: {<<: *edges, node: {new: graph}, address: out, wire: in, bytes: {rest: size}}
    worker: node_add
  # `root` is the id of the executable graph, or else of the outermost graph that the node is in.
  node_set:
    number: 281
    params: uint64_t *root, CUgraphExec exec, CUgraphNode node, const struct proto_node *wire,
      const void *bytes, size_t size
    args: {root: out, exec: optional, wire: in, bytes: {rest: size}}
    worker: node_set
  node_get: {number: 282, params: "uint64_t *root, uint64_t *context, CUgraphNode node",
             args: {root: out, context: out}, reply: "proto_node, bytes", worker: node_get}
  cuGraphDestroyNode: {number: 283, guest: any_node_destroy, worker: node_destroy}
  cuGraphNodeSetEnabled: {number: 284, worker: node_enable}
  cuGraphNodeGetEnabled: {number: 285, args: {isEnabled: out}}
  cuGraphNodeGetContainingGraph: {number: 286, args: {phGraph: out}}
  cuGraphNodeGetLocalId: {number: 287, args: {nodeId: out}}
  cuGraphNodeGetToolsId: {number: 288, args: {toolsNodeId: out}}
  cuGraphKernelNodeCopyAttributes: {number: 289}
  attribute_get:
    number: 290
    params: uint32_t *words, CUstream stream, CUgraphNode node, CUlaunchAttributeID id
    args: {words: {out: 3}, node: optional}
    worker: attribute_get
  attribute_set:
    number: 291
    params: CUstream stream, CUgraphNode node, const CUlaunchAttribute *attribute
    args: {node: optional, attribute: in}
    host: "node ? cuGraphKernelNodeSetAttribute(node, attribute->id, &attribute->value) :
      cuStreamSetAttribute(stream, attribute->id, &attribute->value)"
  cuGraphKernelNodeGetAttribute: {guest: "IF(hNode, attribute_get(NULL, hNode, attr, value_out))"}
  cuGraphKernelNodeSetAttribute: {guest: "IF(hNode, attribute_set(NULL, hNode, attr, value))"}
  cuGraphAddNode_v2: {args: {phGraphNode: new}, guest: any_node_add}
  cuGraphAddMemAllocNode: {args: {phGraphNode: new}, guest: node_add_allocation}
  cuGraphNodeGetParams: {guest: any_node_get}
  cuGraphAddNode: {guest: "ADD_NODE(nodeParams)"}
  cuGraphAddHostNode: {guest: "ADD_NODE(NODE_FROM(HOST, host, nodeParams))"}
  cuGraphAddChildGraphNode: {guest: "ADD_NODE(NODE(GRAPH, .graph.graph = childGraph))"}
  cuGraphAddEventRecordNode: {guest: "ADD_NODE(NODE(EVENT_RECORD, .eventRecord = { event }))"}
  cuGraphAddEventWaitNode: {guest: "ADD_NODE(NODE(WAIT_EVENT, .eventWait = { event }))"}
  cuGraphAddMemFreeNode: {guest: "ADD_NODE(NODE(MEM_FREE, .free = { dptr }))"}
  cuGraphAddBatchMemOpNode: {guest: "ADD_NODE(NODE_FROM(BATCH_MEM_OP, memOp, nodeParams))"}
  cuGraphNodeSetParams: {guest: "any_node_set(NULL, hNode, nodeParams)"}
  cuGraphKernelNodeSetParams:
    guest: any_node_set(NULL, hNode, NODE_FROM(KERNEL, kernel, nodeParams))
  cuGraphKernelNodeSetParams_v2:
    guest: any_node_set(NULL, hNode, NODE_FROM(KERNEL, kernel, nodeParams))
  cuGraphMemcpyNodeSetParams: {guest: "any_node_set(NULL, hNode, COPY_NODE(nodeParams, NULL))"}
  cuGraphMemsetNodeSetParams: {guest: "any_node_set(NULL, hNode, FILL_NODE(nodeParams, NULL))"}
  cuGraphHostNodeSetParams: {guest: "any_node_set(NULL, hNode, NODE_FROM(HOST, host, nodeParams))"}
  cuGraphEventRecordNodeSetEvent:
    guest: any_node_set(NULL, hNode, NODE(EVENT_RECORD, .eventRecord = { event }))
  cuGraphEventWaitNodeSetEvent:
    guest: any_node_set(NULL, hNode, NODE(WAIT_EVENT, .eventWait = { event }))
  cuGraphBatchMemOpNodeSetParams:
    guest: any_node_set(NULL, hNode, NODE_FROM(BATCH_MEM_OP, memOp, nodeParams))
  cuGraphExecNodeSetParams: {guest: "SET_IN_EXEC(nodeParams)"}
  cuGraphExecMemsetNodeSetParams: {guest: "SET_IN_EXEC(FILL_NODE(memsetParams, ctx))"}
  cuGraphExecHostNodeSetParams: {guest: "SET_IN_EXEC(NODE_FROM(HOST, host, nodeParams))"}
  cuGraphExecChildGraphNodeSetParams: {guest: "SET_IN_EXEC(NODE(GRAPH, .graph.graph = childGraph))"}
  cuGraphExecEventRecordNodeSetEvent:
    guest: SET_IN_EXEC(NODE(EVENT_RECORD, .eventRecord = { event }))
  cuGraphExecEventWaitNodeSetEvent: {guest: "SET_IN_EXEC(NODE(WAIT_EVENT, .eventWait = { event }))"}
  cuGraphExecBatchMemOpNodeSetParams:
    guest: SET_IN_EXEC(NODE_FROM(BATCH_MEM_OP, memOp, nodeParams))
  cuGraphKernelNodeGetParams: {guest: "NODE_READ(any_node_get, hNode, KERNEL, kernel, nodeParams)"}
  cuGraphKernelNodeGetParams_v2:
    guest: NODE_READ(any_node_get, hNode, KERNEL, kernel, nodeParams)
  cuGraphMemcpyNodeGetParams:
    guest: NODE_READ(any_node_get, hNode, MEMCPY, memcpy.copyParams, nodeParams)
  cuGraphMemsetNodeGetParams: {guest: "NODE_READ(any_node_get, hNode, MEMSET, memset, nodeParams)"}
  cuGraphHostNodeGetParams: {guest: "NODE_READ(any_node_get, hNode, HOST, host, nodeParams)"}
  cuGraphChildGraphNodeGetGraph: {guest: "NODE_READ(any_node_get, hNode, GRAPH, graph, phGraph)"}
  cuGraphEventRecordNodeGetEvent:
    guest: NODE_READ(any_node_get, hNode, EVENT_RECORD, eventRecord, event_out)
  cuGraphEventWaitNodeGetEvent:
    guest: NODE_READ(any_node_get, hNode, WAIT_EVENT, eventWait, event_out)
  cuGraphMemAllocNodeGetParams:
    guest: NODE_READ(any_node_get, hNode, MEM_ALLOC, alloc, params_out)
  cuGraphMemFreeNodeGetParams: {guest: "NODE_READ(any_node_get, hNode, MEM_FREE, free, dptr_out)"}
  cuGraphBatchMemOpNodeGetParams:
    guest: NODE_READ(any_node_get, hNode, BATCH_MEM_OP, memOp, nodeParams_out)

  # User objects
  cuUserObjectCreate: {guest: user_object_create}
  cuUserObjectRetain: {guest: "user_object_count(object, count, true)"}
  cuUserObjectRelease: {guest: "user_object_count(object, count, false)"}
  cuGraphRetainUserObject: {guest: user_object_retain_for}
  cuGraphReleaseUserObject: {guest: user_object_release_for}

  # Fences, each named by a cookie of the guest's
  fence_enter: {number: 170, mode: drains, params: &fence "CUstream stream, uint64_t cookie",
                worker: fence_enter}
  fence_place: {number: 171, mode: async, params: *fence, before: park_fence, worker: fence_place}
  fence_await: {number: 172, mode: contextless, params: uint64_t *cookie, args: {cookie: out},
                worker: fence_await}
  fence_copy: {number: 173, mode: contextless, args: {copy: in}, worker: fence_copy,
               params: "uint64_t cookie, const struct proto_copy *copy"}
  fence_lift: {number: 174, mode: [async, contextless], params: uint64_t cookie, worker: fence_lift}
  stream_has_room: {number: 175, params: CUstream stream, worker: stream_has_room}

# What each call leaves behind for a restore, besides the objects that it makes or ends.
leaves:
  loads:
    function_params|best_block_size|cluster_occupancy: code
    cuOccupancy.*: func
    cuFuncGetAttribute: hfunc
    cuFuncGetParamInfo: func
    cuFuncLoad: function
    cuKernelGet(Attribute|ParamInfo): kernel
  changes:
    link_(add|complete): state
    capture_begin_in: graph
    cuGraph(Add|Remove)Dependencies(_v2)?: hGraph
    cuGraphDestroyNode: hNode
    cuGraphKernelNodeCopyAttributes: dst
  sets:
    slab_arena|cuDeviceSetMemPool: "NULL"
    cuCtxSet(Flags|CacheConfig|SharedMemConfig): command->context
    cuCtxSetLimit: [command->context, limit]
    cuKernelSetAttribute: [kernel, kernel, attrib]
    cuKernelSetCacheConfig: [kernel, kernel]
    cuFuncSetAttribute: [hfunc, hfunc, attrib]
    cuFuncSet(Cache|SharedMem)Config: [hfunc, hfunc]
    cuMemPoolSetAccess: pool
    pool_set: [pool, attribute]
    cuTexRefSetAddressMode: [hTexRef, hTexRef, dim]
    cuTexRefSet.*: [hTexRef, hTexRef]
    cuSurfRefSetArray: [hSurfRef, hSurfRef]
    attributes_copy: command->queue
    attribute_set: ["node ?: to_handle(command->queue)", node, attribute->id]
    graph_update: exec
    set_(kernel|copy)_node: [exec, node]
    node_set: ["exec ?: node", node]
    cuGraphNodeSetEnabled: [hGraphExec, hNode]
  changes_held: [cuMemSetAccess]
  shares: [(memory|event|physical)_import]
  # These matter as part of a capture.
  work: [cuStreamEndCapture, cuStreamUpdateCaptureDependencies, pool_allocate]
  nothing:
    # These only ask.
    - cu(Device|Ctx|GreenCtx|Module|Library|Mem|Array3D|Stream|Graph|GraphExec|GraphNode)Get.*
    - cu(Tex|Surf)RefGet.*|cuDevice(TotalMem_v2|ComputeCapability|CanAccessPeer|PrimaryCtxGetState)
    - cuFuncIsLoaded|cuStreamIsCapturing|cuTensorMap.*|cuEventElapsedTime(_v2)?
    - features|count_objects|device_(name|bus_id|uuid)|context_sms|function_name|window_address
    - mapping_access|pool_(access|get)|graph_memory_get|texture_describe|attribute_get
    - graph_(nodes|roots|edges)|node_(edges|get)|capture_info|stream_has_room
    # These wait, or have done their work by the time of a save.
    - cu(Ctx|Stream|Event)(Synchronize|Query)|quiesce|context_(record|wait)|fence_(copy|lift|await)
    - fence_enter|cuCtxResetPersistingL2Cache|cuParamSetTexRef
    - cuMemPoolTrimTo|cuDeviceGraphMemTrim|graph_memory_set
    # These make or end objects that have no handle.
    - cuMem(Alloc_v2|AllocPitch_v2|Free_v2|Address(Reserve|Free)|Create|Unmap)|mapping_add
    - slab_(map|unmap)|array_layout|texture_(create|destroy)|resource_(get|split)|capture_begin
    - cuGraphConditionalHandleCreate|cuCtxDestroy_v2|cuIpcCloseMemHandle
    # The effect of these is saved as it stands. Anything that is exported prevents a save.
    - upload|fetch(_to_window)?|read_output|cuMem(Release|RetainAllocationHandle)
    - primary_release|cuDevicePrimaryCtx(Reset|SetFlags)_v2|cuIpcGet.*|physical_export

# How a function finds its slice in a process that has several, where the rule of gen/routes.py is
# not enough. The first pattern that matches a whole name counts.
routes:
  cuDeviceGetCount: ANSWER(GIVE(count, nr_slices))
  cuDeviceGet: "route_device(&ordinal) ?: ANSWER(GIVE(device, current_device))"
  cuDeviceGetByPCIBusId: ANSWER(device_find_by_bus_id(dev, pciBusId))
  cuDeviceCanAccessPeer: ANSWER(device_can_access(canAccessPeer, dev, peerDev))
  cuDevice[GS]etGraphMemAttribute: route_into(&device)
  cuDevicePrimaryCtxGetState: "route_device(&dev) ?: primary_state_if_unused(flags, active)"
  cuCtxCreate_v.: KEEP_CONTEXT(route_device(&dev))
  cuCtxDestroy_v2:
    "KEEP_CONTEXT(GIVE(&current_device, device_of_id(id_of(ctx)))) ?: route_await_copies()"
  cuCtxDetach: KEEP_CONTEXT(route_await_copies())
  cuDevicePrimaryCtxRe(set|lease)_v2: "route_device(&dev) ?: route_await_copies()"
  cuArrayDestroy: "ROUTE_HANDLE(hArray) ?: route_await_copies()"
  cuMipmappedArrayDestroy: "ROUTE_HANDLE(hMipmappedArray) ?: route_await_copies()"
  # A thread can leave a slice that has been lost.
  cuCtxPushCurrent_v2: KEEP_CONTEXT(ANSWER(context_push(ctx)))
  cuCtxPopCurrent_v2: KEEP_CONTEXT(ANSWER(context_pop(pctx)))
  cuCtxSetCurrent: KEEP_CONTEXT(ANSWER(context_set(ctx)))
  cuCtxGetCurrent: ANSWER(GIVE(pctx, context_shown()))
  # The worker keeps the resource.
  cuDeviceGetDevResource: "route_device(&device) ?: session_use()"
  cu(Green)?CtxWaitEvent: "ROUTE_HANDLE(hCtx) ?: crossing_await_event(hEvent)"
  cuGreenCtxCreate: route_device(&dev)
  cuGreenCtxDestroy: KEEP_CONTEXT(GIVE(&current_device, device_of_id(id_of(hCtx))))
  cuDevSmResourceSplit.*: route_resource(input)
  cuDevResourceGenerateDesc: "route_resource(nbResources ? resources : NULL)"
  # These are made of other calls, or ask no slice.
  cuCtx(En|Dis)ablePeerAccess|cuDeviceGetP2P.*|cuDeviceGetHostAtomicCapabilities: CUDA_SUCCESS
  cuLibraryGetKernel: ANSWER(twin_get_kernel(pKernel, library, name))
  cuLibraryEnumerateKernels: ANSWER(twin_list_kernels(kernels, numKernels, lib))
  cuLibraryUnload: ANSWER(twin_unload(library))
  cuKernelGetLibrary: ANSWER(twin_library_of(pLib, kernel))
  cuLaunchKernelEx: "ROUTE_HANDLE(config ? config->hStream : NULL) ?: route_twin((void **)&f)"
  cuStreamWaitEvent: "ROUTE_HANDLE(hStream) ?: crossing_wait_event(hStream, hEvent, Flags)"
  # A copy is in the thread's context, wherever its ends are. Pointers are known in the guest.
  cuMemcpy(?!.*Async).*|cuPointerGetAttributes?: CUDA_SUCCESS
  cuMemFree_v2: route_release(dptr)
  cuMemFreeAsync: route_free_in(hStream, dptr)
  cuMemUnmap: route_release(ptr)
  cuMemFreeHost|cuMemHostUnregister: route_release(id_of(p))
  cuMemHostGetDevicePointer_v2: route_for_kernels(p)
  cuMemAdvise: route_address(devPtr)
  cuMemCreate|cuMemGetAllocationGranularity: ROUTE_LOCATION(prop, &prop->location)
  cuMemPoolCreate: ROUTE_LOCATION(poolProps, &poolProps->location)
  cuMem[GS]et(Default)?MemPool: ROUTE_LOCATION(location, location)
  cuMemRelease: ROUTE_HANDLE(handle)
  cuMemMap: "ROUTE_HANDLE(handle) ?: route_check_reservation(ptr)"
  cuMemExportToShareableHandle: ROUTE_HANDLE(handle)
  cuMemRetainAllocationHandle: route_address(id_of(addr))
  cuMemGetAllocationPropertiesFromHandle:
    "ROUTE_HANDLE(handle) ?:
     ANSWER(physical_properties(prop, handle) ?: route_name_device(&prop->location.id))"
  cuMemSetAccess: "route_address(ptr) ?: RENAME_ACCESSES(desc, count)"
  cuMemGetAccess: "route_address(ptr) ?: RENAME_LOCATION(location)"
  cuMemPoolSetAccess: "ROUTE_HANDLE(pool) ?: RENAME_ACCESSES(map, count)"
  cuMemPoolGetAccess: "ROUTE_HANDLE(memPool) ?: RENAME_LOCATION(location)"

# Why each of the other functions is absent. The first pattern that matches a whole name counts.
absent:
  a guest has no graphics driver:
    cu(GL|WGL|EGL|VDPAU|Graphics).*|.*(EGLSync|External|NvSci|Luid).*
  a MIG instance has no multicast: cuMulticast.*
  it stops and saves a process of the host's, whose id means nothing in a guest: cuCheckpoint.*
  a core dump would be written on the host, by its driver: cuCoredump.*
  it captures into the command list of a graphics context, which a guest cannot have: .*Cig
  a guest's other devices cannot reach a slice's memory, so there is nothing to flush: .*GPUDirect.*
  the host's driver would notify the worker, and no notice is passed on to a guest:
    .*AsyncNotification
  MIG instances cannot wait for each other inside a kernel: .*MultiDevice
  it gives the host's address of a function, which would be in the worker: .*UnifiedFunction
  its operations hold pointers that the GPU writes to, and only Blackwell has the engine:
    cuMemBatchDecompressAsync
  NVIDIA's driver has dropped it, and gives the same result: cuProfilerInitialize
  it serves only arrays that are sparse or mapped later, which a guest cannot create:
    .*Array(Async|GetSparseProperties|GetMemoryRequirements)
  pools are not shared between processes: cuMemPool(Export|Import).*
  a guest's devices cannot reach the GPU's memory: .*HandleForAddressRange
  a module's managed variables would be in the worker's memory: cuLibraryGetManaged
  NVIDIA's driver has dropped this form for its _v2: cuStream(BatchMemOp|W...e?Value..)
  it is the form from before CUDA 10.1, which has no mode: cuStreamBeginCapture
  it is the form from before CUDA 3.2, with 32-bit sizes and pointers:
    "cu(CtxCreate|ModuleGetGlobal|Mem(Alloc(Host|Pitch)?|Free|Get(AddressRange|Info)\
    |HostGetDevicePointer|cpy([23]D|[ADH]to[ADH])(Async|Unaligned)?|setD(2D)?(8|16|32))\
    |Array(3D)?(Create|GetDescriptor)|TexRef.etAddress(2D)?)"

# The manual's share of working functions leaves out those that are absent for these reasons.
uncounted:
  - a guest has no graphics driver
  - a MIG instance has no multicast
  - NVIDIA's private tables are never imitated
