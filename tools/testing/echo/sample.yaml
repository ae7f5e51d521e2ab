# SPDX-License-Identifier: GPL-2.0
# Only the tests' worker has this library.
library: sample
number: 15
soname: libsample.so.1
facts: {file: sample.json, directory: ., header: sample.h}
statuses:
  CUDA_ERROR_INVALID_VALUE: SAMPLE_INVALID
  CUDA_ERROR_INVALID_HANDLE: SAMPLE_INVALID
  CUDA_ERROR_NOT_SUPPORTED: SAMPLE_UNSUPPORTED
  other: SAMPLE_FAILED

objects:
  sample_handle: {type: sampleHandle, saved: calls}
  sample_plan: {type: samplePlan, saved: calls}

structs:
  struct sample_shape:
    {plan: optional, data: device, layout: {plain_if: rank <= 1}, reserved: zero}

functions:
  sampleCreate: {number: 0xf001, mode: async, args: {handle: [new, chosen]}}
  sampleDestroy: {number: 0xf002, mode: async, args: {handle: destroy}}
  samplePlanCreate: {number: 0xf003, args: {name: text, sizes: {in: rank}, plan: {new: handle}}}
  samplePlanDestroy: {number: 0xf004, args: {plan: destroy}}
  samplePlanList:
    number: 0xf005
    args: {plans: [optional, {out: "*count", new: handle}], count: inout}
  samplePlanOwner: {number: 0xf006, args: {owner: out}}
  sampleMultiply:
    number: 0xf007
    mode: [async, capturable]
    args: {alpha: in, a: {device: m * sizeof(float)}, bias: [device, optional], c: device}
  sampleDescribe:
    number: 0xf008
    args: {shapes: {in: count, max: 4}, order: [optional, {in: 3}], scale: out, text: {out: size}}
  sampleLimits: {number: 0xf009, mode: contextless, args: {a: out, b: out, c: out, d: out, e: out}}
  sampleSetCallback: {absent: the worker cannot call the guest's code}

leaves:
  nothing: [samplePlanOwner, sampleDescribe, sampleLimits]
