# SPDX-License-Identifier: MIT
# cuDNN 9. The backend's descriptors are the worker's objects, but for variant packs. Those and all
# other descriptors stay in the guest. A call carries them, and the worker makes the library's own.
library: cudnn
number: 3
soname: libcudnn.so
opener: cudnn_open
list: ../../../../Documentation/cudnn.inc
facts: {file: ../../nvidia/cudnn.json, directory: cudnn/include, header: cudnn.h, prefix: cudnn}
includes:
  wire: [forward/wire/cudnn/span.h]
  guest: [forward/guest/cudnn/hooks.h]
  worker: [forward/worker/cudnn/hooks.h]
statuses:
  CUDA_ERROR_INVALID_VALUE: CUDNN_STATUS_BAD_PARAM
  CUDA_ERROR_INVALID_HANDLE: CUDNN_STATUS_BAD_PARAM
  CUDA_ERROR_OUT_OF_MEMORY: CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED
  CUDA_ERROR_NOT_SUPPORTED: CUDNN_STATUS_NOT_SUPPORTED
  CUDA_ERROR_NOT_INITIALIZED: CUDNN_STATUS_NOT_INITIALIZED
  CUDA_ERROR_INVALID_CONTEXT: CUDNN_STATUS_NOT_INITIALIZED
  CUDA_ERROR_CONTEXT_IS_DESTROYED: CUDNN_STATUS_NOT_INITIALIZED
  other: CUDNN_STATUS_EXECUTION_FAILED

objects:
  dnn: {type: cudnnHandle_t, invalid: CUDA_ERROR_NOT_INITIALIZED, worker: dnn_ops, saved: calls}
  backend: {type: struct proto_backend *, worker: backend_ops, saved: backend_transfer}

# A descriptor with a `rank` or an `is_set` of 0 has been created and no more.
types:
  struct cudnnTensorStruct: cudnnDataType_t type, int rank, int dims[8], int strides[8]
  struct cudnnFilterStruct: cudnnDataType_t type, cudnnTensorFormat_t format, int rank, int dims[8]
  struct cudnnConvolutionStruct: int rank, int pads[8], int strides[8], int dilations[8],
    cudnnConvolutionMode_t mode, cudnnDataType_t type, cudnnMathType_t math, int groups
  struct cudnnPoolingStruct: cudnnPoolingMode_t mode, cudnnNanPropagation_t nan, int rank,
    int window[8], int pads[8], int strides[8]
  struct cudnnActivationStruct: cudnnActivationMode_t mode, cudnnNanPropagation_t nan, double coef,
    double swish_beta
  struct cudnnOpTensorStruct: cudnnOpTensorOp_t op, cudnnDataType_t type, cudnnNanPropagation_t nan
  struct cudnnReduceTensorStruct: cudnnReduceTensorOp_t op, cudnnDataType_t type,
    cudnnNanPropagation_t nan, cudnnReduceTensorIndices_t indices, cudnnIndicesType_t index_type
  struct cudnnLRNStruct: double alpha, double beta, double k, uint64_t n
  struct cudnnSpatialTransformerStruct: cudnnSamplerType_t sampler, cudnnDataType_t type, int rank,
    int dims[8]
  # With a `max_label` below 0 it was set by a call that has none.
  struct cudnnCTCLossStruct: cudnnDataType_t type, cudnnLossNormalizationMode_t normalization,
    uint32_t gradients, int max_label, uint32_t is_v9
  struct cudnnDropoutStruct: uint64_t states, uint64_t size, uint64_t seed, float dropout,
    uint32_t is_set
  struct cudnnRNNStruct: struct cudnnDropoutStruct dropout, double low_clip, double high_clip,
    cudnnRNNClipMode_t clip, cudnnRNNAlgo_t algo, cudnnRNNMode_t cell, cudnnRNNBiasMode_t bias,
    cudnnDirectionMode_t direction, cudnnRNNInputMode_t input, cudnnDataType_t type,
    cudnnDataType_t precision, cudnnMathType_t math, int32_t input_size, int32_t hidden_size,
    int32_t projection_size, int32_t layers, uint32_t flags
  # The sequences' lengths are carried beside it, and `steps` is their sum.
  struct cudnnRNNDataStruct: int64_t steps, uint64_t fill, cudnnDataType_t type,
    cudnnRNNDataLayout_t layout, int longest, int batch, int width, uint32_t has_fill
  # A tensor that a plan reads or writes. `size` is in bytes.
  struct proto_operand: int64_t uid, uint64_t size, uint64_t by_value
  struct proto_binding: int64_t uid, CUdeviceptr address, uint64_t value[2]

structs:
  struct proto_binding: {address: [device, optional]}

functions:
  cudnnCreate: {number: 0x3001, mode: blocks, args: {handle: new}, guest: dnn_create,
                before: needs_context(command)}
  cudnnDestroy: {number: 0x3002, args: {handle: destroy}, guest: dnn_destroy}
  cudnnSetStream: {guest: "STORE(handle, true, handle->stream = streamId)"}
  cudnnGetStream: {args: {streamId: out}, guest: "FETCH(handle, PUT(streamId, handle->stream))"}

  dnn_versions: {number: 0x3003, mode: contextless, params: "uint64_t *versions",
                 args: {versions: {out: 3}}, worker: dnn_versions}
  cudnnGetVersion: {untraced: true, guest: host_version(0)}
  cudnnGetCudartVersion: {untraced: true, guest: host_version(1)}
  cudnnGetMaxDeviceVersion: {untraced: true, guest: host_version(2)}
  cudnnGetProperty: {args: {value: out}, guest: version_part, guest_only: true}
  cudnnGetErrorString: {untraced: true, guest: status_name, guest_only: true}
  dnn_last_error: {number: 0x3004, mode: contextless, params: "char *text, size_t size",
                   args: {text: {out: size, max: 4096}}, worker: dnn_last_error}
  cudnnGetLastErrorString: {untraced: true, guest: last_error}
  cudnnGraphVersionCheck:
    {number: 0x3005, mode: contextless, guest: ASK_ANYWHERE(cudnnGraphVersionCheck)}
  cudnnOpsVersionCheck:
    {number: 0x3006, mode: contextless, guest: ASK_ANYWHERE(cudnnOpsVersionCheck)}
  cudnnCnnVersionCheck:
    {number: 0x3007, mode: contextless, guest: ASK_ANYWHERE(cudnnCnnVersionCheck)}
  cudnnAdvVersionCheck:
    {number: 0x3008, mode: contextless, guest: ASK_ANYWHERE(cudnnAdvVersionCheck)}

  # The backend. worker/cudnn/attribute.c says what each attribute may be.
  backend_create:
    number: 0x3010
    params: struct proto_backend **made, cudnnBackendDescriptorType_t type
    args: {made: new}
    before: needs_context(command)
    worker: backend_create
  backend_destroy: {number: 0x3011, mode: async, params: struct proto_backend *backend,
                    args: {backend: destroy}, host: cudnnBackendDestroyDescriptor}
  # A handle or a descriptor among the values is its id.
  backend_set:
    number: 0x3012
    params: struct proto_backend *backend, cudnnBackendAttributeName_t name,
      cudnnBackendAttributeType_t type, int64_t count, const void *values
    args: {values: {in: "values_size(name, type, count)", max: 65536}}
    before: needs_context(command)
    worker: backend_set
  backend_get:
    number: 0x3013
    params: struct proto_backend *backend, cudnnBackendAttributeName_t name,
      cudnnBackendAttributeType_t type, int64_t wanted, int64_t *count, void *values
    args: {count: out, values: [optional, {updated: "values_size(name, type, wanted)"}]}
    before: needs_context(command)
    worker: backend_get
  backend_finalize: {number: 0x3014, params: struct proto_backend *backend,
                     before: needs_context(command), worker: backend_finalize}
  plan_operands:
    number: 0x3015
    params: struct proto_backend *plan, uint32_t wanted, uint32_t *count, uint64_t *workspace_size,
      struct proto_operand *operands
    args: {count: out, workspace_size: out, operands: {out: wanted, max: 4096}}
    worker: plan_operands
  plan_execute:
    number: 0x3016
    mode: [async, capturable]
    params: cudnnHandle_t handle, CUstream stream, struct proto_backend *plan, void *workspace,
      uint64_t workspace_size, uint32_t count, const struct proto_binding *bindings
    args: {workspace: {span: workspace_size}, bindings: {in: count, max: 4096}}
    before: task_prepare(command)
    worker: task_run(command, plan_execute)
  cudnnBackendCreateDescriptor: {args: {descriptor: out}, guest: descriptor_create}
  cudnnBackendDestroyDescriptor: {guest: descriptor_destroy}
  cudnnBackendSetAttribute: {guest: descriptor_set}
  cudnnBackendGetAttribute: {guest: descriptor_get}
  cudnnBackendFinalize: {guest: descriptor_finalize}
  cudnnBackendExecute: {guest: execute}

  # Tensors and filters
  cudnnCreateTensorDescriptor: {args: {tensorDesc: out}, guest: CREATE(tensorDesc)}
  cudnnDestroyTensorDescriptor: {guest: DESTROY(tensorDesc)}
  cudnnSetTensorNdDescriptor: {guest: tensor_set}
  cudnnSetTensorNdDescriptorEx: {guest: tensor_set_packed}
  cudnnSetTensor4dDescriptor:
    guest: tensor_set_packed(tensorDesc, format, dataType, 4, INTS(n, c, h, w))
  cudnnSetTensor4dDescriptorEx:
    guest: tensor_set(tensorDesc, dataType, 4, INTS(n, c, h, w),
      INTS(nStride, cStride, hStride, wStride))
  cudnnGetTensorNdDescriptor: {guest: tensor_get}
  cudnnGetTensor4dDescriptor: {guest: tensor_get_4d}
  cudnnGetTensorSizeInBytes: {guest: "FETCH(tensorDesc, PUT(size, tensor(tensorDesc)))"}
  cudnnDeriveBNTensorDescriptor: {guest: tensor_derive}
  cudnnCreateFilterDescriptor: {args: {filterDesc: out}, guest: CREATE(filterDesc)}
  cudnnDestroyFilterDescriptor: {guest: DESTROY(filterDesc)}
  cudnnSetFilterNdDescriptor: {guest: filter_set}
  cudnnSetFilter4dDescriptor:
    guest: filter_set(filterDesc, dataType, format, 4, INTS(k, c, h, w))
  cudnnGetFilterNdDescriptor: {guest: filter_get}
  cudnnGetFilter4dDescriptor: {guest: filter_get_4d}
  cudnnGetFilterSizeInBytes: {guest: "FETCH(filterDesc, PUT(size, filter(filterDesc)))"}

  # Convolution and pooling
  cudnnCreateConvolutionDescriptor: {args: {convDesc: out}, guest: "CREATE(convDesc, .groups = 1)"}
  cudnnDestroyConvolutionDescriptor: {guest: DESTROY(convDesc)}
  cudnnSetConvolutionNdDescriptor: {guest: convolution_set}
  cudnnSetConvolution2dDescriptor:
    guest: convolution_set(convDesc, 2, INTS(pad_h, pad_w), INTS(u, v),
      INTS(dilation_h, dilation_w), mode, computeType)
  cudnnGetConvolutionNdDescriptor: {guest: convolution_get}
  cudnnGetConvolution2dDescriptor:
    guest: FETCH(convDesc, PAIR(pad_h, pad_w, convDesc->pads), PAIR(u, v, convDesc->strides),
      PAIR(dilation_h, dilation_w, convDesc->dilations), PUT(mode, convDesc->mode),
      PUT(computeType, convDesc->type))
  cudnnSetConvolutionMathType:
    guest: STORE(convDesc, mathType <= CUDNN_FMA_MATH, convDesc->math = mathType)
  cudnnGetConvolutionMathType: {guest: "FETCH(convDesc, PUT(mathType, convDesc->math))"}
  cudnnSetConvolutionGroupCount:
    guest: STORE(convDesc, groupCount > 0, convDesc->groups = groupCount)
  cudnnGetConvolutionGroupCount: {guest: "FETCH(convDesc, PUT(groupCount, convDesc->groups))"}
  cudnnGetConvolutionNdForwardOutputDim: {guest: convolution_output}
  cudnnGetConvolution2dForwardOutputDim: {guest: convolution_output_2d}
  cudnnCreatePoolingDescriptor: {args: {poolingDesc: out}, guest: CREATE(poolingDesc)}
  cudnnDestroyPoolingDescriptor: {guest: DESTROY(poolingDesc)}
  cudnnSetPoolingNdDescriptor: {guest: pooling_set}
  cudnnSetPooling2dDescriptor:
    guest: pooling_set(poolingDesc, mode, maxpoolingNanOpt, 2, INTS(windowHeight, windowWidth),
      INTS(verticalPadding, horizontalPadding), INTS(verticalStride, horizontalStride))
  cudnnGetPoolingNdDescriptor: {guest: pooling_get}
  cudnnGetPooling2dDescriptor:
    guest: FETCH(poolingDesc, PUT(mode, poolingDesc->mode), PUT(maxpoolingNanOpt, poolingDesc->nan),
      PAIR(windowHeight, windowWidth, poolingDesc->window),
      PAIR(verticalPadding, horizontalPadding, poolingDesc->pads),
      PAIR(verticalStride, horizontalStride, poolingDesc->strides))
  cudnnGetPoolingNdForwardOutputDim: {guest: pooling_output}
  cudnnGetPooling2dForwardOutputDim: {guest: pooling_output_2d}

  # Other operations
  cudnnCreateActivationDescriptor:
    {args: {activationDesc: out}, guest: "CREATE(activationDesc, .swish_beta = 1)"}
  cudnnDestroyActivationDescriptor: {guest: DESTROY(activationDesc)}
  cudnnSetActivationDescriptor:
    guest: REPLACE(activationDesc, mode <= CUDNN_ACTIVATION_SWISH && reluNanOpt <= 1, mode,
      reluNanOpt, coef, activationDesc->swish_beta)
  cudnnGetActivationDescriptor:
    guest: FETCH(activationDesc, PUT(mode, activationDesc->mode),
      PUT(reluNanOpt, activationDesc->nan), PUT(coef, activationDesc->coef))
  cudnnSetActivationDescriptorSwishBeta:
    guest: STORE(activationDesc, true, activationDesc->swish_beta = swish_beta)
  cudnnGetActivationDescriptorSwishBeta:
    guest: FETCH(activationDesc, PUT(swish_beta, activationDesc->swish_beta))
  cudnnCreateOpTensorDescriptor: {args: {opTensorDesc: out}, guest: CREATE(opTensorDesc)}
  cudnnDestroyOpTensorDescriptor: {guest: DESTROY(opTensorDesc)}
  cudnnSetOpTensorDescriptor:
    guest: REPLACE(opTensorDesc, opTensorOp <= CUDNN_OP_TENSOR_NOT && opTensorNanOpt <= 1,
      opTensorOp, opTensorCompType, opTensorNanOpt)
  cudnnGetOpTensorDescriptor:
    guest: FETCH(opTensorDesc, PUT(opTensorOp, opTensorDesc->op),
      PUT(opTensorCompType, opTensorDesc->type), PUT(opTensorNanOpt, opTensorDesc->nan))
  cudnnCreateReduceTensorDescriptor:
    {args: {reduceTensorDesc: out}, guest: CREATE(reduceTensorDesc)}
  cudnnDestroyReduceTensorDescriptor: {guest: DESTROY(reduceTensorDesc)}
  cudnnSetReduceTensorDescriptor:
    guest: REPLACE(reduceTensorDesc, reduceTensorOp <= CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS,
      reduceTensorOp, reduceTensorCompType, reduceTensorNanOpt, reduceTensorIndices,
      reduceTensorIndicesType)
  cudnnGetReduceTensorDescriptor:
    guest: FETCH(reduceTensorDesc, PUT(reduceTensorOp, reduceTensorDesc->op),
      PUT(reduceTensorCompType, reduceTensorDesc->type),
      PUT(reduceTensorNanOpt, reduceTensorDesc->nan),
      PUT(reduceTensorIndices, reduceTensorDesc->indices),
      PUT(reduceTensorIndicesType, reduceTensorDesc->index_type))
  cudnnCreateLRNDescriptor: {args: {normDesc: out}, guest: "CREATE(normDesc, 1e-4, 0.75, 2, 5)"}
  cudnnDestroyLRNDescriptor: {guest: DESTROY(lrnDesc)}
  cudnnSetLRNDescriptor:
    guest: REPLACE(normDesc, lrnN >= CUDNN_LRN_MIN_N && lrnN <= CUDNN_LRN_MAX_N && lrnK >= 1e-5 &&
      lrnBeta >= 0.01, lrnAlpha, lrnBeta, lrnK, lrnN)
  cudnnGetLRNDescriptor:
    guest: FETCH(normDesc, PUT(lrnN, normDesc->n), PUT(lrnAlpha, normDesc->alpha),
      PUT(lrnBeta, normDesc->beta), PUT(lrnK, normDesc->k))
  cudnnCreateSpatialTransformerDescriptor: {args: {stDesc: out}, guest: CREATE(stDesc)}
  cudnnDestroySpatialTransformerDescriptor: {guest: DESTROY(stDesc)}
  cudnnSetSpatialTransformerNdDescriptor: {guest: transformer_set}
  cudnnCreateCTCLossDescriptor:
    {args: {ctcLossDesc: out}, guest: "CREATE(ctcLossDesc, .max_label = -1)"}
  cudnnDestroyCTCLossDescriptor: {guest: DESTROY(ctcLossDesc)}
  cudnnSetCTCLossDescriptor: {guest: "REPLACE(ctcLossDesc, true, compType, 0, 0, -1)"}
  cudnnSetCTCLossDescriptorEx:
    guest: REPLACE(ctcLossDesc, true, compType, normMode, gradMode, -1)
  cudnnSetCTCLossDescriptor_v8:
    guest: REPLACE(ctcLossDesc, maxLabelLength >= 0, compType, normMode, gradMode, maxLabelLength)
  cudnnSetCTCLossDescriptor_v9:
    guest: REPLACE(ctcLossDesc, maxLabelLength >= 0, compType, normMode, ctcGradMode,
      maxLabelLength, true)

  # Recurrent networks
  cudnnCreateDropoutDescriptor: {args: {dropoutDesc: out}, guest: CREATE(dropoutDesc)}
  cudnnDestroyDropoutDescriptor: {guest: DESTROY(dropoutDesc)}
  dropout_seed:
    number: 0x3020
    mode: async
    params: cudnnHandle_t handle, CUstream stream, float dropout, void *states, size_t size,
      uint64_t seed
    args: {states: {span: size}}
    before: task_prepare(command)
    worker: task_run(command, dropout_seed)
  cudnnSetDropoutDescriptor: {guest: dropout_set}
  cudnnRestoreDropoutDescriptor: {guest: dropout_restore}
  cudnnGetDropoutDescriptor:
    guest: FETCH(dropoutDesc, PUT(dropout, dropoutDesc->dropout),
      PUT(states, (void *)dropoutDesc->states), PUT(seed, dropoutDesc->seed))
  cudnnCreateRNNDescriptor: {args: {rnnDesc: out}, guest: CREATE(rnnDesc)}
  cudnnDestroyRNNDescriptor: {guest: DESTROY(rnnDesc)}
  cudnnSetRNNDescriptor_v8: {guest: rnn_set}
  cudnnRNNSetClip_v9: {guest: rnn_clip}
  cudnnCreateRNNDataDescriptor: {args: {rnnDataDesc: out}, guest: sequences_create}
  cudnnDestroyRNNDataDescriptor: {guest: sequences_destroy}
  cudnnSetRNNDataDescriptor: {guest: sequences_set}

routine:
  mode: [async, capturable]
  carries: CUstream stream
  tasks: true
  guest: dnn_send
  before: task_prepare
  worker: dnn_run
  descriptors:
    struct cudnnTensorStruct *: rebuild_tensor(task, $)
    struct cudnnFilterStruct *: rebuild_filter(task, $)
    struct cudnnConvolutionStruct *: rebuild_convolution(task, $)
    struct cudnnPoolingStruct *: rebuild_pooling(task, $)
    struct cudnnActivationStruct *: rebuild_activation(task, $)
    struct cudnnOpTensorStruct *: rebuild_operation(task, $)
    struct cudnnReduceTensorStruct *: rebuild_reduction(task, $)
    struct cudnnLRNStruct *: rebuild_lrn(task, $)
    struct cudnnSpatialTransformerStruct *: rebuild_transformer(task, $)
    struct cudnnCTCLossStruct *: rebuild_ctc(task, $)
    struct cudnnRNNStruct *: rebuild_rnn(task, $)
    struct cudnnRNNDataStruct *: rebuild_sequences(task, $, xDesc, lengths)
  args:
    alpha: &y_scale {in: scale(yDesc)}
    beta: *y_scale
    x: tensor(xDesc)
    y: tensor(yDesc)
    z: tensor(zDesc)
    dx: tensor(dxDesc)
    dy: tensor(dyDesc)
    w: filter(wDesc)
    dw: filter(dwDesc)
    A: tensor(aDesc)
    B: tensor(bDesc)
    C: tensor(cDesc)
    workSpace: {span: workSpaceSizeInBytes}
    workspace: {span: workSpaceSizeInBytes}
    reserveSpace: {span: reserveSpaceSizeInBytes}
    sizeInBytes: &result {out: 1}
    count: *result
    returnedAlgoCount: *result
    perfResults: {out: requestedAlgoCount, max: 1024}
    xData: tensor(xDesc)
    yData: tensor(yDesc)
    zData: tensor(zDesc)
    bnScale: &statistic tensor(bnScaleBiasMeanVarDesc)
    bnBias: *statistic
    estimatedMean: *statistic
    estimatedVariance: *statistic
    resultRunningMean: *statistic
    resultRunningVariance: *statistic
    resultSaveMean: *statistic
    resultSaveInvVariance: *statistic
    savedMean: &gradient tensor(dBnScaleBiasDesc)
    savedInvVariance: *gradient
    alphaDataDiff: &x_scale {in: scale(xDesc)}
    betaDataDiff: *x_scale
    alphaParamDiff: *x_scale
    betaParamDiff: *x_scale
    grid: grid_size(stDesc)
    dgrid: grid_size(stDesc)
    probs: tensor(probsDesc)
    gradients: tensor(gradientsDesc)
    costs: costs_size(probsDesc)
    lengths: [optional, {in: batch_of(xDesc), is: lengths_of(xDesc)}]
    devSeqLengths: batch_of(xDesc)
    weightSpace: {span: weightSpaceSize}
    hx: &hidden tensor(hDesc)
    cx: &cell tensor(cDesc)

routines:
  cudnnTransformTensor: {number: 0x3100}
  cudnnAddTensor: {number: 0x3101, alpha: &c_scale {in: scale(cDesc)}, beta: *c_scale}
  cudnnOpTensor: {number: 0x3102, alpha1: *c_scale, alpha2: *c_scale, beta: *c_scale}
  cudnnScaleTensor: {number: 0x3103}
  cudnnSetTensor: {number: 0x3104, valuePtr: {in: element(yDesc)}}
  cudnnGetReduction{Indices,Workspace}Size: {number: 0x3105}
  cudnnReduceTensor:
    {number: 0x3107, alpha: *c_scale, beta: *c_scale, indices: {span: indicesSizeInBytes},
     workspace: {span: workspaceSizeInBytes}}
  cudnn{Softmax,Pooling,Activation,LRNCrossChannel}{Forward,Backward}: {number: 0x3108}

  cudnnBatchNormalizationForward{Inference,Training,TrainingEx}: {number: 0x3110}
  cudnnGetBatchNormalization{ForwardTrainingEx,BackwardEx}WorkspaceSize: {number: 0x3113}
  cudnnGetBatchNormalizationTrainingExReserveSpaceSize: {number: 0x3115}
  cudnnBatchNormalizationBackward:
    {number: 0x3116, bnScale: *gradient, dBnScaleResult: *gradient, dBnBiasResult: *gradient}
  cudnnBatchNormalizationBackwardEx:
    {number: 0x3117, dyData: tensor(dyDesc), dzData: tensor(dzDesc), dxData: tensor(dxDesc),
     bnScaleData: *gradient, bnBiasData: *gradient, dBnScaleData: *gradient, dBnBiasData: *gradient}

  cudnnGetConvolution{Forward,BackwardData,BackwardFilter}AlgorithmMaxCount: {number: 0x3120}
  cudnnGetConvolution{Forward,BackwardData,BackwardFilter}{Algorithm_v7,WorkspaceSize}:
    {number: 0x3123}
  cudnnFindConvolution{Forward,BackwardData}Algorithm{,Ex}: {number: 0x3129}
  cudnnFindConvolutionBackwardFilterAlgorithm: {number: 0x312d}
  cudnnFindConvolutionBackwardFilterAlgorithmEx: {number: 0x312e, y: tensor(dyDesc)}
  cudnnConvolutionForward: {number: 0x3130}
  cudnnConvolutionBiasActivationForward:
    {number: 0x3131, alpha1: *y_scale, alpha2: *y_scale, bias: tensor(biasDesc)}
  cudnnConvolutionBackward{Data,Filter}:
    {number: 0x3132, alpha: &dy_scale {in: scale(dyDesc)}, beta: *dy_scale}
  cudnnConvolutionBackwardBias:
    {number: 0x3134, alpha: *dy_scale, beta: *dy_scale, db: tensor(dbDesc)}

  cudnnSpatialTfGridGeneratorForward: {number: 0x3140, theta: theta_size(stDesc)}
  cudnnSpatialTfGridGeneratorBackward: {number: 0x3141, dtheta: theta_size(stDesc)}
  cudnnSpatialTfSamplerForward: {number: 0x3142}
  cudnnSpatialTfSamplerBackward:
    {number: 0x3143, alpha: *x_scale, beta: *x_scale, alphaDgrid: *x_scale, betaDgrid: *x_scale}

  cudnnGetCTCLossWorkspaceSize:
    {number: 0x3150, labels: {in: "labels_in(probsDesc, labelLengths)"},
     labelLengths: &each {in: ctc_batch(probsDesc)}, inputLengths: *each}
  cudnnCTCLoss:
    {number: 0x3151, hostLabels: {in: "labels_in(probsDesc, hostLabelLengths)"},
     hostLabelLengths: *each, hostInputLengths: *each}
  cudnnGetCTCLossWorkspaceSize_v8: {number: 0x3152}
  # How many labels there are is in device memory.
  cudnnCTCLoss_v8: {number: 0x3153, labels: {span: 0}, labelLengths: ctc_batch(probsDesc),
                    inputLengths: ctc_batch(probsDesc)}

  cudnnDropoutGetStatesSize: {number: 0x3160}
  cudnnGetRNNWeightSpaceSize: {number: 0x3161, weightSpaceSize: *result}
  cudnnGetRNNWeightParams:
    number: 0x3162
    mDesc: [optional, {out: 1, passed: "receive_tensor(task, mDesc)"}]
    bDesc: [optional, {out: 1, passed: "receive_tensor(task, bDesc)"}]
    mAddr: &address [optional, device, {out: 1}]
    bAddr: *address
  cudnnGetRNNTempSpaceSizes:
    {number: 0x3163, carries: const int *lengths, workSpaceSize: &size [optional, {out: 1}],
     reserveSpaceSize: *size}
  cudnnRNNForward:
    <<: &recurrent
      carries: const int *lengths
      y: sequences(yDesc)
      workSpace: {span: workSpaceSize}
      reserveSpace: {span: reserveSpaceSize}
    number: 0x3164
    x: sequences(xDesc)
    hy: *hidden
    cy: *cell
  cudnnRNNBackwardData_v8:
    {<<: *recurrent, number: 0x3165, dy: sequences(yDesc), dx: sequences(xDesc), dhy: *hidden,
     dhx: *hidden, dcy: *cell, dcx: *cell}
  cudnnRNNBackwardWeights_v8:
    {<<: *recurrent, number: 0x3166, x: sequences(xDesc), dweightSpace: {span: weightSpaceSize}}

leaves:
  changes: {backend_(set|finalize): backend}
  changes_held: [backend_get]
  nothing: [dnn_(versions|last_error), cudnn.*VersionCheck, plan_operands]

absent:
  it would have the host's library call the guest's code: cudnn[GS]etCallback
  it is deprecated, and the backend's graphs do its work:
    cudnn.*(Attn|SeqData|Fused|Normalization|NormTensor|Transform|Fold|Reorder|Im2Col).*
  capture cudnnBackendExecute into the graph instead: cudnnBackend.*CudaGraph
  it is not forwarded: .*
