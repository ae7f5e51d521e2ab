// SPDX-License-Identifier: MIT
#include <cblas.h>
#include <math.h>
#include <pthread.h>

#include "cublaslt_api.h"
#include "product.h"
#include "view.h"

#define AUX_BIT (CUBLASLT_EPILOGUE_GELU_AUX & ~CUBLASLT_EPILOGUE_GELU)
#define DGELU_BIT (CUBLASLT_EPILOGUE_DGELU & ~AUX_BIT)

static const float complex float_one = 1, float_zero;
static const number_t double_one = 1, double_zero;
/* Without threads of its own, OpenBLAS does not guard its buffers. */
static pthread_mutex_t openblas_lock = PTHREAD_MUTEX_INITIALIZER;

/* The operand in a form that OpenBLAS takes, which is most often as it is. */
static struct view dense(struct run *run, const struct matrix *m)
{
	struct view v = view_input(run, m), wide;
	cudaDataType type = run->job->type;

	if (m->packed || m->below < m->rows || m->above < m->cols || m->step != 1 ||
	    m->ld < m->rows || m->ld > INT32_MAX || m->cols > INT32_MAX || v.m.origin)
		return view_copy(run, &v, type);
	if (m->type == type)
		return v;
	if (type != CUDA_R_32F || v.size != 2)
		return view_copy(run, &v, type);
	wide = view_scratch(run, type, m->rows, m->cols);
	for (int64_t j = 0; j < m->cols; j++)
		widen(m->type, (float *)wide.data + j * m->rows, (uint16_t *)v.data + j * m->ld,
		      m->rows);
	wide.m.op = m->op;
	return wide;
}

static void gemm(const struct view *a, const struct view *b, const struct view *c)
{
#define GEMM(function, one, zero) \
	function(CblasColMajor, CblasNoTrans + a->m.op, CblasNoTrans + b->m.op, c->m.rows, \
		 c->m.cols, cols_of(&a->m), one, (void *)a->data, a->m.ld, (void *)b->data, \
		 b->m.ld, zero, (void *)c->data, c->m.ld)

	pthread_mutex_lock(&openblas_lock);
	if (c->m.type == CUDA_R_32F)
		GEMM(cblas_sgemm, 1, 0);
	else if (c->m.type == CUDA_R_64F)
		GEMM(cblas_dgemm, 1, 0);
	else if (c->m.type == CUDA_C_32F)
		GEMM(cblas_cgemm, &float_one, &float_zero);
	else
		GEMM(cblas_zgemm, &double_one, &double_zero);
	pthread_mutex_unlock(&openblas_lock);
}

static void trsm(bool right, bool upper, const struct view *a, const struct view *b)
{
#define TRSM(function, one) \
	function(CblasColMajor, right ? CblasRight : CblasLeft, upper ? CblasUpper : CblasLower, \
		 CblasNoTrans, CblasNonUnit, b->m.rows, b->m.cols, one, (void *)a->data, a->m.ld, \
		 (void *)b->data, b->m.ld)

	pthread_mutex_lock(&openblas_lock);
	if (b->m.type == CUDA_R_32F)
		TRSM(cblas_strsm, 1);
	else if (b->m.type == CUDA_R_64F)
		TRSM(cblas_dtrsm, 1);
	else if (b->m.type == CUDA_C_32F)
		TRSM(cblas_ctrsm, &float_one);
	else
		TRSM(cblas_ztrsm, &double_one);
	pthread_mutex_unlock(&openblas_lock);
}

/* cuBLASLt's GELU is the approximation by tanh. */
static double gelu(double x, bool derivative)
{
	const double root = M_2_SQRTPI * M_SQRT1_2, cubic = 0.044715;
	double t = tanh(root * (x + cubic * x * x * x));

	if (derivative)
		return (1 + t + x * (1 - t * t) * root * (1 + 3 * cubic * x * x)) / 2;
	return x * (1 + t) / 2;
}

static number_t activate(unsigned int epilogue, number_t value, const struct view *aux, int64_t i,
			 int64_t j)
{
	if (epilogue & DGELU_BIT)
		return value * gelu(creal(get(aux, i, j)), true);
	if (epilogue & AUX_BIT)
		put(aux, i, j, value);
	if (epilogue & CUBLASLT_EPILOGUE_GELU)
		return gelu(creal(value), false);
	return (epilogue & CUBLASLT_EPILOGUE_RELU) && creal(value) < 0 ? 0 : value;
}

void multiply(struct run *run)
{
	const struct job *job = run->job;
	number_t alpha = first_of(run, &job->alpha), beta = first_of(run, &job->beta);
	struct view bias = view_input(run, &job->bias), aux = view_output(run, &job->aux);
	struct view d = view_output(run, &job->d), c = {};
	struct view ab = view_scratch(run, job->type, d.m.rows, d.m.cols);

	/* An operand that is multiplied by zero is not read, and need not exist. */
	if (alpha && cols_of(&job->a)) {
		struct view a = dense(run, &job->a), b = dense(run, &job->b);

		gemm(&a, &b, &ab);
	}
	if (beta)
		c = view_input(run, &job->c);
	for_each_element(i, j, &d.m) {
		number_t value = alpha * get(&ab, i, j), other;

		if (job->variant & PLUS_TRANSPOSE) {
			other = alpha * get(&ab, j, i);
			value += d.m.symmetry == HERMITIAN ? conj(other) : other;
		}
		if (c.data)
			value += beta * get(&c, i, j);
		if (bias.m.rows)
			value += get(&bias, i, 0);
		put(&d, i, j, activate(job->variant, value, &aux, i, j));
	}
}

void solve(struct run *run)
{
	const struct job *job = run->job;
	number_t alpha = first_of(run, &job->alpha);
	struct view d = view_output(run, &job->d), a, x = view_copy(run, &d, job->type);

	if (alpha) {
		a = view_input(run, &job->a);
		a = view_copy(run, &a, job->type);
		trsm(job->variant, !job->a.below == !job->a.op, &a, &x);
	}
	for_each_element(i, j, &d.m)
		put(&d, i, j, alpha ? alpha * get(&x, i, j) : 0);
}

void add(struct run *run)
{
	const struct job *job = run->job;
	number_t alpha = first_of(run, &job->alpha), beta = first_of(run, &job->beta);
	struct view a = alpha ? view_input(run, &job->a) : (struct view){};
	struct view b = beta ? view_input(run, &job->b) : (struct view){};
	struct view d = view_output(run, &job->d);

	for_each_element(i, j, &d.m)
		put(&d, i, j,
		    (alpha ? alpha * get(&a, i, j) : 0) + (beta ? beta * get(&b, i, j) : 0));
}

void scale_lines(struct run *run)
{
	struct view a = view_input(run, &run->job->a), x = view_input(run, &run->job->b);
	struct view d = view_output(run, &run->job->d);

	for_each_element(i, j, &d.m)
		put(&d, i, j, get(&a, i, j) * get(&x, run->job->variant ? j : i, 0));
}

void assign(struct run *run)
{
	struct view a = view_input(run, &run->job->a), d = view_output(run, &run->job->d);

	for_each_element(i, j, &d.m)
		put(&d, i, j, get(&a, i, j));
}
