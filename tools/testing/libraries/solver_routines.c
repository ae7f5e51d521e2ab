// SPDX-License-Identifier: GPL-2.0
/* cuSOLVER's objects, and its routines as problems. Each asks for a workspace, and uses none. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/util.h"
#include "solver.h"

#define WORKSPACE 64

#define OBJECT(Name, T) \
	cusolverStatus_t cusolverDnCreate##Name(T *made) \
	{ \
		*made = xcalloc(1, sizeof(struct cusolverDnContext)); \
		return CUSOLVER_STATUS_SUCCESS; \
	} \
	cusolverStatus_t cusolverDnDestroy##Name(T made) \
	{ \
		free(made); \
		return CUSOLVER_STATUS_SUCCESS; \
	}
OBJECT(, cusolverDnHandle_t)
OBJECT(Params, cusolverDnParams_t)
OBJECT(SyevjInfo, syevjInfo_t)
OBJECT(GesvdjInfo, gesvdjInfo_t)

/* LAPACK goes on to full accuracy, and sorts, which meets any of these settings. */
#define SETTING(method, Name, type) \
	cusolverStatus_t cusolverDnX##method##Set##Name(method##Info_t info, type value) \
	{ \
		return CUSOLVER_STATUS_SUCCESS; \
	}
#define SETTINGS(method) \
	SETTING(method, Tolerance, double) SETTING(method, MaxSweeps, int) \
	SETTING(method, SortEig, int)
SETTINGS(syevj)
SETTINGS(gesvdj)

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream)
{
	handle->stream = stream;
	return CUSOLVER_STATUS_SUCCESS;
}

static char option(const char *letters, unsigned int choice)
{
	return choice < strlen(letters) ? letters[choice] : '?';
}

#define UPLO		.uplo = option("LU", uplo)
#define JOBZ		.job = option("NV", jobz)
#define SQUARE		.a = { a, n, n, lda }
#define GENERAL		.a = { a, m, n, lda }
#define SIDES		.b = { b, n, k, ldb }
#define LIST(count)	.list = list, .length = (count)

#define ROUTINE(name, data_type, parameters, ...) \
	cusolverStatus_t cusolverDn##name(cusolverDnHandle_t handle, PARAMETERS parameters) \
	{ \
		return solve(handle, \
			     (struct problem){ __VA_ARGS__, .type = data_type, .info = info }); \
	}
#define PARAMETERS(...) __VA_ARGS__
#define QUERY(name, ...) \
	cusolverStatus_t cusolverDn##name##_bufferSize(cusolverDnHandle_t handle, __VA_ARGS__) \
	{ \
		*size = WORKSPACE; \
		return CUSOLVER_STATUS_SUCCESS; \
	}
#define FILL	cublasFillMode_t uplo
#define MODE	cusolverEigMode_t jobz
#define OP	cublasOperation_t op

/* Those of the Jacobi method give V, with @u and @v columns if they give vectors at all. */
#define JACOBI(u_columns, v_columns, letter) \
	SVD, GENERAL, LIST(MIN(m, n)), .b = { u, jobz ? m : 0, u_columns, ldu }, \
	.c = { v, jobz ? n : 0, v_columns, ldv }, .job = jobz ? letter : 'N', \
	.other_job = jobz ? letter : 'N', .gives_v = true

static int vectors(signed char job, int length, int other_length)
{
	return job == 'A' ? length : job == 'S' ? MIN(length, other_length) : 0;
}

/* @L is the type's letter, @T an element, and @REAL its real part. */
#define FAMILY(L, T, REAL, TYPE, or, sy) \
	QUERY(L##potrf, FILL, int n, T *a, int lda, int *size) \
	ROUTINE(L##potrf, TYPE, (FILL, int n, T *a, int lda, T *work, int size, int *info), \
		CHOLESKY, SQUARE, UPLO) \
	ROUTINE(L##potrfBatched, TYPE, (FILL, int n, T **a, int lda, int *info, int batch), \
		CHOLESKY, SQUARE, UPLO, .is_indirect = true, .batch = batch) \
	ROUTINE(L##potrs, TYPE, \
		(FILL, int n, int k, const T *a, int lda, T *b, int ldb, int *info), \
		SOLVE_CHOLESKY, SQUARE, SIDES, UPLO) \
	ROUTINE(L##potrsBatched, TYPE, \
		(FILL, int n, int k, T **a, int lda, T **b, int ldb, int *info, int batch), \
		SOLVE_CHOLESKY, SQUARE, SIDES, UPLO, .is_indirect = true, .batch = batch, \
		.has_one_info = true) \
	QUERY(L##getrf, int m, int n, T *a, int lda, int *size) \
	ROUTINE(L##getrf, TYPE, (int m, int n, T *a, int lda, T *work, int *list, int *info), \
		LU, GENERAL, LIST(MIN(m, n))) \
	ROUTINE(L##getrs, TYPE, \
		(OP, int n, int k, const T *a, int lda, const int *list, T *b, int ldb, \
		 int *info), \
		SOLVE_LU, SQUARE, SIDES, LIST(n), .job = option("NTC", op)) \
	QUERY(L##sytrf, int n, T *a, int lda, int *size) \
	ROUTINE(L##sytrf, TYPE, \
		(FILL, int n, T *a, int lda, int *list, T *work, int size, int *info), \
		LDL, SQUARE, LIST(n), UPLO) \
	QUERY(L##geqrf, int m, int n, T *a, int lda, int *size) \
	ROUTINE(L##geqrf, TYPE, \
		(int m, int n, T *a, int lda, T *list, T *work, int size, int *info), \
		QR, GENERAL, LIST(MIN(m, n))) \
	QUERY(L##or##gqr, int m, int n, int k, const T *a, int lda, const T *list, int *size) \
	ROUTINE(L##or##gqr, TYPE, \
		(int m, int n, int k, T *a, int lda, const T *list, T *work, int size, int *info), \
		FORM_Q, GENERAL, LIST(k)) \
	QUERY(L##or##mqr, cublasSideMode_t side, OP, int m, int n, int k, const T *a, int lda, \
	      const T *list, const T *b, int ldb, int *size) \
	ROUTINE(L##or##mqr, TYPE, \
		(cublasSideMode_t side, OP, int m, int n, int k, const T *a, int lda, \
		 const T *list, T *b, int ldb, T *work, int size, int *info), \
		APPLY_Q, .a = { a, side ? n : m, k, lda }, .b = { b, m, n, ldb }, LIST(k), \
		.job = option("LR", side), .other_job = option("NTC", op)) \
	QUERY(L##sy##evd, MODE, FILL, int n, const T *a, int lda, const REAL *list, int *size) \
	ROUTINE(L##sy##evd, TYPE, \
		(MODE, FILL, int n, T *a, int lda, REAL *list, T *work, int size, int *info), \
		EIGENVALUES, SQUARE, LIST(n), UPLO, JOBZ) \
	QUERY(L##sy##evj, MODE, FILL, int n, const T *a, int lda, const REAL *list, \
	      int *size, syevjInfo_t settings) \
	ROUTINE(L##sy##evj, TYPE, \
		(MODE, FILL, int n, T *a, int lda, REAL *list, T *work, int size, int *info, \
		 syevjInfo_t settings), \
		EIGENVALUES, SQUARE, LIST(n), UPLO, JOBZ) \
	QUERY(L##sy##evjBatched, MODE, FILL, int n, const T *a, int lda, const REAL *list, \
	      int *size, syevjInfo_t settings, int batch) \
	ROUTINE(L##sy##evjBatched, TYPE, \
		(MODE, FILL, int n, T *a, int lda, REAL *list, T *work, int size, int *info, \
		 syevjInfo_t settings, int batch), \
		EIGENVALUES, SQUARE, LIST(n), UPLO, JOBZ, .batch = batch) \
	QUERY(L##gesvd, int m, int n, int *size) \
	ROUTINE(L##gesvd, TYPE, \
		(signed char left, signed char right, int m, int n, T *a, int lda, REAL *list, \
		 T *u, int ldu, T *v, int ldv, T *work, int size, REAL *rest, int *info), \
		SVD, GENERAL, LIST(MIN(m, n)), .job = left, .other_job = right, \
		.b = { u, left == 'N' ? 0 : m, vectors(left, m, n), ldu }, \
		.c = { v, vectors(right, n, m), n, ldv }) \
	QUERY(L##gesvdj, MODE, int is_thin, int m, int n, const T *a, int lda, const REAL *list, \
	      const T *u, int ldu, const T *v, int ldv, int *size, gesvdjInfo_t settings) \
	ROUTINE(L##gesvdj, TYPE, \
		(MODE, int is_thin, int m, int n, T *a, int lda, REAL *list, T *u, int ldu, T *v, \
		 int ldv, T *work, int size, int *info, gesvdjInfo_t settings), \
		JACOBI(is_thin ? MIN(m, n) : m, is_thin ? MIN(m, n) : n, (is_thin ? 'S' : 'A'))) \
	QUERY(L##gesvdjBatched, MODE, int m, int n, const T *a, int lda, const REAL *list, \
	      const T *u, int ldu, const T *v, int ldv, int *size, gesvdjInfo_t settings, \
	      int batch) \
	ROUTINE(L##gesvdjBatched, TYPE, \
		(MODE, int m, int n, T *a, int lda, REAL *list, T *u, int ldu, T *v, int ldv, \
		 T *work, int size, int *info, gesvdjInfo_t settings, int batch), \
		JACOBI(m, n, 'A'), .batch = batch)
FAMILY(S, float, float, CUDA_R_32F, or, sy)
FAMILY(D, double, double, CUDA_R_64F, or, sy)
FAMILY(C, cuComplex, float, CUDA_C_32F, un, he)
FAMILY(Z, cuDoubleComplex, double, CUDA_C_64F, un, he)

/* The routines that take their types as arguments. @CONST is for what only their queries read. */
#define ROOMS		void *work, size_t size, void *host, size_t host_size, int *info
#define SIZES		size_t *size, size_t *host_size
#define INNER		cudaDataType inner
#define RIGHT		cusolverEigMode_t right
#define BATCH		int64_t batch
#define HOW		cusolverDnParams_t how
#define A(CONST)	cudaDataType type, CONST void *a, int64_t lda
#define B		cudaDataType b_type, void *b, int64_t ldb
#define VALUES(CONST)	cudaDataType list_type, CONST void *list
#define VECTORS(CONST) \
	cudaDataType b_type, CONST void *b, int64_t ldb, cudaDataType c_type, CONST void *c, \
	int64_t ldc
#undef QUERY
#define QUERY(name, ...) \
	cusolverStatus_t cusolverDn##name##_bufferSize(cusolverDnHandle_t handle, __VA_ARGS__) \
	{ \
		*size = WORKSPACE; \
		*host_size = WORKSPACE; \
		return CUSOLVER_STATUS_SUCCESS; \
	}

QUERY(Xpotrf, HOW, FILL, int64_t n, A(const), INNER, SIZES)
ROUTINE(Xpotrf, type, (HOW, FILL, int64_t n, A(), INNER, ROOMS),
	CHOLESKY, SQUARE, UPLO)
ROUTINE(Xpotrs, type, (HOW, FILL, int64_t n, int64_t k, A(const), B, int *info),
	SOLVE_CHOLESKY, SQUARE, SIDES, UPLO)
QUERY(Xgetrf, HOW, int64_t m, int64_t n, A(const), INNER, SIZES)
ROUTINE(Xgetrf, type, (HOW, int64_t m, int64_t n, A(), int64_t *list, INNER, ROOMS),
	LU, GENERAL, LIST(MIN(m, n)), .is_wide = true)
ROUTINE(Xgetrs, type, (HOW, OP, int64_t n, int64_t k, A(const), const int64_t *list, B, int *info),
	SOLVE_LU, SQUARE, SIDES, LIST(n), .job = option("NTC", op), .is_wide = true)
QUERY(Xsytrs, FILL, int64_t n, int64_t k, A(const), const int64_t *list, B, SIZES)
ROUTINE(Xsytrs, type, (FILL, int64_t n, int64_t k, A(const), const int64_t *list, B, ROOMS),
	SOLVE_LDL, SQUARE, SIDES, LIST(n), UPLO, .is_wide = true)
QUERY(Xgeqrf, HOW, int64_t m, int64_t n, A(const), VALUES(const), INNER, SIZES)
ROUTINE(Xgeqrf, type, (HOW, int64_t m, int64_t n, A(), VALUES(), INNER, ROOMS),
	QR, GENERAL, LIST(MIN(m, n)))
QUERY(Xsyevd, HOW, MODE, FILL, int64_t n, A(const), VALUES(const), INNER, SIZES)
ROUTINE(Xsyevd, type, (HOW, MODE, FILL, int64_t n, A(), VALUES(), INNER, ROOMS),
	EIGENVALUES, SQUARE, LIST(n), UPLO, JOBZ)
QUERY(XsyevBatched, HOW, MODE, FILL, int64_t n, A(const), VALUES(const), INNER, SIZES, BATCH)
ROUTINE(XsyevBatched, type,
	(HOW, MODE, FILL, int64_t n, A(), VALUES(), INNER, ROOMS, BATCH),
	EIGENVALUES, SQUARE, LIST(n), UPLO, JOBZ, .batch = batch)
QUERY(Xgeev, HOW, MODE, RIGHT, int64_t n, A(const), VALUES(const), VECTORS(const), INNER, SIZES)
ROUTINE(Xgeev, type,
	(HOW, MODE, RIGHT, int64_t n, A(), VALUES(), VECTORS(),
	 INNER, ROOMS),
	GENERAL_EIGENVALUES, SQUARE, LIST(n), JOBZ, .other_job = option("NV", right),
	.has_parts = list_type == type,
	.b = { b, jobz ? n : 0, n, ldb }, .c = { c, right ? n : 0, n, ldc })
