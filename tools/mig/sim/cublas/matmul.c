// SPDX-License-Identifier: MIT
/* cuBLASLt's two routines. */
#include <sys/param.h>

#include "descriptor.h"
#include "family.h"
#include "matmul.h"
#include "product.h"

static struct matrix laid_out(cublasLtMatrixLayout_t layout, const void *data, uint64_t op)
{
	int64_t rows = LAYOUT(layout, ROWS), cols = LAYOUT(layout, COLS), ld = LAYOUT(layout, LD);
	struct matrix m = plain(LAYOUT(layout, TYPE), data, ld, rows, cols);

	if (LAYOUT(layout, ORDER) == CUBLASLT_ORDER_ROW) {
		m.step = ld;
		m.ld = 1;
		m.bad = rows < 0 || cols < 0 || ld < MAX(cols, 1);
	}
	m.stride = LAYOUT(layout, STRIDED_BATCH_OFFSET);
	m.indirect = LAYOUT(layout, BATCH_MODE) == CUBLASLT_BATCH_MODE_POINTER_ARRAY;
	return with_op(m, op);
}

static bool is_simulated(cublasLtMatrixLayout_t layout)
{
	return number_size(LAYOUT(layout, TYPE)) && !LAYOUT(layout, PLANE_OFFSET) &&
	       LAYOUT(layout, ORDER) <= CUBLASLT_ORDER_ROW &&
	       LAYOUT(layout, BATCH_MODE) <= CUBLASLT_BATCH_MODE_POINTER_ARRAY;
}

static bool gives_bias(cublasLtEpilogue_t epilogue)
{
	return epilogue == CUBLASLT_EPILOGUE_DRELU_BGRAD || epilogue == CUBLASLT_EPILOGUE_BGRADA ||
	       epilogue == CUBLASLT_EPILOGUE_DGELU_BGRAD || epilogue == CUBLASLT_EPILOGUE_BGRADB;
}

static bool is_simulated_epilogue(uint64_t epilogue)
{
	uint64_t rest = epilogue & ~CUBLASLT_EPILOGUE_BIAS;

	return !rest || epilogue == CUBLASLT_EPILOGUE_DEFAULT || rest == CUBLASLT_EPILOGUE_RELU ||
	       rest == CUBLASLT_EPILOGUE_GELU || rest == CUBLASLT_EPILOGUE_GELU_AUX ||
	       epilogue == CUBLASLT_EPILOGUE_DGELU;
}

static bool is_epilogue(cublasLtEpilogue_t epilogue)
{
	return is_simulated_epilogue(epilogue) || epilogue == CUBLASLT_EPILOGUE_RELU_AUX ||
	       epilogue == CUBLASLT_EPILOGUE_RELU_AUX_BIAS || epilogue == CUBLASLT_EPILOGUE_DRELU ||
	       gives_bias(epilogue);
}

static bool has_shape(const struct matrix *m, int64_t rows, int64_t cols)
{
	return !m->bad && rows_of(m) == rows && cols_of(m) == cols;
}

static cudaDataType type_or(uint64_t type, cudaDataType otherwise)
{
	return type == DEFAULT_TYPE ? otherwise : type;
}

cublasStatus_t matmul_check(cublasLtMatmulDesc_t desc, cublasLtMatrixLayout_t a,
			    cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
			    cublasLtMatrixLayout_t d)
{
	struct matrix ma, mb, mc, md;
	struct types t;

	if (!desc || !a || !b || !c || !d)
		return CUBLAS_STATUS_INVALID_VALUE;
	ma = laid_out(a, NULL, MATMUL(desc, TRANSA));
	mb = laid_out(b, NULL, MATMUL(desc, TRANSB));
	mc = laid_out(c, NULL, CUBLAS_OP_N);
	md = laid_out(d, NULL, CUBLAS_OP_N);
	t = computed(ma.type, mb.type, mc.type, MATMUL(desc, COMPUTE_TYPE));
	if (md.bad || !has_shape(&mc, md.rows, md.cols) || !has_shape(&ma, md.rows, cols_of(&ma)) ||
	    !has_shape(&mb, cols_of(&ma), md.cols) ||
	    ma.type != mb.type || LAYOUT(a, BATCH_COUNT) != LAYOUT(d, BATCH_COUNT) ||
	    LAYOUT(b, BATCH_COUNT) != LAYOUT(d, BATCH_COUNT) ||
	    LAYOUT(c, BATCH_COUNT) != LAYOUT(d, BATCH_COUNT) ||
	    !is_epilogue(MATMUL(desc, EPILOGUE)) ||
	    MATMUL(desc, POINTER_MODE) > CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST)
		return CUBLAS_STATUS_INVALID_VALUE;
	if (!is_simulated(a) || !is_simulated(b) || !is_simulated(c) || !is_simulated(d) ||
	    !can_multiply(t) || t.scalar != MATMUL(desc, SCALE_TYPE) || mc.type != md.type ||
	    MATMUL(desc, TRANSC) || MATMUL(desc, FILL_MODE) != CUBLAS_FILL_MODE_FULL ||
	    MATMUL(desc, POINTER_MODE) > CUBLASLT_POINTER_MODE_DEVICE ||
	    !is_simulated_epilogue(MATMUL(desc, EPILOGUE)) ||
	    !number_size(type_or(MATMUL(desc, BIAS_DATA_TYPE), md.type)) ||
	    !number_size(type_or(MATMUL(desc, EPILOGUE_AUX_DATA_TYPE), md.type)) ||
	    MATMUL(desc, A_SCALE_POINTER) || MATMUL(desc, B_SCALE_POINTER) ||
	    MATMUL(desc, C_SCALE_POINTER) || MATMUL(desc, D_SCALE_POINTER) ||
	    MATMUL(desc, AMAX_D_POINTER))
		return CUBLAS_STATUS_NOT_SUPPORTED;
	return CUBLAS_STATUS_SUCCESS;
}

static void add_epilogue(struct job *job, cublasLtMatmulDesc_t desc)
{
	const struct matrix *d = &job->d;

	if (job->variant & CUBLASLT_EPILOGUE_BIAS) {
		job->bias = scalars(type_or(MATMUL(desc, BIAS_DATA_TYPE), d->type),
				    (void *)MATMUL(desc, BIAS_POINTER), d->rows, true);
		job->bias.stride = MATMUL(desc, BIAS_BATCH_STRIDE);
	} else {
		job->bias.bad = MATMUL(desc, BIAS_POINTER);
	}
	if (job->variant & CUBLASLT_EPILOGUE_GELU_AUX & CUBLASLT_EPILOGUE_DGELU) {
		job->aux = plain(type_or(MATMUL(desc, EPILOGUE_AUX_DATA_TYPE), d->type),
				 (void *)MATMUL(desc, EPILOGUE_AUX_POINTER),
				 MATMUL(desc, EPILOGUE_AUX_LD), d->rows, d->cols);
		job->aux.stride = MATMUL(desc, EPILOGUE_AUX_BATCH_STRIDE);
		*job = job_unless(!job->aux.address, CUBLAS_STATUS_NOT_SUPPORTED, *job);
		job->aux.bad &= !job->refusal;
	}
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t desc, const void *alpha,
			      const void *a, cublasLtMatrixLayout_t la, const void *b,
			      cublasLtMatrixLayout_t lb, const void *beta, const void *c,
			      cublasLtMatrixLayout_t lc, void *d, cublasLtMatrixLayout_t ld,
			      const cublasLtMatmulAlgo_t *algo, void *workspace, size_t size,
			      cudaStream_t stream)
{
	cublasStatus_t status = matmul_check(desc, la, lb, lc, ld);
	struct job job;

	if (!handle)
		return CUBLAS_STATUS_NOT_INITIALIZED;
	status = status ?: valid(a && b && d && (workspace || !size));
	if (status || (algo && algo->data[0] != ALGO_MARK))
		return status ?: CUBLAS_STATUS_NOT_SUPPORTED;
	job = product(constant(1), laid_out(la, a, MATMUL(desc, TRANSA)),
		      laid_out(lb, b, MATMUL(desc, TRANSB)), constant(0),
		      laid_out(ld, d, CUBLAS_OP_N), MATMUL(desc, EPILOGUE));
	job.c = laid_out(lc, c, CUBLAS_OP_N);
	job.alpha = scalars(MATMUL(desc, SCALE_TYPE), alpha, 1, MATMUL(desc, POINTER_MODE));
	job.beta = scalars(MATMUL(desc, SCALE_TYPE), beta, 1, MATMUL(desc, POINTER_MODE));
	add_epilogue(&job, desc);
	/* NVIDIA's library launches an empty grid. */
	job = job_unless(!job.work, CUBLAS_STATUS_EXECUTION_FAILED, job);
	return job_submit(__func__, stream, job_batch(job, (int32_t)LAYOUT(ld, BATCH_COUNT)));
}

cublasStatus_t cublasLtMatrixTransform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t desc,
				       const void *alpha, const void *a, cublasLtMatrixLayout_t la,
				       const void *beta, const void *b, cublasLtMatrixLayout_t lb,
				       void *c, cublasLtMatrixLayout_t lc, cudaStream_t stream)
{
	struct job job;

	if (!handle || !desc || !lc)
		return handle ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_NOT_INITIALIZED;
	if ((la && !is_simulated(la)) || (lb && !is_simulated(lb)) || !is_simulated(lc) ||
	    (la && lb && LAYOUT(la, TYPE) != LAYOUT(lb, TYPE) &&
	     TRANSFORM(desc, SCALE_TYPE) == CUDA_R_32F) ||
	    !number_size(TRANSFORM(desc, SCALE_TYPE)) ||
	    TRANSFORM(desc, POINTER_MODE) > CUBLASLT_POINTER_MODE_DEVICE)
		return CUBLAS_STATUS_NOT_SUPPORTED;
	/* A term with no layout is left out. */
	job = sum(constant(0), constant(0), constant(0), constant(0), laid_out(lc, c, CUBLAS_OP_N));
	if (la) {
		job.alpha = scalars(TRANSFORM(desc, SCALE_TYPE), alpha, 1,
				    TRANSFORM(desc, POINTER_MODE));
		job.a = laid_out(la, a, TRANSFORM(desc, TRANSA));
		job.a.bad = !has_shape(&job.a, job.d.rows, job.d.cols);
	}
	if (lb) {
		job.beta = scalars(TRANSFORM(desc, SCALE_TYPE), beta, 1,
				   TRANSFORM(desc, POINTER_MODE));
		job.b = laid_out(lb, b, TRANSFORM(desc, TRANSB));
		job.b.bad = !has_shape(&job.b, job.d.rows, job.d.cols);
	}
	return job_submit(__func__, stream, job_batch(job, (int32_t)LAYOUT(lc, BATCH_COUNT)));
}
