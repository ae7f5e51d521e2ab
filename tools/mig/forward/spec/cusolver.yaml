# SPDX-License-Identifier: MIT
# The dense routines of cuSOLVER 11 and 12. Each waits for its status. The worker asks the library
# how much workspace a routine needs, checks the device's, and supplies the host's itself.
library: cusolver
number: 5
extends: cublas.yaml
soname: libcusolver.so
opener: cusolver_open
list: ../../../../Documentation/cusolver.inc
facts:
  file: ../../nvidia/cusolver.json
  directory: cu13/include
  header: cusolverDn.h
  prefix: cusolver
  # Programs that use only the dense routines link with these too.
  in_cxx:
    - |
      #include "cusolverRf.h"
      #include "cusolverSp.h"
      #include "cusolverSp_LOWLEVEL_PREVIEW.h"
includes:
  wire: [forward/wire/cusolver/span.h]
  guest: [forward/guest/cusolver/hooks.h]
  worker: [forward/worker/cusolver/hooks.h]
statuses:
  CUDA_ERROR_INVALID_VALUE: CUSOLVER_STATUS_INVALID_VALUE
  CUDA_ERROR_INVALID_HANDLE: CUSOLVER_STATUS_INVALID_VALUE
  CUDA_ERROR_OUT_OF_MEMORY: CUSOLVER_STATUS_ALLOC_FAILED
  CUDA_ERROR_NOT_SUPPORTED: CUSOLVER_STATUS_NOT_SUPPORTED
  CUDA_ERROR_NOT_INITIALIZED: CUSOLVER_STATUS_NOT_INITIALIZED
  CUDA_ERROR_INVALID_CONTEXT: CUSOLVER_STATUS_NOT_INITIALIZED
  CUDA_ERROR_CONTEXT_IS_DESTROYED: CUSOLVER_STATUS_NOT_INITIALIZED
  other: CUSOLVER_STATUS_EXECUTION_FAILED

objects:
  solver: {type: cusolverDnHandle_t, invalid: CUDA_ERROR_NOT_INITIALIZED, worker: solver_ops,
           saved: calls}
  solver_params: {type: cusolverDnParams_t, contextless: true, saved: calls}
  syevj: {type: syevjInfo_t, contextless: true, saved: calls}
  gesvdj: {type: gesvdjInfo_t, contextless: true, saved: calls}

functions:
  cusolverDnCreate: {number: 0x5001, mode: blocks, args: {handle: new}, guest: solver_create,
                     before: needs_context(command)}
  cusolverDnDestroy: {number: 0x5002, mode: blocks, args: {handle: destroy}, guest: solver_destroy}
  cusolverDnSetStream: {guest: "handle ? (handle->stream = streamId, 0) : NO_HANDLE"}
  cusolverDnGetStream:
    {args: {streamId: out}, guest: "handle ? PUT(streamId, handle->stream) : NO_HANDLE"}
  cusolverGetVersion: {number: 0x5003, mode: contextless, args: {version: out},
                       guest: "ASK_ANYWHERE(cusolverGetVersion, version)"}
  cusolverGetProperty: {number: 0x5004, mode: contextless, args: {value: out},
                        guest: "ASK_ANYWHERE(cusolverGetProperty, type, value)"}

  cusolverDnCreateParams: {number: 0x5010, mode: contextless, args: {params: new},
                           guest: "ASK_ANYWHERE(cusolverDnCreateParams, params)"}
  cusolverDnCreateSyevjInfo: {number: 0x5011, mode: contextless, args: {info: new},
                              guest: "ASK_ANYWHERE(cusolverDnCreateSyevjInfo, info)"}
  cusolverDnCreateGesvdjInfo: {number: 0x5012, mode: contextless, args: {info: new},
                               guest: "ASK_ANYWHERE(cusolverDnCreateGesvdjInfo, info)"}
  cusolverDnDestroyParams: {number: 0x5013, mode: contextless, args: {params: destroy}}
  cusolverDnDestroy{Syevj,Gesvdj}Info: {number: 0x5014, mode: contextless, args: {info: destroy}}
  cusolverDnSetAdvOptions: {number: 0x5016, mode: contextless}
  cusolverDnX{syevj,gesvdj}Set{Tolerance,MaxSweeps,SortEig}: {number: 0x5017, mode: contextless}

routine:
  mode: async
  carries: CUstream stream
  tasks: true
  guest: solver_send
  before: task_prepare
  worker: solver_run
  query:
    suffix: _bufferSize
    results:
      lwork: "&task->elements"
      workspaceInBytesOnDevice: "&task->device_bytes"
      workspaceInBytesOnHost: "&task->host_bytes"
      h_meig: meig64
  args:
    params: optional
    work: {span: lwork, passed: "WORKSPACE(task, work)"}
    Work: {span: Lwork, passed: "WORKSPACE(task, Work)"}
    Workspace: {span: 0, passed: "WORKSPACE(task, Workspace)"}
    d_work: {span: lwork, passed: "WORKSPACE(task, d_work)"}
    bufferOnDevice:
      {span: workspaceInBytesOnDevice, passed: "task_own(task, bufferOnDevice, task->device_bytes)"}
    bufferOnHost: [value, {passed: host_workspace(task)}]
    workspaceInBytesOnHost: {passed: task->host_bytes}
    info: &one {span: 1}
    devInfo: *one
    d_info: *one
    A: square(n, lda)
    B: matrix(n, nrhs, ldb)
    W: vector(n, 1)
    S: least(m, n)
    meig: &result {out: 1}

routines:
  cusolverDnSet{DeterministicMode,MathMode,EmulationStrategy}: {number: 0x5020}
  cusolverDnGet{DeterministicMode,MathMode}: {number: 0x5023, mode: *result}
  cusolverDnGetEmulationStrategy: {number: 0x5025, strategy: *result}
  cusolverDnX{syevj,gesvdj}GetResidual: {number: 0x5026, info: null, residual: *result}
  cusolverDnX{syevj,gesvdj}GetSweeps: {number: 0x5028, info: null, executed_sweeps: *result}

  # Linear systems
  cusolverDn{S,D,C,Z}{potrf,potri,lauum}{,_bufferSize}: {number: 0x5100}
  cusolverDn{S,D,C,Z}potrs: {number: 0x5118}
  cusolverDn{S,D,C,Z}potrfBatched:
    {number: 0x511c, Aarray: &each "vector(batchSize, 1)", infoArray: *each}
  cusolverDn{S,D,C,Z}potrsBatched: {number: 0x5120, A: *each, B: *each}
  cusolverDn{S,D,C,Z}getrf{,_bufferSize}:
    {number: 0x5128, A: &general "matrix(m, n, lda)", devIpiv: &least "least(m, n)"}
  cusolverDn{S,D,C,Z}getrs: {number: 0x5130, devIpiv: &n "vector(n, 1)"}
  cusolverDn{S,D,C,Z}laswp:
    {number: 0x5134, A: "matrix(k2, n, lda)", devIpiv: "vector(k2 - k1 + 1LL, incx)"}
  cusolverDn{S,D,C,Z}{sytrf,sytri}{,_bufferSize}: {number: 0x5138, ipiv: *n}

  # Orthogonal factors
  cusolverDn{S,D,C,Z}geqrf{,_bufferSize}: {number: 0x5150, A: *general, TAU: *least}
  cusolverDn{Sor,Dor,Cun,Zun}gqr{,_bufferSize}:
    {number: 0x5158, A: *general, tau: &k "vector(k, 1)"}
  cusolverDn{Sor,Dor,Cun,Zun}mqr{,_bufferSize}:
    {number: 0x5160, A: "matrix(side ? n : m, k, lda)", tau: *k, C: &c "matrix(m, n, ldc)"}
  cusolverDn{S,D,C,Z}gebrd{,_bufferSize}:
    {number: 0x5168, A: *general, D: *least, E: &short "least(m - 1LL, n - 1LL)", TAUQ: *least,
     TAUP: *least}
  cusolverDn{Sor,Dor,Cun,Zun}gbr{,_bufferSize}:
    {number: 0x5170, A: *general, tau: "least(side ? n : m, k)"}
  cusolverDn{Ssy,Dsy,Che,Zhe}trd{,_bufferSize}:
    {number: 0x5178, d: *n, e: &below "vector(n - 1LL, 1)", tau: *below}
  cusolverDn{Sor,Dor,Cun,Zun}gtr{,_bufferSize}: {number: 0x5180, tau: *below}
  cusolverDn{Sor,Dor,Cun,Zun}mtr{,_bufferSize}:
    {number: 0x5188, A: "square(side ? n : m, lda)", tau: "vector((side ? n : m) - 1LL, 1)", C: *c}

  # Eigenvalues and singular values
  cusolverDn{Ssy,Dsy,Che,Zhe}{evd,evdx,evj}{,_bufferSize}: {number: 0x5200}
  cusolverDn{Ssy,Dsy,Che,Zhe}{gvd,gvdx,gvj}{,_bufferSize}: {number: 0x5218, B: "square(n, ldb)"}
  cusolverDn{Ssy,Dsy,Che,Zhe}evjBatched{,_bufferSize}:
    {number: 0x5230, A: "stacked(batchSize, n, n, lda)", W: "repeated(batchSize, vector(n, 1))",
     info: *each}
  cusolverDn{S,D,C,Z}gesvd{,_bufferSize}:
    {number: 0x5238, A: *general, U: "matrix(m, vectors(jobu, m, n), ldu)",
     VT: "matrix(vectors(jobvt, n, m), n, ldvt)", rwork: *short}
  cusolverDn{S,D,C,Z}gesvdj{,_bufferSize}:
    {number: 0x5240, A: *general, U: "matrix(jobz ? m : 0, econ ? least(m, n) : m, ldu)",
     V: "matrix(jobz ? n : 0, econ ? least(m, n) : n, ldv)"}
  cusolverDn{S,D,C,Z}gesvdjBatched{,_bufferSize}:
    {number: 0x5248, A: "stacked(batchSize, m, n, lda)", S: "repeated(batchSize, least(m, n))",
     U: "stacked(jobz ? batchSize : 0, m, m, ldu)", V: "stacked(jobz ? batchSize : 0, n, n, ldv)",
     info: *each}
  cusolverDn{S,D,C,Z}gesvdaStridedBatched{,_bufferSize}:
    number: 0x5250
    d_A: strided(batchSize, strideA, matrix(m, n, lda))
    d_S: strided(batchSize, strideS, vector(rank, 1))
    d_U: "strided(jobz ? batchSize : 0, strideU, matrix(m, rank, ldu))"
    d_V: "strided(jobz ? batchSize : 0, strideV, matrix(n, rank, ldv))"
    d_info: *each
    h_R_nrmF: [optional, {out: batchSize}]

  # The routines that take their types as arguments
  cusolverDnX{potrf,trtri}{,_bufferSize}:
    {number: 0x5300, A: &square "typed(dataTypeA, square(n, lda))"}
  cusolverDnXpotrs: {number: 0x5304, A: *square, B: &b "typed(dataTypeB, matrix(n, nrhs, ldb))"}
  cusolverDnXgetrf{,_bufferSize}:
    {number: 0x5305, A: &typed "typed(dataTypeA, matrix(m, n, lda))", ipiv: *least}
  cusolverDnX{getrs,sytrs,sytrs_bufferSize}: {number: 0x5307, A: *square, B: *b, ipiv: *n}
  cusolverDnXgeqrf{,_bufferSize}:
    {number: 0x530a, A: *typed, tau: "typed(dataTypeTau, least(m, n))"}
  cusolverDnXlarft{,_bufferSize}:
    {number: 0x530c, V: "typed(dataTypeV, matrix(n, k, ldv))",
     tau: "typed(dataTypeTau, vector(k, 1))", T: "typed(dataTypeT, square(k, ldt))"}
  cusolverDnXsyevd{,_bufferSize}:
    {number: 0x530e, A: *square, W: &w "typed(dataTypeW, vector(n, 1))"}
  cusolverDnXsyevdx{,_bufferSize}:
    {number: 0x5310, A: *square, W: *w, meig64: *result,
     vl: &bound [optional, {in: "bound_size(dataTypeA, dataTypeW)"}], vu: *bound}
  cusolverDnXsyevBatched{,_bufferSize}:
    {number: 0x5312, A: "typed(dataTypeA, stacked(batchSize, n, n, lda))",
     W: "typed(dataTypeW, repeated(batchSize, vector(n, 1)))", info: *each}
  cusolverDnXgeev{,_bufferSize}:
    {number: 0x5314, A: *square, W: "2 * typed(real_part(dataTypeW), vector(n, 1))",
     VL: "typed(dataTypeVL, square(jobvl ? n : 0, ldvl))",
     VR: "typed(dataTypeVR, square(jobvr ? n : 0, ldvr))"}
  cusolverDnXgesvd{,_bufferSize}:
    {number: 0x5316, A: *typed, S: &s "typed(dataTypeS, least(m, n))",
     U: "typed(dataTypeU, matrix(m, vectors(jobu, m, n), ldu))",
     VT: "typed(dataTypeVT, matrix(vectors(jobvt, n, m), n, ldvt))"}
  cusolverDnXgesvdp{,_bufferSize}:
    {number: 0x5318, A: *typed, S: *s, h_err_sigma: [optional, *result],
     U: "typed(dataTypeU, matrix(jobz ? m : 0, econ ? least(m, n) : m, ldu))",
     V: "typed(dataTypeV, matrix(jobz ? n : 0, econ ? least(m, n) : n, ldv))"}

leaves:
  sets:
    cusolverDnSetAdvOptions: [params, function]
    cusolverDnX(syevj|gesvdj)Set.*: info
  nothing: [cusolverGet(Version|Property)]

absent:
  it would have the host's library write files, or call the guest's code: cusolverDnLogger.*
  only the dense routines are forwarded: cusolver(Sp|Rf).*
  iterative refinement is not forwarded: cusolverDn(IRS.*|..ge(sv|ls)(_bufferSize)?)
  it is not forwarded: .*
