# SPDX-License-Identifier: MIT
# cuBLAS 12 and 13. Documentation/specification.rst explains the keys, and cublas.lock holds what
# crosses a channel.
library: cublas
number: 1
soname: libcublas.so
opener: cublas_open
list: ../../../../Documentation/cublas.inc
facts:
  file: ../../nvidia/cublas.json
  directory: cu13/include
  header: cublas_v2.h
  prefix: cublas
  # Only C++ sees the routines for 16-bit floats. The old API cannot be included with the new.
  in_cxx:
    - |
      #define __CUDA_FP16_H__
      #define __CUDA_BF16_H__
      struct __half { unsigned short bits; };
      struct __nv_bfloat16 { unsigned short bits; };
      #include "cublasXt.h"
    - '#include "cublas.h"'
includes:
  wire: [forward/wire/cublas/span.h]
  guest: [forward/guest/cublas/hooks.h]
  worker: [forward/worker/cublas/hooks.h]
statuses:
  CUDA_ERROR_INVALID_VALUE: CUBLAS_STATUS_INVALID_VALUE
  CUDA_ERROR_OUT_OF_MEMORY: CUBLAS_STATUS_ALLOC_FAILED
  CUDA_ERROR_NOT_SUPPORTED: CUBLAS_STATUS_NOT_SUPPORTED
  CUDA_ERROR_NOT_INITIALIZED: CUBLAS_STATUS_NOT_INITIALIZED
  CUDA_ERROR_INVALID_CONTEXT: CUBLAS_STATUS_NOT_INITIALIZED
  CUDA_ERROR_CONTEXT_IS_DESTROYED: CUBLAS_STATUS_NOT_INITIALIZED
  other: CUBLAS_STATUS_EXECUTION_FAILED

objects:
  blas: {type: cublasHandle_t, invalid: CUDA_ERROR_NOT_INITIALIZED, worker: blas_ops, saved: calls}

types:
  # What a handle's setters have set, besides its stream, pointer mode and workspace.
  struct proto_blas_modes: cublasMath_t math, cublasAtomicsMode_t atomics, int sm_count,
    cublasEmulationStrategy_t emulation, uint32_t has_workspace

functions:
  cublasCreate_v2: {number: 0x1001, mode: blocks, args: {handle: new}, guest: blas_create,
                    before: needs_context(command)}
  cublasDestroy_v2: {number: 0x1002, args: {handle: destroy}, guest: blas_destroy}
  cublasSetStream_v2: {guest: set_stream}
  cublasSetWorkspace_v2: {guest: set_workspace}
  cublasSetPointerMode_v2: {guest: "SET(handle, pointer_mode, mode, mode <= 1)"}
  cublasSetMathMode: {guest: "SET(handle, modes.math, mode, math_mode_exists(mode))"}
  cublasSetAtomicsMode: {guest: "SET(handle, modes.atomics, mode, mode <= 1)"}
  cublasSetSmCountTarget:
    guest: SET(handle, modes.sm_count, smCountTarget, sm_count_fits(smCountTarget))
  cublasSetEmulationStrategy:
    guest: SET(handle, modes.emulation, emulationStrategy, emulationStrategy <= 2)
  cublasGetStream_v2: {args: {streamId: out}, guest: "GET(handle, stream, streamId)"}
  cublasGetPointerMode_v2: {args: {mode: out}, guest: "GET(handle, pointer_mode, mode)"}
  cublasGetMathMode: {args: {mode: out}, guest: "GET(handle, modes.math, mode)"}
  cublasGetAtomicsMode: {args: {mode: out}, guest: "GET(handle, modes.atomics, mode)"}
  cublasGetSmCountTarget:
    {args: {smCountTarget: out}, guest: "GET(handle, modes.sm_count, smCountTarget)"}
  cublasGetEmulationStrategy:
    {args: {emulationStrategy: out}, guest: "GET(handle, modes.emulation, emulationStrategy)"}

  cublasGetVersion_v2: {args: {version: out}, guest: "PUT(version, blas_version)", guest_only: true}
  cublasGetProperty: {args: {value: out}, guest: version_part, guest_only: true}
  cublasGetCudartVersion: {<<: &no_status {guest_only: true, untraced: true},
                           guest: (size_t)runtime_version}
  cublasGetStatusName: {<<: *no_status, guest: status_name}
  cublasGetStatusString: {<<: *no_status, guest: status_text}

  cublasSetVector{,_64}: {guest: "copy_vector(n, elemSize, x, incx, devicePtr, incy, NULL)"}
  cublasGetVector{,_64}: {guest: "copy_vector(n, elemSize, x, incx, y, incy, NULL)"}
  cublasSetVectorAsync{,_64}:
    guest: copy_vector(n, elemSize, hostPtr, incx, devicePtr, incy, &stream)
  cublasGetVectorAsync{,_64}:
    guest: copy_vector(n, elemSize, devicePtr, incx, hostPtr, incy, &stream)
  cublas{Set,Get}Matrix{,_64}: {guest: "copy_matrix(rows, cols, elemSize, A, lda, B, ldb, NULL)"}
  cublas{Set,Get}MatrixAsync{,_64}:
    guest: copy_matrix(rows, cols, elemSize, A, lda, B, ldb, &stream)

routine:
  mode: [async, capturable]
  carries: CUstream stream, bool on_device, void *workspace, size_t workspace_size,
    const struct proto_blas_modes *modes
  guest: routine_send
  before: routine_prepare
  worker: routine_run
  args:
    workspace: {span: workspace_size}
    modes: in
    alpha: &scalar {in: 1, where: on_device}
    beta: *scalar
    result: &result {out: 1, where: on_device}
    x: vector(n, incx)
    y: vector(n, incy)
    AP: packed(n)

routines:
  # Level 1. Some of these do nothing unless the increment is positive.
  cublasI{s,d,c,z}a{max,min}_v2{,_64}: {number: 0x1100, x: &x "vector(n, incx > 0 ? incx : 0)"}
  cublas{S,D,Sc,Dz}{asum,nrm2}_v2{,_64}: {number: 0x1110, x: *x}
  cublas{S,D,C,Cs,Z,Zd}scal_v2{,_64}: {number: 0x1120, x: *x}
  cublas{S,D,C,Z}{axpy,copy,swap}_v2{,_64}: {number: 0x1130}
  cublas{Sdot,Ddot,Cdotu,Cdotc,Zdotu,Zdotc}_v2{,_64}: {number: 0x1150}
  cublas{S,D,C,Cs,Z,Zd}rot_v2{,_64}: {number: 0x1160, c: *scalar, s: *scalar}
  cublas{S,D}rotm_v2{,_64}: {number: 0x1170, param: {in: 5, where: on_device}}
  cublas{S,D,C,Z}rotg_v2:
    {number: 0x1178, a: &updated {updated: 1, where: on_device}, b: *updated, c: *result,
     s: *result}
  cublas{S,D}rotmg_v2:
    {number: 0x117c, d1: *updated, d2: *updated, x1: *updated, y1: *scalar,
     param: {updated: 5, where: on_device}}
  cublasIa{max,min}Ex{,_64}:
    {number: 0x1180, x: &typed_x "typed(xType, vector(n, incx > 0 ? incx : 0))"}
  cublas{Asum,Nrm2}Ex{,_64}:
    number: 0x1184
    x: *typed_x
    result: &typed_result {out: "typed(resultType, 1)", where: on_device}
  cublasScalEx{,_64}:
    {number: 0x1188, x: *typed_x, alpha: &typed_alpha {in: "typed(alphaType, 1)", where: on_device}}
  cublas{Copy,Swap}Ex{,_64}:
    number: 0x118c
    <<: &typed_vectors {x: "typed(xType, vector(n, incx))", y: "typed(yType, vector(n, incy))"}
  cublasAxpyEx{,_64}: {number: 0x1190, <<: *typed_vectors, alpha: *typed_alpha}
  cublasDot{,c}Ex{,_64}: {number: 0x1194, <<: *typed_vectors, result: *typed_result}
  cublasRotEx{,_64}:
    {number: 0x1198, <<: *typed_vectors, c: &cs {in: "typed(csType, 1)", where: on_device}, s: *cs}
  cublasRotmEx{,_64}:
    {number: 0x119a, <<: *typed_vectors, param: {in: "typed(paramType, 5)", where: on_device}}
  cublasRotgEx:
    number: 0x119c
    a: &ab {updated: "typed(abType, 1)", where: on_device}
    b: *ab
    c: {out: "typed(real_part(csType), 1)", where: on_device}
    s: {out: "typed(csType, 1)", where: on_device}
  cublasRotmgEx:
    number: 0x119d
    d1: {updated: "typed(d1Type, 1)", where: on_device}
    d2: {updated: "typed(d2Type, 1)", where: on_device}
    x1: {updated: "typed(x1Type, 1)", where: on_device}
    y1: {in: "typed(y1Type, 1)", where: on_device}
    param: {updated: "typed(paramType, 5)", where: on_device}

  # Level 2
  cublas{S,D,C,Z}gemv_v2{,_64}:
    number: 0x1200
    A: matrix(m, n, lda)
    <<: &gemv {x: "vector(trans ? m : n, incx)", y: "vector(trans ? n : m, incy)"}
  cublas{S,D,C,Z}gbmv_v2{,_64}: {number: 0x1208, <<: *gemv, A: "banded(kl, ku, n, lda)"}
  cublas{Sger,Dger,Cgeru,Cgerc,Zgeru,Zgerc}_v2{,_64}:
    {number: 0x1210, A: "matrix(m, n, lda)", x: "vector(m, incx)"}
  cublas{Ssy,Dsy,Csy,Zsy,Che,Zhe}{mv,r,r2}_v2{,_64}: {number: 0x1220, A: "matrix(n, n, lda)"}
  cublas{Ssb,Dsb,Chb,Zhb}mv_v2{,_64}: {number: 0x1248, A: "banded(k, 0, n, lda)"}
  cublas{Ssp,Dsp,Chp,Zhp}{mv,r,r2}_v2{,_64}: {number: 0x1250}
  cublas{S,D,C,Z}tr{mv,sv}_v2{,_64}: {number: 0x1270, A: "matrix(n, n, lda)"}
  cublas{S,D,C,Z}tb{mv,sv}_v2{,_64}: {number: 0x1280, A: "banded(k, 0, n, lda)"}
  cublas{S,D,C,Z}tp{mv,sv}_v2{,_64}: {number: 0x1290}
  cublas{S,D,C,Z,HSH,HSS,TST,TSS}gemvBatched{,_64}:
    number: 0x12a0
    Aarray: pointers(batchCount, matrix(m, n, lda))
    xarray: pointers(batchCount, vector(1, incx))
    yarray: pointers(batchCount, vector(1, incy))
  cublas{S,D,C,Z,HSH,HSS,TST,TSS}gemvStridedBatched{,_64}:
    number: 0x12b0
    A: strided(batchCount, strideA, matrix(m, n, lda))
    x: "strided(batchCount, stridex, vector(trans ? m : n, incx))"
    y: "strided(batchCount, stridey, vector(trans ? n : m, incy))"

  # Level 3
  cublas{Sgemm_v2,Dgemm_v2,Cgemm_v2,Zgemm_v2,Hgemm,Cgemm3m,Zgemm3m}{,_64}:
    number: 0x1300
    A: operand(transa, m, k, lda)
    B: operand(transb, k, n, ldb)
    C: matrix(m, n, ldc)
  cublas{Sgemm,Dgemm,Cgemm,Zgemm,Hgemm,Cgemm3m}Batched{,_64}:
    number: 0x1310
    <<: &gemm_batched
      Aarray: pointers(batchCount, operand(transa, m, k, lda))
      Barray: pointers(batchCount, operand(transb, k, n, ldb))
      Carray: pointers(batchCount, matrix(m, n, ldc))
  cublas{Sgemm,Dgemm,Cgemm,Zgemm,Hgemm,Cgemm3m}StridedBatched{,_64}:
    number: 0x1320
    A: strided(batchCount, strideA, operand(transa, m, k, lda))
    B: strided(batchCount, strideB, operand(transb, k, n, ldb))
    C: strided(batchCount, strideC, matrix(m, n, ldc))
  cublas{Sgemm,Cgemm,Cgemm3m}Ex{,_64}:
    number: 0x1330
    <<: &gemm_typed
      A: typed(Atype, operand(transa, m, k, lda))
      B: typed(Btype, operand(transb, k, n, ldb))
      C: typed(Ctype, matrix(m, n, ldc))
  cublasGemmEx{,_64}:
    number: 0x1338
    <<:
      - *gemm_typed
      - &scales {alpha: &scale {in: "scale_size(computeType, Ctype)", where: on_device},
                 beta: *scale}
  cublasGemmBatchedEx{,_64}:
    number: 0x133a
    <<: [*gemm_batched, *scales]
    # With 8-bit integers and a negative count, NVIDIA's library takes memory until there is none.
    Carray: "batchCount < 0 ? UINT64_MAX : pointers(batchCount, matrix(m, n, ldc))"
  cublasGemmStridedBatchedEx{,_64}:
    number: 0x133c
    <<: *scales
    A: typed(Atype, strided(batchCount, strideA, operand(transa, m, k, lda)))
    B: typed(Btype, strided(batchCount, strideB, operand(transb, k, n, ldb)))
    C: typed(Ctype, strided(batchCount, strideC, matrix(m, n, ldc)))
  cublas{S,D}gemmGroupedBatched{,_64}:
    number: 0x1340
    <<: &grouped
      {transa_array: &each {in: group_count}, transb_array: *each, m_array: *each, n_array: *each,
       k_array: *each, lda_array: *each, ldb_array: *each, ldc_array: *each, group_size: *each,
       alpha_array: *each, beta_array: *each, Aarray: &groups "pointers(group_count > 0, 1)",
       Barray: *groups, Carray: *groups}
  cublasGemmGroupedBatchedEx{,_64}:
    number: 0x1344
    <<: *grouped
    alpha_array: &each_scale {in: "repeated(group_count, scale_size(computeType, Ctype))"}
    beta_array: *each_scale
  cublas{Ssy,Dsy,Csy,Zsy,Che,Zhe}mm_v2{,_64}:
    number: 0x1350
    <<: &sided {A: "square(side ? n : m, lda)", B: "matrix(m, n, ldb)", C: "matrix(m, n, ldc)"}
  cublas{S,D,C,Z}trmm_v2{,_64}: {number: 0x1360, <<: *sided}
  cublas{S,D,C,Z}trsm_v2{,_64}:
    {number: 0x1368, A: "square(side ? n : m, lda)", B: "matrix(m, n, ldb)"}
  cublas{S,D,C,Z}trsmBatched{,_64}:
    number: 0x1370
    A: "pointers(batchCount, square(side ? n : m, lda))"
    B: pointers(batchCount, matrix(m, n, ldb))
  cublas{Ssy,Dsy,Csy,Zsy,Che,Zhe}rk_v2{,_64}:
    {number: 0x1380, <<: &rank_k {A: "operand(trans, n, k, lda)", C: "square(n, ldc)"}}
  cublas{Ssy,Dsy,Csy,Zsy,Che,Zhe}{r2k_v2,rkx}{,_64}:
    {number: 0x1390, <<: *rank_k, B: "operand(trans, n, k, ldb)"}
  cublasC{sy,he}rk{,3m}Ex{,_64}:
    number: 0x13b0
    A: typed(Atype, operand(trans, n, k, lda))
    C: typed(Ctype, square(n, ldc))

  # Extensions
  cublas{S,D,C,Z}geam{,_64}:
    number: 0x1400
    A: operand(transa, m, n, lda)
    B: operand(transb, m, n, ldb)
    C: matrix(m, n, ldc)
  cublas{S,D,C,Z}dgmm{,_64}:
    number: 0x1408
    A: matrix(m, n, lda)
    x: "vector(mode ? n : m, incx)"
    C: matrix(m, n, ldc)
  cublas{S,D,C,Z}{tpttr,trttp}: {number: 0x1410, A: "square(n, lda)"}
  cublas{S,D,C,Z}getrfBatched:
    number: 0x1418
    <<: &lu {A: "pointers(batchSize, square(n, lda))", P: "matrix(n, batchSize, n)",
             info: "vector(batchSize, 1)"}
  cublas{S,D,C,Z}getriBatched: {number: 0x141c, <<: *lu, C: "pointers(batchSize, square(n, ldc))"}
  cublas{S,D,C,Z}matinvBatched:
    number: 0x1420
    A: pointers(batchSize, square(n, lda))
    Ainv: pointers(batchSize, square(n, lda_inv))
    info: vector(batchSize, 1)
  # In these, `info` is in the host's memory whatever the pointer mode.
  cublas{S,D,C,Z}getrsBatched:
    number: 0x1424
    Aarray: pointers(batchSize, square(n, lda))
    devIpiv: matrix(n, batchSize, n)
    Barray: pointers(batchSize, matrix(n, nrhs, ldb))
    info: &info {updated: 1}
  cublas{S,D,C,Z}geqrfBatched:
    number: 0x1428
    Aarray: pointers(batchSize, matrix(m, n, lda))
    TauArray: pointers(batchSize, 1)
    info: *info
  cublas{S,D,C,Z}gelsBatched:
    number: 0x142c
    Aarray: pointers(batchSize, matrix(m, n, lda))
    Carray: pointers(batchSize, matrix(m, nrhs, ldc))
    devInfoArray: vector(batchSize, 1)
    info: *info

# NVIDIA's library exports these for its siblings, such as cuSOLVER, and no header declares them.
unlisted:
  - cublas{S,D,C,Z}bdmm
  - cublas{Get,Set}{Backdoor,EnvironmentMode}
  - cublasSetBackdoorEx

absent:
  cuBLASXt spreads work over several GPUs, and a process has one: cublasXt.*
  it would have the host's library write files, or call the guest's code: cublas.*Logger.*
  these settings of emulated floating point are not forwarded: .*(FixedPoint|SpecialValues).*
  it is not forwarded: cublas(Uint8gemmBias|Xerbla)
  it is of the old API in cublas.h, and only that of cublas_v2.h is forwarded: .*
