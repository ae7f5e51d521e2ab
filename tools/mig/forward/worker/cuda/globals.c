// SPDX-License-Identifier: MIT
#include <string.h>

#include "contents.h"
#include "context.h"
#include "forward/worker/core/history.h"
#include "globals.h"
#include "hooks.h"
#include "symbols.h"

#define MAX_NAMES (64UL << 20)

struct global {
	struct handle *context;
	CUdeviceptr address;
	size_t size;
};

static struct buffer globals;

/* The image is still in the record of the call that loaded it, after the compiler's options. */
static struct buffer names_in(struct transfer *transfer, const struct handle *code)
{
	const struct buffer *payload = &code->history->birth->payload;
	struct symbols symbols = {};
	int major = 0, minor = 0;

	driver.cuDeviceComputeCapability(&major, &minor, 0);
	symbols_read(&symbols, payload->bytes + sizeof(struct proto_jit),
		     payload->size - sizeof(struct proto_jit), 10 * major + minor);
	transfer_require(transfer, !symbols.obstacle, "%s", symbols.obstacle);
	return symbols.names;
}

static void find(struct transfer *transfer, struct handle *code, struct handle *context,
		 const char *name)
{
	struct global global = { .context = context };
	CUresult ret = code->object.kind == KIND_MODULE ?
		driver.cuModuleGetGlobal_v2(&global.address, &global.size, code->real, name) :
		driver.cuLibraryGetGlobal(&global.address, &global.size, code->real, name);
	uint64_t was;

	/* The compiler drops variables that nothing uses, and a library may not suit this GPU. */
	if (ret == CUDA_ERROR_OUT_OF_MEMORY || is_fault(ret))
		transfer_check(transfer, ret, "load a module");
	was = transfer_number(transfer, ret ? 0 : global.address);
	if (!was || !transfer_require(transfer, !ret, "this host's driver has no global %s", name))
		return;
	if (was != global.address)
		contents_note_moved(was, global.size, global.address, name);
	must_have_memory(buffer_append(&globals, &global, sizeof(global)));
}

static void find_all(struct transfer *transfer, struct handle *code, struct handle *context,
		     const struct buffer *names)
{
	if (!transfer_expect(transfer, context))
		return;
	context_switch(context);
	for (size_t at = 0; at < names->size && transfer_is_good(transfer);
	     at += strlen(names->bytes + at) + 1)
		find(transfer, code, context, names->bytes + at);
}

/* A library that has given out nothing has not run, and is still as its image has it. */
void code_transfer(struct transfer *transfer, struct handle *code)
{
	bool is_library = code->object.kind == KIND_LIBRARY;
	struct buffer names = {};
	uint64_t id = 1;

	if (parent_of(code))
		return;
	if (!transfer->restoring &&
	    (!is_library || code->object.hidden || !LIST_EMPTY(&code->object.owned)))
		names = names_in(transfer, code);
	transfer_buffer(transfer, &names, MAX_NAMES);
	if (!is_library)
		find_all(transfer, code, context_of(code), &names);
	for (unsigned int i = 0; is_library && id; i++) {
		id = transfer_number(transfer, object_id((struct object *)context_at(i)));
		if (id)
			find_all(transfer, code, handle_find(id, KIND_CONTEXT), &names);
		if (!transfer_is_good(transfer))
			break;
	}
	buffer_clear(&names);
}

void globals_transfer(struct transfer *transfer)
{
	for_each_in(const struct global, global, &globals) {
		context_switch(global->context);
		contents_of_variable(transfer, global->address, global->size);
	}
	buffer_clear(&globals);
}
