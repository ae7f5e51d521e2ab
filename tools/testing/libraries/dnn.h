/* SPDX-License-Identifier: GPL-2.0 */
/* The simulated cuDNN. Each call becomes a program, which oneDNN runs in float32 as a kernel. */
#pragma once

#include "cudnn_api.h"

#define MAX_RANK	5
#define MAX_TENSORS	16
#define MAX_STEPS	6

struct cudnnContext {
	CUstream stream;
};

struct cudnnTensorStruct {
	cudnnDataType_t type;
	int rank;
	int64_t dims[MAX_RANK], strides[MAX_RANK];
	/* In a program. One that is virtual lasts only while that runs. */
	uint64_t address;
	int64_t uid;
	bool is_virtual;
};

/* Of a convolution or a pooling. */
struct window {
	int rank;
	int64_t size[MAX_RANK], before[MAX_RANK], after[MAX_RANK], strides[MAX_RANK];
	int64_t dilations[MAX_RANK];
};

/* The places of a step's tensors. A gradient has the place of what it is the gradient of. */
enum place { X, W, Y, B, MEAN, VARIANCE, SAVED_MEAN, SAVED_SCALE, DX, DW, NR_PLACES };

struct step {
	enum {
		CONVOLVE, CONVOLVE_FOR_DATA, CONVOLVE_FOR_FILTER, NORMALISE, NORMALISE_AND_LEARN,
		NORMALISE_BACK, POOL, SOFTMAX, ACTIVATE, COMBINE,
	} kind;
	/* Each is 1 more than an index of the program's tensors, or 0. */
	uint8_t at[NR_PLACES];
	/* A dnnl_alg_kind_t. */
	int algorithm;
	float alpha, beta, b_scale, epsilon, momentum;
	struct window window;
};

struct program {
	unsigned int nr_tensors, nr_steps;
	struct cudnnTensorStruct tensors[MAX_TENSORS];
	struct step steps[MAX_STEPS];
};

/* From libgomp, on which oneDNN runs. Only GCC has its header. */
void omp_set_num_threads(int count);

int64_t elements_of(const struct cudnnTensorStruct *tensor);
/* Whether it makes sense, and can be simulated. */
cudnnStatus_t program_check(const struct program *program);
cudnnStatus_t program_launch(cudnnHandle_t handle, const struct program *program);
