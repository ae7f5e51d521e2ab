# SPDX-License-Identifier: MIT
# cuFFT 11 and 12. Every way to make a plan becomes the most general one, and the guest keeps a
# plan's stream and work area, which each transform carries.
library: cufft
number: 4
extends: cublas.yaml
soname: libcufft.so
opener: cufft_open
list: ../../../../Documentation/cufft.inc
facts: {file: ../../nvidia/cufft.json, directory: cu13/include, header: cufftXt.h, prefix: cufft}
includes:
  wire: [forward/wire/cufft/span.h]
  guest: [forward/guest/cufft/hooks.h]
  worker: [forward/worker/cufft/hooks.h]
statuses:
  CUDA_ERROR_INVALID_VALUE: CUFFT_INVALID_VALUE
  CUDA_ERROR_OUT_OF_MEMORY: CUFFT_ALLOC_FAILED
  CUDA_ERROR_NOT_SUPPORTED: CUFFT_NOT_SUPPORTED
  CUDA_ERROR_NOT_INITIALIZED: CUFFT_INVALID_PLAN
  CUDA_ERROR_INVALID_CONTEXT: CUFFT_SETUP_FAILED
  CUDA_ERROR_CONTEXT_IS_DESTROYED: CUFFT_SETUP_FAILED
  other: CUFFT_EXEC_FAILED

objects:
  fft: {type: struct proto_fft_plan *, invalid: CUDA_ERROR_NOT_INITIALIZED, worker: fft_ops,
        saved: calls}

types:
  enum proto_fft_aim: {FFT_MEASURE: 0, FFT_MAKE: 1, FFT_MAKE_WITH_WORK_AREA: 2}
  # Without `is_advanced` the data are packed, and only the type counts.
  struct proto_fft_side: long long embed[3], long long stride, long long distance,
    cudaDataType type, uint32_t is_advanced
  struct proto_fft: long long n[3], long long batch, struct proto_fft_side in,
    struct proto_fft_side out, int rank, cudaDataType type

functions:
  cufftCreate: {args: {handle: out}, guest: plan_create}
  cufftDestroy: {guest: plan_destroy}
  fft_create: {number: 0x4001, params: struct proto_fft_plan **made, args: {made: new},
               before: needs_context(command), worker: fft_create}
  fft_destroy: {number: 0x4002, params: struct proto_fft_plan *plan, args: {plan: destroy},
                host: cufftDestroy}
  cufftGetVersion: {number: 0x4003, mode: contextless, args: {version: out},
                    guest: "ASK_ANYWHERE(cufftGetVersion, version)"}
  cufftGetProperty: {number: 0x4004, mode: contextless, args: {value: out},
                     guest: "ASK_ANYWHERE(cufftGetProperty, type, value)"}

  fft_plan:
    number: 0x4005
    params: struct proto_fft_plan *plan, const struct proto_fft *shape, enum proto_fft_aim aim,
      size_t *work_size
    args: {shape: in, work_size: out}
    before: needs_context(command)
    worker: fft_plan
  cufftSetAutoAllocation: {guest: plan_set_allocation}
  cufftMakePlan1d: {guest: "plan_make(plan, simple(1, nx, 0, 0, type, batch), workSize)"}
  cufftMakePlan2d: {guest: "plan_make(plan, simple(2, nx, ny, 0, type, 1), workSize)"}
  cufftMakePlan3d: {guest: "plan_make(plan, simple(3, nx, ny, nz, type, 1), workSize)"}
  cufftMakePlanMany{,64}: {guest: "plan_make(plan, MANY, workSize)"}
  cufftXtMakePlanMany: {guest: "plan_make(plan, TYPED, workSize)"}
  cufftPlan1d: {guest: "plan_new(plan, simple(1, nx, 0, 0, type, batch))"}
  cufftPlan2d: {guest: "plan_new(plan, simple(2, nx, ny, 0, type, 1))"}
  cufftPlan3d: {guest: "plan_new(plan, simple(3, nx, ny, nz, type, 1))"}
  cufftPlanMany: {guest: "plan_new(plan, MANY)"}
  cufftGetSize1d: {guest: "plan_measure(handle, simple(1, nx, 0, 0, type, batch), workSize)"}
  cufftGetSize2d: {guest: "plan_measure(handle, simple(2, nx, ny, 0, type, 1), workSize)"}
  cufftGetSize3d: {guest: "plan_measure(handle, simple(3, nx, ny, nz, type, 1), workSize)"}
  cufftGetSizeMany: {guest: "plan_measure(handle, MANY, workArea)"}
  cufftGetSizeMany64: {guest: "plan_measure(plan, MANY, workSize)"}
  cufftXtGetSizeMany: {guest: "plan_measure(plan, TYPED, workSize)"}
  cufftEstimate1d: {guest: "plan_estimate(simple(1, nx, 0, 0, type, batch), workSize)"}
  cufftEstimate2d: {guest: "plan_estimate(simple(2, nx, ny, 0, type, 1), workSize)"}
  cufftEstimate3d: {guest: "plan_estimate(simple(3, nx, ny, nz, type, 1), workSize)"}
  cufftEstimateMany: {guest: "plan_estimate(MANY, workSize)"}
  cufftGetSize: {guest: plan_work_size}

  fft_execute:
    number: 0x4006
    mode: [async, capturable]
    params: struct proto_fft_plan *plan, CUstream stream, int direction, void *in, uint64_t in_size,
      void *out, uint64_t out_size, void *work, uint64_t work_size
    args: {in: {device: in_size}, out: {device: out_size}, work: {span: work_size}}
    before: task_prepare(command)
    worker: task_run(command, fft_execute)
  cufftSetStream: {guest: plan_set_stream}
  cufftSetWorkArea: {guest: plan_set_work_area}
  cufftXtExec: {guest: "plan_run(plan, ANY_TYPE, input, output, direction)"}
  cufftExecC2C: {guest: "plan_run(plan, CUFFT_C2C, idata, odata, direction)"}
  cufftExecZ2Z: {guest: "plan_run(plan, CUFFT_Z2Z, idata, odata, direction)"}
  cufftExecR2C: {guest: "plan_run(plan, CUFFT_R2C, idata, odata, CUFFT_FORWARD)"}
  cufftExecD2Z: {guest: "plan_run(plan, CUFFT_D2Z, idata, odata, CUFFT_FORWARD)"}
  cufftExecC2R: {guest: "plan_run(plan, CUFFT_C2R, idata, odata, CUFFT_INVERSE)"}
  cufftExecZ2D: {guest: "plan_run(plan, CUFFT_Z2D, idata, odata, CUFFT_INVERSE)"}

leaves:
  sets: {fft_plan: [plan, aim]}
  nothing: [cufftGet(Version|Property)]

absent:
  it would link the guest's code into the host's library: .*Callback.*
  a plan is for one device: cufftXt(SetGPUs|Malloc|Memcpy|Free|SetWorkArea|ExecDescriptor.*|QueryPlan)
  it is not forwarded: .*
