/* SPDX-License-Identifier: MIT */
/* The library's algorithms are opaque, so they stay here, and the guest has a token for each. */
#pragma once

#include "cublaslt_api.h"
#include "forward/worker/core/transfer.h"

/* Equal algorithms have the same token, which is never 0. Fails when there are too many. */
cublasStatus_t token_get(const cublasLtMatmulAlgo_t *algo, uint64_t *token);
/* NULL unless this worker has given @token out. An algorithm never moves or goes. */
const cublasLtMatmulAlgo_t *token_find(uint64_t token);
/* Before the log is replayed, and after. */
void tokens_transfer(struct transfer *transfer, bool replayed);
