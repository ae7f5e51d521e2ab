/* SPDX-License-Identifier: GPL-2.0 */
/* The simulated cuSOLVER. Each routine becomes a problem, which LAPACK solves as a kernel. */
#pragma once

#include "cusolver_api.h"

struct cusolverDnContext {
	CUstream stream;
};

struct matrix {
	const void *address;
	int64_t rows, columns, ld;
	/* In elements, between those of a batch, if they do not follow each other. */
	int64_t stride;
};

struct problem {
	enum {
		CHOLESKY, SOLVE_CHOLESKY, LU, SOLVE_LU, LDL, SOLVE_LDL, QR, FORM_Q, APPLY_Q,
		EIGENVALUES, GENERAL_EIGENVALUES, SVD,
	} kind;
	cudaDataType type;
	/* The one that is factored, and the others: right-hand sides, or vectors. */
	struct matrix a, b, c;
	/* Pivots, reflectors' factors, eigenvalues or singular values, and how many. */
	const void *list;
	int64_t length;
	int *info;
	/* LAPACK's options. */
	char uplo, job, other_job;
	/* Pivots have 64 bits. Matrices are arrays of pointers. V is wanted, not its adjoint. */
	bool is_wide, is_indirect, gives_v;
	/* The eigenvalues' real parts come before all of their imaginary parts. */
	bool has_parts;
	/* With 0 there is no batch. With @has_one_info, a batch shares that. */
	int64_t batch, list_stride;
	bool has_one_info;
};

cusolverStatus_t solve(cusolverDnHandle_t handle, struct problem problem);
