// SPDX-License-Identifier: MIT
/*
 * cuGetExportTable. The tables are NVIDIA's private interface, so we never have one. Only NVIDIA's
 * code asks, and the file that it asks from tells us what advice to give.
 */
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "forward/guest/channel/log.h"
#include "hooks.h"

#define ON_THE_CPU "do that step on the CPU"

/* The patterns allow for a hash that a wheel adds to the name, and for a library's parts. */
static const struct asker {
	const char *pattern;
	/* NULL if it works without a table. */
	const char *name;
	/* NULL if we have a library to use in its place. */
	const char *way_out;
} askers[] = {
	{ "libnvrtc[.-]*" },
	{ "libnvJitLink[.-]*" },
	{ "libcudart[.-]*", "CUDA Runtime" },
	{ "libcublas[.-]*", "cuBLAS" },
	{ "libcublasLt[.-]*", "cuBLASLt" },
	{ "libcudnn[.-]*", "cuDNN" },
	{ "libcufft[.-]*", "cuFFT" },
	{ "libcurand[.-]*", "cuRAND" },
	{ "libcusolver[.-]*", "cuSOLVER" },
	{ "libnccl[.-]*", "NCCL" },
	{ "libcublasmp[.-]*", "cuBLASMp", "use cuBLAS" },
	{ "libcudnn_*", "cuDNN", "link with libcudnn.so.9 and not with its parts, or in PyTorch "
				 "set torch.backends.cudnn.enabled = False" },
	{ "libcudss[._-]*", "cuDSS", ON_THE_CPU },
	{ "libcufft[wM]*", "cuFFTW or cuFFTMp", "use cuFFT" },
	{ "libcufile[._-]*", "cuFile", "read into host memory, and copy from there" },
	{ "libcupti[.-]*", "CUPTI", "profile the CPU alone, and time kernels with events. For JAX, "
				     "set JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1" },
	{ "libcusolverM*", "cuSOLVERMg or cuSOLVERMp", "use cuSOLVER" },
	{ "libcusparse[.-]*", "cuSPARSE", "use dense matrices, or " ON_THE_CPU },
	{ "libcusparseLt[.-]*", "cuSPARSELt", "use dense matrices" },
	{ "libcutensor[M.-]*", "cuTENSOR", ON_THE_CPU },
	{ "libnpp[cis]*", "NPP", ON_THE_CPU },
	{ "libnvinfer[._-]*", "TensorRT", "run the model in PyTorch" },
	{ "libnvjpeg[2.-]*", "nvJPEG", "decode on the CPU" },
	{ "libnvshmem[._-]*", "NVSHMEM", "exchange data through host memory" },
};

static const struct asker *asker_in(const char *path)
{
	const char *slash = strrchr(path, '/');

	for (size_t i = 0; i < ARRAY_SIZE(askers); i++) {
		if (!fnmatch(askers[i].pattern, slash ? slash + 1 : path, 0))
			return &askers[i];
	}
	return NULL;
}

static void advise(const char *path)
{
	const struct asker *asker = asker_in(path);

	/* A package such as CuPy has the Runtime in many of its files, and one line is enough. */
	if ((asker && !asker->name) || !is_first_time(asker ? asker->pattern : __func__))
		return;
	if (!asker)
		complain("%s has NVIDIA's CUDA Runtime linked in statically, which cannot run in a "
			 "guest: relink it with nvcc -cudart shared and start it with mig-run, or "
			 "relink it with -L$(mig-run --libdir) for our libcudart_static.a", path);
	else if (asker->way_out)
		complain("%s (%s) is not forwarded, so it cannot run in a guest: %s", asker->name,
			 path, asker->way_out);
	else if (!strstr(getenv("LD_AUDIT") ?: "", "/mig-audit.so"))
		complain("NVIDIA's %s (%s) cannot run in a guest: start the program with mig-run, "
			 "which loads ours in its place for CUDA 12 and 13", asker->name, path);
	else
		complain("NVIDIA's %s (%s) cannot run in a guest, and mig-run has none for that "
			 "file's name: use a build for CUDA 12 or 13", asker->name, path);
}

CUresult refuse_table(const void **table, const CUuuid *id, const void *caller)
{
	Dl_info file;

	if (!table || !id)
		return CUDA_ERROR_INVALID_VALUE;
	*table = NULL;
	advise(dladdr(caller, &file) && file.dli_fname && *file.dli_fname ? file.dli_fname :
									    "this program");
	return unsupported(NULL);
}
