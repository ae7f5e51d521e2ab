// SPDX-License-Identifier: MIT
/* cuBLASLt's handles, products and transforms. */
#include <string.h>

#include "lt_hooks.h"

cublasStatus_t lt_create(cublasLtHandle_t *handle)
{
	return remote_create(&cublasLtCreate_call, handle, sizeof(struct remote), 0);
}

cublasStatus_t lt_destroy(cublasLtHandle_t handle)
{
	return handle ? remote_destroy(&cublasLtDestroy_call, (struct remote *)handle) :
			CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t matmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void *alpha,
		      const void *a, cublasLtMatrixLayout_t a_layout, const void *b,
		      cublasLtMatrixLayout_t b_layout, const void *beta, const void *c,
		      cublasLtMatrixLayout_t c_layout, void *d, cublasLtMatrixLayout_t d_layout,
		      const cublasLtMatmulAlgo_t *algo, void *workspace, size_t workspace_size,
		      cudaStream_t stream)
{
	const cublasLtMatrixLayout_t layouts[] = { a_layout, b_layout, c_layout, d_layout };
	struct proto_matmul problem;

	return describe(&problem, handle, operation, layouts) ?: run_work(&(struct request){
		CALL(lt_matmul, remote_id(handle), stream, &problem,
		     &((struct operation *)operation)->operands, token_of(algo), alpha, beta, a, b,
		     c, d, workspace, workspace_size),
	}, 0);
}

cublasStatus_t transform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t operation,
			 const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
			 const void *beta, const void *b, cublasLtMatrixLayout_t b_layout, void *c,
			 cublasLtMatrixLayout_t c_layout, cudaStream_t stream)
{
	const cublasLtMatrixLayout_t layouts[] = { a_layout, b_layout, c_layout };
	struct proto_transform problem = {};

	if (!handle || !operation)
		return handle ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_NOT_INITIALIZED;
	memcpy(&problem.operation, operation, sizeof(problem.operation));
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i])
			memcpy(&problem.layouts[i], layouts[i], sizeof(problem.layouts[i]));
	}
	return run_work(&(struct request){
		CALL(lt_transform, remote_id(handle), stream, &problem, alpha, beta, a, b, c),
	}, 0);
}
