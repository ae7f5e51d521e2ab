.. SPDX-License-Identifier: MIT
.. Written by scripts/spec-regen from tools/mig/forward/spec. Do not edit.

These 155 functions work. Braces stand for each of their choices, as in a shell::

    cudnnCreate cudnnDestroy cudnnSetStream cudnnGetStream cudnnGetVersion cudnnGetCudartVersion
    cudnnGetMaxDeviceVersion cudnnGetProperty cudnnGetErrorString cudnnGetLastErrorString
    cudnnGraphVersionCheck cudnnOpsVersionCheck cudnnCnnVersionCheck cudnnAdvVersionCheck
    cudnnBackendCreateDescriptor cudnnBackendDestroyDescriptor cudnnBackendSetAttribute
    cudnnBackendGetAttribute cudnnBackendFinalize cudnnBackendExecute cudnnCreateTensorDescriptor
    cudnnDestroyTensorDescriptor cudnnSetTensorNdDescriptor cudnnSetTensorNdDescriptorEx
    cudnnSetTensor4dDescriptor cudnnSetTensor4dDescriptorEx cudnnGetTensorNdDescriptor
    cudnnGetTensor4dDescriptor cudnnGetTensorSizeInBytes cudnnDeriveBNTensorDescriptor
    cudnnCreateFilterDescriptor cudnnDestroyFilterDescriptor cudnnSetFilterNdDescriptor
    cudnnSetFilter4dDescriptor cudnnGetFilterNdDescriptor cudnnGetFilter4dDescriptor
    cudnnGetFilterSizeInBytes cudnnCreateConvolutionDescriptor cudnnDestroyConvolutionDescriptor
    cudnnSetConvolutionNdDescriptor cudnnSetConvolution2dDescriptor cudnnGetConvolutionNdDescriptor
    cudnnGetConvolution2dDescriptor cudnnSetConvolutionMathType cudnnGetConvolutionMathType
    cudnnSetConvolutionGroupCount cudnnGetConvolutionGroupCount
    cudnnGetConvolutionNdForwardOutputDim cudnnGetConvolution2dForwardOutputDim
    cudnnCreatePoolingDescriptor cudnnDestroyPoolingDescriptor cudnnSetPoolingNdDescriptor
    cudnnSetPooling2dDescriptor cudnnGetPoolingNdDescriptor cudnnGetPooling2dDescriptor
    cudnnGetPoolingNdForwardOutputDim cudnnGetPooling2dForwardOutputDim
    cudnnCreateActivationDescriptor cudnnDestroyActivationDescriptor cudnnSetActivationDescriptor
    cudnnGetActivationDescriptor cudnnSetActivationDescriptorSwishBeta
    cudnnGetActivationDescriptorSwishBeta cudnnCreateOpTensorDescriptor
    cudnnDestroyOpTensorDescriptor cudnnSetOpTensorDescriptor cudnnGetOpTensorDescriptor
    cudnnCreateReduceTensorDescriptor cudnnDestroyReduceTensorDescriptor
    cudnnSetReduceTensorDescriptor cudnnGetReduceTensorDescriptor cudnnCreateLRNDescriptor
    cudnnDestroyLRNDescriptor cudnnSetLRNDescriptor cudnnGetLRNDescriptor
    cudnnCreateSpatialTransformerDescriptor cudnnDestroySpatialTransformerDescriptor
    cudnnSetSpatialTransformerNdDescriptor cudnnCreateCTCLossDescriptor
    cudnnDestroyCTCLossDescriptor cudnnSetCTCLossDescriptor cudnnSetCTCLossDescriptorEx
    cudnnSetCTCLossDescriptor_v8 cudnnSetCTCLossDescriptor_v9 cudnnCreateDropoutDescriptor
    cudnnDestroyDropoutDescriptor cudnnSetDropoutDescriptor cudnnRestoreDropoutDescriptor
    cudnnGetDropoutDescriptor cudnnCreateRNNDescriptor cudnnDestroyRNNDescriptor
    cudnnSetRNNDescriptor_v8 cudnnRNNSetClip_v9 cudnnCreateRNNDataDescriptor
    cudnnDestroyRNNDataDescriptor cudnnSetRNNDataDescriptor cudnnTransformTensor cudnnAddTensor
    cudnnOpTensor cudnnScaleTensor cudnnSetTensor cudnnGetReduction{Indices,Workspace}Size
    cudnnReduceTensor cudnn{Softmax,Pooling,Activation,LRNCrossChannel}{Forward,Backward}
    cudnnBatchNormalizationForward{Inference,Training,TrainingEx}
    cudnnGetBatchNormalization{ForwardTrainingEx,BackwardEx}WorkspaceSize
    cudnnGetBatchNormalizationTrainingExReserveSpaceSize cudnnBatchNormalizationBackward
    cudnnBatchNormalizationBackwardEx
    cudnnGetConvolution{Forward,BackwardData,BackwardFilter}AlgorithmMaxCount
    cudnnGetConvolution{Forward,BackwardData,BackwardFilter}{Algorithm_v7,WorkspaceSize}
    cudnnFindConvolution{Forward,BackwardData}Algorithm{,Ex}
    cudnnFindConvolutionBackwardFilterAlgorithm cudnnFindConvolutionBackwardFilterAlgorithmEx
    cudnnConvolutionForward cudnnConvolutionBiasActivationForward
    cudnnConvolutionBackward{Data,Filter} cudnnConvolutionBackwardBias
    cudnnSpatialTfGridGeneratorForward cudnnSpatialTfGridGeneratorBackward
    cudnnSpatialTfSamplerForward cudnnSpatialTfSamplerBackward cudnnGetCTCLossWorkspaceSize
    cudnnCTCLoss cudnnGetCTCLossWorkspaceSize_v8 cudnnCTCLoss_v8 cudnnDropoutGetStatesSize
    cudnnGetRNNWeightSpaceSize cudnnGetRNNWeightParams cudnnGetRNNTempSpaceSizes cudnnRNNForward
    cudnnRNNBackwardData_v8 cudnnRNNBackwardWeights_v8

The others do not:

* ``cudnnB2BCausalConv1dBackward`` and 33 more: it is not forwarded.
* ``cudnnBackendPopulateCudaGraph`` and 1 more: capture cudnnBackendExecute into the graph instead.
* ``cudnnCreateAttnDescriptor`` and 45 more: it is deprecated, and the backend's graphs do its work.
* ``cudnnGetCallback`` and 1 more: it would have the host's library call the guest's code.
