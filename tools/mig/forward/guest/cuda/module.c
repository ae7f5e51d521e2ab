// SPDX-License-Identifier: MIT
/* Modules, libraries and the linker, and the options of the compiler behind them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "forward/wire/image.h"
#include "forward/wire/payload.h"
#include "hooks.h"

/* A call's options, and where its caller wants their results. */
struct jit_request {
	struct proto_jit wire;
	void **values;
	char *logs[2];
	size_t log_sizes[2];
};

/* Only one thread at a time may use a linker, so it needs no lock. */
struct linker {
	struct object object;
	struct jit_request jit;
	/* The last output. */
	void *image;
};

static CUresult jit_encode(struct jit_request *jit, struct options given)
{
	const CUjit_option *options = given.names;
	void **values = given.values;

	*jit = (struct jit_request){ .wire.count = given.count, .values = values };
	if (given.count > PROTO_MAX_JIT_OPTIONS || (given.count && (!options || !values)))
		return CUDA_ERROR_INVALID_VALUE;
	for (unsigned int i = 0; i < given.count; i++) {
		int buffer = jit_log_buffer(options[i]), size = jit_log_size(options[i]);

		jit->wire.options[i] = options[i];
		jit->wire.values[i] = buffer >= 0 ? !!values[i] : (uintptr_t)values[i];
		if (buffer >= 0)
			jit->logs[buffer] = values[i];
		else if (size >= 0)
			jit->log_sizes[size] = (uint32_t)(uintptr_t)values[i];
		else if ((unsigned int)options[i] >= CU_JIT_NUM_OPTIONS)
			return CUDA_ERROR_INVALID_VALUE;
		else if (!jit_option_is_plain(options[i]))
			return CUDA_ERROR_NOT_SUPPORTED;
	}
	return CUDA_SUCCESS;
}

/* Reads one set of results from the reply's data at @offset, and returns where it ends. */
static size_t jit_decode(const struct jit_request *jit, const struct request *request,
			 size_t offset)
{
	struct proto_jit wire;

	if (request->reply.data_size < offset + sizeof(wire))
		return offset;
	memcpy(&wire, request->data + offset, sizeof(wire));
	offset += sizeof(wire);
	for (unsigned int i = 0; i < jit->wire.count; i++) {
		uint32_t option = jit->wire.options[i];

		if (option == CU_JIT_THREADS_PER_BLOCK || option == CU_JIT_WALL_TIME ||
		    jit_log_size(option) >= 0)
			jit->values[i] = (void *)wire.values[i];
	}
	for (int i = 0; i < 2; i++) {
		if (jit->logs[i] && jit->log_sizes[i]) {
			size_t size = MIN(wire.log_size[i], jit->log_sizes[i] - 1);

			memcpy(jit->logs[i], request->data + offset, size);
			jit->logs[i][size] = '\0';
		}
		offset += wire.log_size[i];
	}
	return offset;
}

/* The caller frees @file's base, even on failure. A NUL follows the contents. */
static CUresult read_file(const char *path, struct iovec *file)
{
	FILE *stream = path ? fopen(path, "re") : NULL;
	CUresult ret = path ? CUDA_ERROR_FILE_NOT_FOUND : CUDA_ERROR_INVALID_VALUE;
	struct stat status;

	if (stream && !fstat(fileno(stream), &status) && S_ISREG(status.st_mode)) {
		*file = (struct iovec){ calloc(1, status.st_size + 1), status.st_size };
		ret = file->iov_base ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
	}
	if (!ret && fread(file->iov_base, 1, file->iov_len, stream) != file->iov_len)
		ret = CUDA_ERROR_OPERATING_SYSTEM;
	if (stream)
		fclose(stream);
	return ret;
}

/* Both calls take the same arguments. */
static CUresult load(bool library, void *handle, struct iovec image, struct options options)
{
	struct jit_request jit;
	struct module_load_args args = { handle, &jit.wire, image.iov_base, image.iov_len };
	struct request request = {
		library ? &library_load_call : &module_load_call, &args, .want_data = true,
	};
	CUresult ret = jit_encode(&jit, options) ?: request_run(&request);

	jit_decode(&jit, &request, 0);
	free(request.data);
	if (ret || !library || !several_slices)
		return ret;
	return twin_keep_image(*(CUlibrary *)handle, &jit.wire, image.iov_base, image.iov_len);
}

/* The link has no options of the caller's, whose results come from loading what it gives. */
static CUresult load_parts(bool library, void *handle, const void *const *parts,
			   struct options options)
{
	struct iovec linked;
	CUlinkState state;
	CUresult ret = link_create(0, NULL, NULL, &state);

	if (ret)
		return ret;
	for (; !ret && *parts; parts++)
		ret = link_add_data(state, CU_JIT_INPUT_FATBINARY, (void *)*parts,
				    image_size(*parts, PROTO_MAX_UPLOAD), NULL, 0, NULL, NULL);
	ret = ret ?: link_complete(state, &linked.iov_base, &linked.iov_len);
	ret = ret ?: load(library, handle, linked, options);
	FORWARD(cuLinkDestroy, state);
	return ret;
}

CUresult load_data(bool library, void *handle, const void *image, struct options options)
{
	const void *const *parts = image ? image_parts(image) : NULL;
	CUresult ret;
	size_t size;

	image = image ? image_unwrap(image) : NULL;
	if (!image)
		return CUDA_ERROR_INVALID_VALUE;
	size = image_size(image, PROTO_MAX_UPLOAD);
	if (!size)
		return CUDA_ERROR_INVALID_IMAGE;
	ret = load(library, handle, (struct iovec){ (void *)image, size }, options);
	if (ret == CUDA_ERROR_NO_BINARY_FOR_GPU && parts && *parts)
		return load_parts(library, handle, parts, options);
	return ret;
}

CUresult load_file(bool library, void *handle, const char *path, struct options options)
{
	struct iovec file = {};
	CUresult ret = read_file(path, &file) ?: load(library, handle, file, options);

	free(file.iov_base);
	return ret;
}

/* That the caller keeps the image is of no use to the worker, which has its own copy. */
CUresult check_library_options(const CUlibraryOption *options, unsigned int count)
{
	if (count && !options)
		return CUDA_ERROR_INVALID_VALUE;
	for (unsigned int i = 0; i < count; i++) {
		if ((unsigned int)options[i] >= CU_LIBRARY_NUM_OPTIONS)
			return CUDA_ERROR_INVALID_VALUE;
		if (options[i] != CU_LIBRARY_BINARY_IS_PRESERVED)
			return CUDA_ERROR_NOT_SUPPORTED;
	}
	return CUDA_SUCCESS;
}

static void clear(struct object *linker)
{
	free(((struct linker *)linker)->image);
}

const struct mirror_ops linker_ops = { sizeof(struct linker), clear };

static struct linker *linker_of(CUlinkState state)
{
	guard_mirrors();
	return (struct linker *)object_find(id_of(state), KIND_LINKER);
}

CUresult link_create(unsigned int count, CUjit_option *names, void **values, CUlinkState *state)
{
	struct jit_request jit;
	CUresult ret = jit_encode(&jit, OPTIONS(count, names, values)) ?:
		       FORWARD(link_create, state, &jit.wire);
	struct linker *linker = ret ? NULL : linker_of(*state);

	if (linker)
		linker->jit = jit;
	return ret ?: linker ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult link_add(CUlinkState state, CUjitInputType type, struct iovec input,
			 const char *name, struct options options)
{
	struct linker *linker = linker_of(state);
	struct jit_request jit;
	char padded[256] = "";
	struct request request = {
		CALL(link_add, state, type, sizeof(padded), &jit.wire, padded, input.iov_base,
		     input.iov_len),
		.want_data = true,
	};
	CUresult ret;

	if (!linker)
		return CUDA_ERROR_INVALID_HANDLE;
	copy_string(padded, name ?: "", sizeof(padded));
	ret = jit_encode(&jit, options) ?: request_run(&request);
	jit_decode(&jit, &request, jit_decode(&linker->jit, &request, 0));
	free(request.data);
	return ret;
}

CUresult link_add_data(CUlinkState state, CUjitInputType type, void *data, size_t size,
		       const char *name, unsigned int count, CUjit_option *names, void **values)
{
	if (data && type == CU_JIT_INPUT_FATBINARY && image_is_wrapper(data, size)) {
		data = (void *)image_unwrap(data);
		size = data ? image_size(data, PROTO_MAX_UPLOAD) : 0;
	}
	if (!data || !size)
		return CUDA_ERROR_INVALID_VALUE;
	return link_add(state, type, (struct iovec){ data, size }, name,
			OPTIONS(count, names, values));
}

CUresult link_add_file(CUlinkState state, CUjitInputType type, const char *path,
		       unsigned int count, CUjit_option *names, void **values)
{
	struct iovec file = {};
	CUresult ret = read_file(path, &file) ?:
		       link_add(state, type, file, path, OPTIONS(count, names, values));

	free(file.iov_base);
	return ret;
}

CUresult link_complete(CUlinkState state, void **image, size_t *size)
{
	struct request request = { CALL(link_complete, state), .want_data = true };
	struct linker *linker = linker_of(state);
	size_t offset, length;
	CUresult ret;

	if (!linker)
		return CUDA_ERROR_INVALID_HANDLE;
	ret = image ? request_run(&request) : CUDA_ERROR_INVALID_VALUE;
	offset = jit_decode(&linker->jit, &request, 0);
	if (ret) {
		free(request.data);
		return ret;
	}
	free(linker->image);
	length = request.reply.data_size - offset;
	linker->image = memmove(request.data, request.data + offset, length + 1);
	*image = linker->image;
	GIVE(size, length);
	return CUDA_SUCCESS;
}
