// SPDX-License-Identifier: MIT
/* A generator's stream stays here, and each call takes it along. */
#include "hooks.h"

curandStatus_t generator_create(curandGenerator_t *generator, curandRngType_t type, bool on_device)
{
	const struct call_info *call =
		on_device ? &curandCreateGenerator_call : &curandCreateGeneratorHost_call;
	curandStatus_t status = remote_create(call, generator, sizeof(**generator), type);

	if (!status)
		(*generator)->on_device = on_device;
	return status;
}

curandStatus_t generator_destroy(curandGenerator_t generator)
{
	return generator ? remote_destroy(&curandDestroyGenerator_call, &generator->remote) :
			   NO_HANDLE;
}

curandStatus_t generator_send(const struct call_info *call, void *untyped)
{
	struct curand_routine_args *args = untyped;
	curandGenerator_t generator = args->generator;
	curandStatus_t status;

	if (!generator)
		return NO_HANDLE;
	args->generator = generator->remote.id;
	args->stream = generator->on_device ? generator->stream : NULL;
	args->on_device = generator->on_device;
	status = run_in_context(&(struct request){ call, args, .wait = true, .drains = true });
	/* MIG_TRACE shows the program's. */
	args->generator = generator;
	return status;
}
