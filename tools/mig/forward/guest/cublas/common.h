/* SPDX-License-Identifier: MIT */
/* What libcublas and libcublasLt share. cuBLASLt takes either's handle as a struct remote. */
#pragma once

#include "cublas_api.h"
#include "forward/guest/library/proof.h"

/* Those of NVIDIA's release that this library stands for, as 120901 and 12080. */
extern const int blas_version, runtime_version;
#define BLAS_MAJOR (blas_version / 10000)
