/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up library, with every sort of argument that a specification can describe. */
#include <stdbool.h>

#define SAMPLE_MAX_SHAPES 4

typedef enum {
	SAMPLE_OK = 0,
	SAMPLE_INVALID = 7,
	SAMPLE_FAILED = 13,
	SAMPLE_UNSUPPORTED = 15,
} sampleStatus;

typedef struct sample_handle *sampleHandle;
typedef struct sample_plan *samplePlan;
typedef struct CUstream_st *sampleStream;
typedef void (*sampleCallback)(int event);

struct sample_scale {
	float real, imaginary, bias;
};

struct sample_shape {
	int rank;
	samplePlan plan;
	float *data;
	union {
		long long stride;
		void *strides;
	} layout;
	void *reserved;
};

sampleStatus sampleCreate(sampleHandle *handle, int flags);
sampleStatus sampleDestroy(sampleHandle handle);
sampleStatus samplePlanCreate(sampleHandle handle, const char *name, const short *sizes, int rank,
			      samplePlan *plan);
sampleStatus samplePlanDestroy(samplePlan plan);
sampleStatus samplePlanList(sampleHandle handle, samplePlan *plans, unsigned char *count);
sampleStatus samplePlanOwner(samplePlan plan, sampleHandle *owner);
sampleStatus sampleMultiply(sampleHandle handle, sampleStream stream, char form, short tile, int m,
			    long long k, const float *alpha, const float *a, double beta,
			    const void *bias, float gamma, float *c, bool transposed,
			    unsigned int flags, struct sample_scale scale);
sampleStatus sampleDescribe(sampleHandle handle, const struct sample_shape *shapes, int count,
			    const int *order, struct sample_scale *scale, char *text, int size);
sampleStatus sampleLimits(int *a, short *b, float *c, double *d, long long *e);
sampleStatus sampleSetCallback(sampleHandle handle, sampleCallback callback);
