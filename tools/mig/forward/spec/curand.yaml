# SPDX-License-Identifier: MIT
# cuRAND 10's host API. Each call waits, so that a generator's numbers come in the program's order.
library: curand
number: 6
soname: libcurand.so
opener: curand_open
list: ../../../../Documentation/curand.inc
facts: {file: ../../nvidia/curand.json, directory: cu13/include, header: curand.h, prefix: curand}
includes:
  guest: [forward/guest/curand/hooks.h]
  worker: [forward/worker/library/task.h]
statuses:
  CUDA_ERROR_INVALID_VALUE: CURAND_STATUS_OUT_OF_RANGE
  CUDA_ERROR_OUT_OF_MEMORY: CURAND_STATUS_ALLOCATION_FAILED
  CUDA_ERROR_NOT_SUPPORTED: CURAND_STATUS_INITIALIZATION_FAILED
  CUDA_ERROR_NOT_INITIALIZED: CURAND_STATUS_NOT_INITIALIZED
  CUDA_ERROR_INVALID_CONTEXT: CURAND_STATUS_NOT_INITIALIZED
  CUDA_ERROR_CONTEXT_IS_DESTROYED: CURAND_STATUS_NOT_INITIALIZED
  other: CURAND_STATUS_LAUNCH_FAILURE

objects:
  # Its flags say whether it writes to device memory.
  generator: {type: curandGenerator_t, invalid: CUDA_ERROR_NOT_INITIALIZED, worker: generator_ops,
              saved: calls}

functions:
  curandCreateGenerator:
    {number: 0x6001, args: {generator: [new, {keeps: "true"}]}, before: needs_context(command),
     guest: "generator_create(generator, rng_type, true)"}
  curandCreateGeneratorHost:
    {number: 0x6002, args: {generator: new}, before: needs_context(command),
     guest: "generator_create(generator, rng_type, false)"}
  curandDestroyGenerator:
    {number: 0x6003, mode: blocks, args: {generator: destroy}, guest: generator_destroy}
  curandGetVersion: {number: 0x6004, mode: contextless, args: {version: out},
                     guest: "ASK_ANYWHERE(curandGetVersion, version)"}
  curandGetProperty: {number: 0x6005, mode: contextless, args: {value: out},
                      guest: "ASK_ANYWHERE(curandGetProperty, type, value)"}
  curandSetStream: {guest: "generator ? (generator->stream = stream, 0) : NO_HANDLE"}

routine:
  mode: async
  carries: CUstream stream, bool on_device
  tasks: true
  guest: generator_send
  before: task_prepare
  worker: generator_run
  args:
    outputPtr: {out: n, where: on_device}

routines:
  curandSet{PseudoRandomGeneratorSeed,GeneratorOffset,GeneratorOrdering}: {number: 0x6010}
  curandSetQuasiRandomGeneratorDimensions: {number: 0x6013}
  curandGenerateSeeds: {number: 0x6014}
  curandGenerate{,LongLong,Uniform,UniformDouble}:
    {number: 0x6020, outputPtr: {out: num, where: on_device}}
  curandGenerate{Normal,LogNormal}{,Double}: {number: 0x6024}
  curandGeneratePoisson: {number: 0x6028}

# cuRAND cannot say how far a generator has got, so a restore has it generate everything again.
leaves:
  changes: {curand(Set|Generate).*: generator}
  nothing: [curandGet(Version|Property)]

absent:
  it makes tables for cuRAND's device API, and is not forwarded:
    curand(Get(Direction|Scramble).*|.*Distribution)
  it is not forwarded: .*
