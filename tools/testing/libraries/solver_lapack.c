// SPDX-License-Identifier: GPL-2.0
/* Solves a problem with LAPACK, in place in the simulated GPU's memory. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/util.h"
#include "sim/routine.h"
#include "solver.h"

/* Fortran takes every argument by its address, and then the length of each option. */
typedef void fortran_fn(const void *first, ...);
typedef fortran_fn *fortran_t;
#define ROUTINE(name, real, complex) \
	fortran_fn s##real##_, d##real##_, c##complex##_, z##complex##_; \
	static const fortran_t name[] = { s##real##_, d##real##_, c##complex##_, z##complex##_ }
#define SAME(name)	ROUTINE(name, name, name)
#define LENGTHS		(size_t)1, (size_t)1
SAME(potrf);
SAME(potrs);
SAME(getrf);
SAME(getrs);
SAME(sytrf);
SAME(sytrs);
SAME(geqrf);
SAME(geev);
SAME(gesvd);
ROUTINE(orgqr, orgqr, ungqr);
ROUTINE(ormqr, ormqr, unmqr);
ROUTINE(syev, syev, heev);

/* One of a batch, where the CPU can reach it. */
struct view {
	const struct problem *problem;
	/* Which of S, D, C and Z, and the sizes of an element and of its real part. */
	int letter;
	size_t size, real_size;
	char *a, *b, *c, *list;
	int m, n, lda, ldb, ldc, info;
	void *work, *real_work;
	int room;
};

#define is_complex(view) ((view)->letter >= 2)

static void with_pivots(struct view *v)
{
	const struct problem *p = v->problem;
	int *pivots = v->real_work, columns = (int)p->b.columns, *info = &v->info;

	for (int64_t i = 0; i < p->length; i++)
		pivots[i] = p->is_wide ? (int)((int64_t *)v->list)[i] : ((int *)v->list)[i];
	for (int64_t i = 0; v->b && i < p->length; i++) {
		if (!pivots[i] || abs(pivots[i]) > v->n)
			return;
	}
	if (p->kind == LU)
		getrf[v->letter](&v->m, &v->n, v->a, &v->lda, pivots, info);
	else if (p->kind == LDL)
		sytrf[v->letter](&p->uplo, &v->n, v->a, &v->lda, pivots, v->work, &v->room, info,
				 LENGTHS);
	else
		(p->kind == SOLVE_LU ? getrs : sytrs)[v->letter](p->job ? &p->job : &p->uplo, &v->n,
								 &columns, v->a, &v->lda, pivots,
								 v->b, &v->ldb, info, LENGTHS);
	for (int64_t i = 0; i < p->length; i++) {
		if (p->is_wide)
			((int64_t *)v->list)[i] = pivots[i];
		else
			((int *)v->list)[i] = pivots[i];
	}
}

/* LAPACK gives a real matrix's eigenvalues as two lists of parts. */
static void general_eigenvalues(struct view *v)
{
	const struct problem *p = v->problem;
	char *real = v->real_work, *imaginary = real + v->n * v->size;

	if (is_complex(v)) {
		geev[v->letter](&p->job, &p->other_job, &v->n, v->a, &v->lda, v->list, v->b,
				&v->ldb, v->c, &v->ldc, v->work, &v->room, v->real_work, &v->info,
				LENGTHS);
		return;
	}
	geev[v->letter](&p->job, &p->other_job, &v->n, v->a, &v->lda, real, imaginary, v->b,
			&v->ldb, v->c, &v->ldc, v->work, &v->room, &v->info, LENGTHS);
	for (int i = 0; i < 2 * v->n; i++)
		memcpy(v->list + i * v->size,
		       real + (p->has_parts ? i : i % 2 * v->n + i / 2) * v->size, v->size);
}

static void put_adjoint(const struct view *v, const char *from, int ld)
{
	for (int64_t j = 0; j < v->problem->c.columns; j++) {
		for (int64_t i = 0; i < v->problem->c.rows; i++) {
			char *to = v->c + (j * v->ldc + i) * v->size;

			memcpy(to, from + (i * ld + j) * v->size, v->size);
			/* The last bit is the sign of the imaginary part. */
			to[v->size - 1] ^= is_complex(v) ? 0x80 : 0;
		}
	}
}

static void singular_values(struct view *v)
{
	const struct problem *p = v->problem;
	char *adjoint = p->gives_v ? xcalloc((size_t)v->n * v->n, v->size) : v->c;
	int ld = p->gives_v ? v->n : v->ldc;

	/* A real routine has no second workspace, and takes that place for its info. */
	gesvd[v->letter](&p->job, &p->other_job, &v->m, &v->n, v->a, &v->lda, v->list, v->b,
			 &v->ldb, adjoint, &ld, v->work, &v->room,
			 is_complex(v) ? v->real_work : &v->info,
			 is_complex(v) ? &v->info : (void *)1, LENGTHS);
	if (p->gives_v) {
		put_adjoint(v, adjoint, ld);
		free(adjoint);
	}
}

static void compute(struct view *v)
{
	const struct problem *p = v->problem;
	int rows = (int)p->b.rows, columns = (int)p->b.columns, k = (int)p->length;

	switch (p->kind) {
	case CHOLESKY:
		return potrf[v->letter](&p->uplo, &v->n, v->a, &v->lda, &v->info, LENGTHS);
	case SOLVE_CHOLESKY:
		return potrs[v->letter](&p->uplo, &v->n, &columns, v->a, &v->lda, v->b, &v->ldb,
					&v->info, LENGTHS);
	case LU ... SOLVE_LDL:
		return with_pivots(v);
	case QR:
		return geqrf[v->letter](&v->m, &v->n, v->a, &v->lda, v->list, v->work, &v->room,
					&v->info);
	case FORM_Q:
		return orgqr[v->letter](&v->m, &v->n, &k, v->a, &v->lda, v->list, v->work, &v->room,
					&v->info);
	case APPLY_Q:
		return ormqr[v->letter](&p->job, &p->other_job, &rows, &columns, &k, v->a, &v->lda,
					v->list, v->b, &v->ldb, v->work, &v->room, &v->info,
					LENGTHS);
	case EIGENVALUES:
		return syev[v->letter](&p->job, &p->uplo, &v->n, v->a, &v->lda, v->list, v->work,
				       &v->room, is_complex(v) ? v->real_work : &v->info,
				       is_complex(v) ? &v->info : (void *)1, LENGTHS);
	case GENERAL_EIGENVALUES:
		return general_eigenvalues(v);
	case SVD:
		return singular_values(v);
	}
}

static bool reach(struct sim_device *device, const struct view *v, const struct matrix *matrix,
		  size_t size, int64_t index, char **found)
{
	uint64_t address = (uintptr_t)matrix->address, *pointer;

	if (!matrix->rows || !matrix->columns)
		return true;
	if (v->problem->is_indirect) {
		pointer = device->reach(device, address + 8 * index, 8, false);
		address = pointer ? *pointer : 0;
	} else {
		address += index * (matrix->stride ?: matrix->ld * matrix->columns) * size;
	}
	*found = device->reach(device, address,
			       ((matrix->columns - 1) * matrix->ld + matrix->rows) * size, true);
	return *found;
}

static size_t list_size(const struct view *v)
{
	switch (v->problem->kind) {
	case LU ... SOLVE_LDL:
		return v->problem->is_wide ? sizeof(int64_t) : sizeof(int);
	case QR ... APPLY_Q:
		return v->size;
	default:
		return v->problem->kind == GENERAL_EIGENVALUES ? 2 * v->real_size : v->real_size;
	}
}

static bool solve_one(struct sim_device *device, const struct problem *p, int64_t index)
{
	struct matrix list = { p->list, p->length, 1, p->length, p->list_stride };
	uint64_t info_at = (uintptr_t)(p->info + (p->has_one_info ? 0 : index));
	bool is_double = p->type == CUDA_R_64F || p->type == CUDA_C_64F;
	struct view v = {
		p, is_double + 2 * (p->type >= CUDA_C_32F), .real_size = is_double ? 8 : 4,
		.m = (int)p->a.rows, .n = (int)p->a.columns, .lda = (int)p->a.ld,
		.ldb = (int)MAX(p->b.ld, 1), .ldc = (int)MAX(p->c.ld, 1),
	};
	int *info = device->reach(device, info_at, sizeof(*info), true);

	v.size = v.real_size * (is_complex(&v) ? 2 : 1);
	if (!info || !reach(device, &v, &p->a, v.size, index, &v.a) ||
	    !reach(device, &v, &p->b, v.size, index, &v.b) ||
	    !reach(device, &v, &p->c, v.size, index, &v.c) ||
	    !reach(device, &v, &list, list_size(&v), index, &v.list))
		return false;
	v.room = 64 * (int)(v.m + v.n + p->b.rows + p->b.columns + 1);
	v.work = xcalloc(2 * (size_t)v.room, v.size);
	v.real_work = (char *)v.work + v.room * v.size;
	if (v.a)
		compute(&v);
	*info = v.info;
	free(v.work);
	return true;
}

static CUresult solve_all(struct sim_device *device, const void *untyped)
{
	const struct problem *problem = untyped;

	for (int64_t i = 0; i < MAX(problem->batch, 1); i++) {
		if (!solve_one(device, problem, i))
			return CUDA_ERROR_ILLEGAL_ADDRESS;
	}
	return CUDA_SUCCESS;
}

static bool makes_sense(const struct matrix *matrix)
{
	return matrix->rows >= 0 && matrix->columns >= 0 && matrix->ld >= matrix->rows &&
	       MAX(matrix->ld, matrix->columns) < 1 << 20;
}

cusolverStatus_t solve(cusolverDnHandle_t handle, struct problem p)
{
	if (!makes_sense(&p.a) || !makes_sense(&p.b) || !makes_sense(&p.c) || p.length < 0 ||
	    p.batch < 0 || p.uplo == '?' || p.job == '?' || p.other_job == '?' ||
	    (p.type > CUDA_R_64F && p.type != CUDA_C_32F && p.type != CUDA_C_64F))
		return CUSOLVER_STATUS_INVALID_VALUE;
	/* LAPACK always pivots. */
	if (p.length && !p.list)
		return CUSOLVER_STATUS_NOT_SUPPORTED;
	return mig_sim_launch(handle->stream, solve_all, &p, sizeof(p)) ?
		       CUSOLVER_STATUS_EXECUTION_FAILED : CUSOLVER_STATUS_SUCCESS;
}
