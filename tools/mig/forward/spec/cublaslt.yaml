# SPDX-License-Identifier: MIT
# cuBLASLt 12 and 13. Descriptors stay in the guest. A call carries their attributes, from which the
# worker makes the library's own. An algorithm is a token for one that the worker keeps.
library: cublaslt
number: 2
extends: cublas.yaml
soname: libcublasLt.so
opener: cublaslt_open
list: ../../../../Documentation/cublaslt.inc
facts:
  file: ../../nvidia/cublaslt.json
  directory: cu13/include
  header: cublasLt.h
  prefix: cublasLt
includes:
  wire: [forward/wire/cublas/descriptor.h]
  guest: [forward/guest/cublas/lt_hooks.h]
  worker: [forward/worker/cublas/hooks.h]

objects:
  lt: {type: cublasLtHandle_t, invalid: CUDA_ERROR_NOT_INITIALIZED, saved: calls}

# wire/cublas/descriptor.c says which attribute each member is.
types:
  # With a `given` of 0 the descriptor is NULL.
  struct proto_layout: uint64_t rows, uint64_t cols, int64_t ld, int64_t stride, int64_t plane,
    uint32_t type, int32_t order, int32_t batches, uint32_t batch_mode, uint64_t given
  struct proto_operation: int64_t bias_stride, int64_t aux_ld, int64_t aux_stride,
    int64_t alpha_vector_stride, int64_t alpha_stride, int64_t beta_stride, int32_t compute_type,
    int32_t scale_type, int32_t pointer_mode, int32_t trans[3], int32_t fill_mode,
    uint32_t epilogue, int32_t sm_count, int32_t aux_type, int32_t bias_type,
    int32_t scale_modes[6], int32_t fast_accumulation
  # The attributes of an operation that are device pointers.
  struct proto_operands: CUdeviceptr at[10]
  # In place of those, where only their alignment counts. 0 is for NULL.
  struct proto_alignments: uint16_t of[10]
  struct proto_matmul: struct proto_operation operation, struct proto_layout layouts[4]
  struct proto_preference: uint64_t workspace_size, uint64_t implementations, uint32_t search_mode,
    uint32_t reductions, uint32_t alignments[4], float waves, uint32_t padding
  struct proto_transformation: int32_t scale_type, int32_t pointer_mode, int32_t trans[2]
  struct proto_transform: struct proto_transformation operation, struct proto_layout layouts[3]
  struct proto_heuristic: uint64_t algo, uint64_t workspace_size, cublasStatus_t state, float waves

structs:
  struct proto_operands: {at: [device, optional]}
  # The host's CPU would follow a stride from a scalar that it reads.
  struct proto_operation:
    alpha_stride: {plain_if: "alpha_is_on_device(pointer_mode) || !alpha_stride"}
    alpha_vector_stride: {plain_if: "alpha_is_on_device(pointer_mode) || !alpha_vector_stride"}
    beta_stride: {plain_if: "beta_is_on_device(pointer_mode) || !beta_stride"}

functions:
  cublasLtCreate: {number: 0x2001, mode: blocks, args: {lightHandle: new}, guest: lt_create,
                   before: needs_context(command)}
  cublasLtDestroy: {number: 0x2002, args: {lightHandle: destroy}, guest: lt_destroy}
  cublasLtGetProperty: {args: {value: out}, guest: version_part, guest_only: true}
  cublasLtGetVersion: {<<: &no_status {guest_only: true, untraced: true},
                       guest: (size_t)blas_version}
  cublasLtGetCudartVersion: {<<: *no_status, guest: (size_t)runtime_version}
  cublasLtGetStatusName: {<<: *no_status, guest: status_name}
  cublasLtGetStatusString: {<<: *no_status, guest: status_text}

  # Descriptors
  cublasLtMatrixLayoutCreate:
    args: {matLayout: out}
    guest: CREATE(matLayout, layout_init(*matLayout, SIZE_MAX, type, rows, cols, ld))
  cublasLtMatrixLayoutInit_internal: {guest: layout_init}
  cublasLtMatrixLayoutDestroy: {guest: descriptor_free(matLayout)}
  cublasLtMatrixLayoutSetAttribute:
    args: &set {buf: {in: sizeInBytes}}
    guest: attribute_set(layout_attributes, matLayout, attr, buf, sizeInBytes)
  cublasLtMatrixLayoutGetAttribute:
    guest: attribute_get(layout_attributes, matLayout, attr, buf, sizeInBytes, sizeWritten)
  cublasLtMatmulDescCreate:
    args: {matmulDesc: out}
    guest: CREATE(matmulDesc, operation_init(*matmulDesc, SIZE_MAX, computeType, scaleType))
  cublasLtMatmulDescInit_internal: {guest: operation_init}
  cublasLtMatmulDescDestroy: {guest: descriptor_free(matmulDesc)}
  cublasLtMatmulDescSetAttribute:
    {args: *set, guest: "attribute_set(operation_attributes, matmulDesc, attr, buf, sizeInBytes)"}
  cublasLtMatmulDescGetAttribute:
    guest: attribute_get(operation_attributes, matmulDesc, attr, buf, sizeInBytes, sizeWritten)
  cublasLtMatmulPreferenceCreate:
    {args: {pref: out}, guest: "CREATE(pref, preference_init(*pref, SIZE_MAX))"}
  cublasLtMatmulPreferenceInit_internal: {guest: preference_init}
  cublasLtMatmulPreferenceDestroy: {guest: descriptor_free(pref)}
  cublasLtMatmulPreferenceSetAttribute:
    {args: *set, guest: "attribute_set(preference_attributes, pref, attr, buf, sizeInBytes)"}
  cublasLtMatmulPreferenceGetAttribute:
    guest: attribute_get(preference_attributes, pref, attr, buf, sizeInBytes, sizeWritten)
  cublasLtMatrixTransformDescCreate:
    args: {transformDesc: out}
    guest: CREATE(transformDesc, transformation_init(*transformDesc, SIZE_MAX, scaleType))
  cublasLtMatrixTransformDescInit_internal: {guest: transformation_init}
  cublasLtMatrixTransformDescDestroy: {guest: descriptor_free(transformDesc)}
  cublasLtMatrixTransformDescSetAttribute:
    args: *set
    guest: attribute_set(transformation_attributes, transformDesc, attr, buf, sizeInBytes)
  cublasLtMatrixTransformDescGetAttribute:
    guest: attribute_get(transformation_attributes, transformDesc, attr, buf, sizeInBytes,
      sizeWritten)

  # Work
  lt_matmul:
    number: 0x2010
    mode: [async, capturable]
    params: cublasLtHandle_t handle, CUstream stream, const struct proto_matmul *problem,
      const struct proto_operands *operands, uint64_t algo, const void *alpha, const void *beta,
      const void *A, const void *B, const void *C, void *D, void *workspace, size_t workspace_size
    args:
      handle: &handle {or: blas}
      problem: in
      operands: in
      alpha: {in: alpha_size(problem), where: alpha_is_on_device(problem->operation.pointer_mode)}
      beta: {in: beta_size(problem), where: beta_is_on_device(problem->operation.pointer_mode)}
      <<: &matrices
        A: {span: "layout_span(&problem->layouts[0])"}
        B: {span: "layout_span(&problem->layouts[1])"}
        C: {span: "layout_span(&problem->layouts[2])"}
      D: {span: "layout_span(&problem->layouts[3])"}
      workspace: {span: workspace_size}
    before: work_prepare(command, lt_multiply)
    worker: work_run(command, lt_multiply)
  cublasLtMatmul: {guest: matmul, args: {alpha: &peek {in: 4}, beta: *peek, algo: in}}
  lt_transform:
    number: 0x2011
    mode: [async, capturable]
    params: cublasLtHandle_t handle, CUstream stream, const struct proto_transform *problem,
      const void *alpha, const void *beta, const void *A, const void *B, void *C
    args:
      <<: *matrices
      handle: *handle
      problem: in
      alpha: {in: "transform_scale_size(problem, 0)",
              where: &on_device alpha_is_on_device(problem->operation.pointer_mode)}
      beta: {in: "transform_scale_size(problem, 1)", where: *on_device}
    before: work_prepare(command, lt_transform)
    worker: work_run(command, lt_transform)
  cublasLtMatrixTransform: {guest: transform, args: {alpha: *peek, beta: *peek}}

  # Algorithms
  lt_heuristics:
    number: 0x2020
    params: cublasLtHandle_t handle, const struct proto_matmul *problem,
      const struct proto_alignments *alignments, const struct proto_preference *preference,
      int wanted, struct proto_heuristic *results, int *count
    args: {handle: *handle, problem: in, alignments: in, preference: in, count: out,
           results: {out: wanted, max: 256}}
    before: needs_context(command)
    worker: lt_heuristics
  cublasLtMatmulAlgoGetHeuristic:
    args: {heuristicResultsArray: {out: requestedAlgoCount}, returnAlgoCount: out}
    guest: heuristics
  cublasLtHeuristicsCacheGetCapacity:
    {args: {capacity: out}, guest: "PUT(capacity, cache_capacity)", guest_only: true}
  cublasLtHeuristicsCacheSetCapacity: {guest: cache_resize, guest_only: true}
  lt_algo_check:
    number: 0x2021
    params: cublasLtHandle_t handle, const struct proto_matmul *problem,
      const struct proto_alignments *alignments, uint64_t algo, struct proto_heuristic *result
    args: {handle: *handle, problem: in, alignments: in, result: out}
    before: needs_context(command)
    worker: lt_algo_check
  cublasLtMatmulAlgoCheck: {args: {algo: in, result: out}, guest: algo_check}
  cublasLtMatmulAlgoGetIds:
    number: 0x2022
    args: {lightHandle: *handle, algoIdsArray: {out: requestedAlgoCount}, returnAlgoCount: out}
    before: needs_context(command)
    guest: algo_ids
  lt_algo_init:
    number: 0x2023
    params: cublasLtHandle_t handle, cublasComputeType_t compute_type, const cudaDataType_t *types,
      int id, uint64_t *algo
    args: {handle: *handle, types: {in: 5}, algo: out}
    before: needs_context(command)
    worker: lt_algo_init
  cublasLtMatmulAlgoInit: {args: {algo: out}, guest: algo_init}
  lt_algo_get:
    number: 0x2024
    params: uint64_t algo, bool capability, int attribute, size_t size, void *value, size_t *written
    args: {value: {out: size, max: 65536}, written: out}
    before: needs_context(command)
    worker: lt_algo_get
  cublasLtMatmulAlgoCapGetAttribute:
    args: &get {algo: in, buf: {out: sizeInBytes}, sizeWritten: out}
    guest: algo_get(algo, true, attr, buf, sizeInBytes, sizeWritten)
  cublasLtMatmulAlgoConfigGetAttribute:
    {args: *get, guest: "algo_get(algo, false, attr, buf, sizeInBytes, sizeWritten)"}
  lt_algo_set:
    number: 0x2025
    params: uint64_t algo, cublasLtMatmulAlgoConfigAttributes_t attribute, size_t size,
      const void *value, uint64_t *changed
    args: {value: {in: size, max: 8}, changed: out}
    before: needs_context(command)
    worker: lt_algo_set
  cublasLtMatmulAlgoConfigSetAttribute: {args: {<<: *set, algo: in}, guest: algo_set}

# One that gives out a new algorithm is recorded by worker/cublas/token.c.
leaves:
  nothing: [lt_(heuristics|algo_.*), cublasLtMatmulAlgoGetIds]

# NVIDIA's library exports these for its siblings, and no header declares them.
unlisted:
  - cublasLt{ACC,BII,BSB,BSS,CCC,DDD,HHH,HSH,HSS,KCC,KCK,SSS,TSS,TST,VCC,VCV,ZZZ}Matmul{,AlgoCheck}
  - "cublasLt{ACC,BII,BSB,BSS,CCC,DDD,HHH,HSH,HSS,KCC,KCK,SSS,TSS,TST,VCC,VCV,ZZZ}MatmulAlgo\
    {CapGetAttribute,GetHeuristic,GetIds,Init}"
  - cublasLt{LegacyGemm,_for_cublas_}{BII,BSS,CCC,DDD,HHH,HSH,HSS,SSS,TSS,TST,ZZZ}
  - cublasLtLegacyGemm{ACC,UtilizationCCC,UtilizationDDD,UtilizationZZZ}
  - cublasLtHeuristicsCache{Create,Destroy,Get,Put}
  - cublasLt{Get,Set}EnvironmentMode
  - cublasLt{AlgoCharacteristicGetAttribute,ClearNvjetCache,CtxInit,HeuristicLutSerializeEntry}
  - cublasLt{MatmulAlgoConfigGetAttributeRange,ShutdownCtx}

absent:
  it would have the host's library write files, or call the guest's code: cublasLtLogger.*
  these settings of emulated floating point are not forwarded: cublasLtEmulation.*
  grouped layouts are not forwarded: cublasLtGrouped.*
  it is not forwarded: .*
