// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "audit.h"
#include "lib/paths.h"
#include "lib/util.h"
#include "variables.h"

/*
 * With any audit library, the loader lays out static TLS before it has seen the program's
 * libraries, and theirs must fit in a reserve. jemalloc's 2.6 KiB does not fit in the default.
 * Each thread's stack pays for the reserve, so it is no larger than this.
 */
#define TLS_TUNABLE	"glibc.rtld.optional_static_tls="
#define TLS_RESERVE	"4096"

const char *guest_folder(void)
{
	static char *folder;
	char *audit;

	if (folder)
		return folder;
	folder = private_path("guest");
	audit = xasprintf("%s" AUDIT_NAME, folder);
	if (access(audit, R_OK))
		err(EXIT_OWN_FAILURE, "reinstall the guest's libraries: %s", audit);
	/* The loader has no way to quote these. */
	if (strpbrk(folder, ":;$"))
		errx(EXIT_OWN_FAILURE, "%s: move it to a path with no ':', ';' or '$'", folder);
	free(audit);
	return folder;
}

const char *list_with(const char *entry, const char *users)
{
	if (!users || !*users)
		return entry;
	if (strstr(xasprintf(":%s:", users), xasprintf(":%s:", entry)))
		return users;
	return xasprintf("%s:%s", users, entry);
}

/* Ours goes first, so that the others see what is really loaded. Another copy of ours goes. */
static const char *join_audit(const char *list, const char *users)
{
	char *rest = xasprintf("%s", users), *entry;

	while ((entry = strsep(&rest, ":"))) {
		if (*entry && strcmp(strrchr(entry, '/') ?: "", AUDIT_NAME) != 0)
			list = xasprintf("%s:%s", list, entry);
	}
	return list;
}

static const char *join_tunables(const char *value, const char *users)
{
	return strstr(users, TLS_TUNABLE) ? users : list_with(value, users);
}

const struct variable *variables(void)
{
	static struct variable all[] = {
		{ "LD_AUDIT", NULL, join_audit },
		/* Triton links with libcuda, and otherwise asks ldconfig where that is. */
		{ "TRITON_LIBCUDA_PATH", NULL, NULL },
		{ "GLIBC_TUNABLES", TLS_TUNABLE TLS_RESERVE, join_tunables },
		/* A host need not offer cuDNN, and PyTorch has other kernels for attention. */
		{ "TORCH_CUDNN_SDPA_DEPRIORITIZED", "1", NULL },
		/* JAX would ask CUPTI for its version, and NVIDIA's CUPTI crashes in a guest. */
		{ "JAX_SKIP_CUDA_CONSTRAINTS_CHECK", "1", NULL },
		{},
	};

	all[0].value = all[0].value ?: xasprintf("%s" AUDIT_NAME, guest_folder());
	all[1].value = guest_folder();
	return all;
}

const char *variable_value(const struct variable *variable, const char *users)
{
	if (!users)
		return variable->value;
	return variable->join ? variable->join(variable->value, users) : users;
}
