// SPDX-License-Identifier: MIT
/* cuGetProcAddress, and the functions that exist only to say that they are not supported. */
#include <dlfcn.h>
#include <string.h>

#include "forward/guest/guest.h"
#include "symbols.h"

const int mig_guest_library = PROTO_NEWEST;

#define MISSING(symbol, since) \
	CUresult symbol(void) \
	{ \
		return api_leave(__func__, CUDA_ERROR_NOT_SUPPORTED); \
	}
#define OLDER(...)
#define PER_THREAD(...)
#include "symbols.def"
#undef MISSING
#undef OLDER

#define MISSING(symbol, since)			{ #symbol, since, symbol },
#define OLDER(symbol, since, same)		{ #symbol, since, same },
#define SUPPORTED(symbol, since, parameters)	{ #symbol, since, symbol },

static const struct symbol {
	const char *name;
	int since;
	void *function;
} symbols[] = {
	{ "cuGetProcAddress", 11030, cuGetProcAddress },
	CUDA_FUNCTIONS(SUPPORTED)
#include "symbols.def"
};

static bool is_version_of(const char *symbol, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(symbol, name, length) &&
	       (!symbol[length] || !strncmp(symbol + length, "_v", 2));
}

static CUresult get_address(const char *name, void **function, int version, uint64_t flags,
			    CUdriverProcAddressQueryResult *status)
{
	const struct symbol *best = NULL;

	/* A later version may give a name other parameters. */
	if (!name || !function || version > CUDA_API_VERSION ||
	    flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
		return CUDA_ERROR_INVALID_VALUE;
	*status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		const struct symbol *symbol = &symbols[i];

		if (!is_version_of(symbol->name, name))
			continue;
		*status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
		if (symbol->since <= version && (!best || symbol->since > best->since))
			best = symbol;
	}
	*function = best ? best->function : NULL;
	if (best)
		*status = CU_GET_PROC_ADDRESS_SUCCESS;
	else if (settings.trace)
		complain("cuGetProcAddress: there is no %s in version %d", name, version);
	return CUDA_SUCCESS;
}

/* Programs ask for hundreds of functions as they start, so these two are not traced. */
CUresult cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
			     CUdriverProcAddressQueryResult *status)
{
	CUdriverProcAddressQueryResult unwanted;

	return get_address(name, function, version, flags, status ?: &unwanted);
}

CUresult cuGetProcAddress(const char *name, void **function, int version, uint64_t flags)
{
	return cuGetProcAddress_v2(name, function, version, flags, NULL) ?:
	       *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* NVIDIA's compilers ask for a table too, and work without it. */
static bool is_compiler(const void *caller)
{
	Dl_info library;

	return dladdr(caller, &library) && library.dli_fname &&
	       (strstr(library.dli_fname, "libnvrtc") || strstr(library.dli_fname, "libnvJitLink"));
}

CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
	if (!table || !id)
		return api_leave(__func__, CUDA_ERROR_INVALID_VALUE);
	if (!is_compiler(__builtin_return_address(0)))
		complain_once("this program uses NVIDIA's CUDA Runtime, which needs %s",
			      "undocumented interfaces: only the Driver API is forwarded");
	*table = NULL;
	return api_leave(__func__, CUDA_ERROR_NOT_SUPPORTED);
}
