// SPDX-License-Identifier: MIT
/* Modules, libraries and the linker, and the options of the compiler behind them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "forward/guest/guest.h"
#include "forward/wire/image.h"

/* A call's options, and where its caller wants their results. */
struct jit {
	struct proto_jit wire;
	void **values;
	char *logs[2];
	size_t log_sizes[2];
};

struct linker {
	struct jit jit;
	/* The last output. */
	void *image;
};

static CUresult jit_encode(struct jit *jit, unsigned int count, const CUjit_option *options,
			   void **values)
{
	*jit = (struct jit){ .wire.count = count, .values = values };
	if (count > PROTO_MAX_JIT_OPTIONS || (count && (!options || !values)))
		return CUDA_ERROR_INVALID_VALUE;
	for (unsigned int i = 0; i < count; i++) {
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
static size_t jit_decode(const struct jit *jit, const struct call *call, size_t offset)
{
	struct proto_jit wire;

	if (call->reply.data_size < offset + sizeof(wire))
		return offset;
	memcpy(&wire, call->data + offset, sizeof(wire));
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

			memcpy(jit->logs[i], call->data + offset, size);
			jit->logs[i][size] = '\0';
		}
		offset += wire.log_size[i];
	}
	return offset;
}

/* The caller frees @file's base, even on failure. A NUL follows the contents. */
static CUresult read_file(const char *path, struct iovec *file)
{
	CUresult ret = CUDA_ERROR_FILE_NOT_FOUND;
	struct stat status;
	ssize_t len;
	int fd;

	if (!path)
		return CUDA_ERROR_INVALID_VALUE;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return ret;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode)) {
		file->iov_base = calloc(1, status.st_size + 1);
		ret = file->iov_base ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
	}
	while (!ret && file->iov_len < (size_t)status.st_size) {
		len = TEMP_FAILURE_RETRY(read(fd, (char *)file->iov_base + file->iov_len,
					      status.st_size - file->iov_len));
		if (len > 0)
			file->iov_len += len;
		else
			ret = CUDA_ERROR_OPERATING_SYSTEM;
	}
	close(fd);
	return ret;
}

struct options {
	unsigned int count;
	CUjit_option *names;
	void **values;
};

static CUresult load(enum call_number number, void *handle, struct iovec image,
		     struct options options)
{
	struct jit jit;
	struct call call = {
		number, { id_of(handle) }, { { &jit.wire, sizeof(jit.wire) }, image },
		.want_data = true,
	};
	CUresult ret = jit_encode(&jit, options.count, options.names, options.values) ?:
		       call_run(&call);

	jit_decode(&jit, &call, 0);
	free(call.data);
	return ret;
}

static CUresult load_data(enum call_number number, void *handle, const void *image,
			  struct options options)
{
	size_t size;

	image = image ? image_unwrap(image) : NULL;
	if (!image)
		return CUDA_ERROR_INVALID_VALUE;
	size = image_size(image, PROTO_MAX_UPLOAD);
	if (!size)
		return CUDA_ERROR_INVALID_IMAGE;
	return load(number, handle, (struct iovec){ (void *)image, size }, options);
}

static CUresult load_file(enum call_number number, void *handle, const char *path,
			  struct options options)
{
	struct iovec file = {};
	CUresult ret = read_file(path, &file) ?: load(number, handle, file, options);

	free(file.iov_base);
	return ret;
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
	return API(load_file(CALL_module_load, module, path, (struct options){}));
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	return API(load_data(CALL_module_load, module, image, (struct options){}));
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
	return API(load_data(CALL_module_load, module, image, (struct options){}));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int nr_options,
			    CUjit_option *options, void **values)
{
	struct options jit = { nr_options, options, values };

	return API(load_data(CALL_module_load, module, image, jit));
}

/* That the caller keeps the image is of no use to the worker, which has its own copy. */
static CUresult check_library_options(const CUlibraryOption *options, unsigned int count)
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

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jit_options,
			   void **jit_values, unsigned int nr_jit_options,
			   CUlibraryOption *options, void **values, unsigned int nr_options)
{
	struct options jit = { nr_jit_options, jit_options, jit_values };

	return API(check_library_options(options, nr_options) ?:
		   load_data(CALL_library_load, library, code, jit));
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
			       void **jit_values, unsigned int nr_jit_options,
			       CUlibraryOption *options, void **values, unsigned int nr_options)
{
	struct options jit = { nr_jit_options, jit_options, jit_values };

	return API(check_library_options(options, nr_options) ?:
		   load_file(CALL_library_load, library, path, jit));
}

static CUresult get_global(enum call_number number, CUdeviceptr *address, size_t *size,
			   void *module, const char *name)
{
	CUdeviceptr unwanted_address;
	size_t unwanted_size;
	struct call call = {
		number, {
			id_of(address ?: &unwanted_address), id_of(size ?: &unwanted_size),
			id_of(module), id_of(name),
		},
	};
	CUresult ret = address || size ? call_run(&call) : CUDA_ERROR_INVALID_VALUE;

	if (ret || !call.reply.out[1])
		return ret;
	ret = memory_add_device(call.reply.out[0], call.reply.out[1], call.reply.owners);
	return ret == CUDA_ERROR_ALREADY_MAPPED ? CUDA_SUCCESS : ret;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
	return API(get_global(CALL_module_global, address, size, module, name));
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
	return API(get_global(CALL_library_global, address, size, library, name));
}

void linker_free(struct linker *linker)
{
	if (linker)
		free(linker->image);
	free(linker);
}

/* With @fresh, gives the handle that state. Only one thread at a time may use a linker. */
static struct linker *linker_of(CUlinkState state, struct linker *fresh)
{
	struct linker *linker = NULL;
	struct mirror *mirror;

	pthread_mutex_lock(&mirror_lock);
	mirror = mirror_find(id_of(state), OBJECT_LINK);
	if (mirror) {
		linker = fresh ?: mirror->linker;
		mirror->linker = linker;
	}
	pthread_mutex_unlock(&mirror_lock);
	return linker;
}

static CUresult link_create(CUlinkState *state, struct options options)
{
	struct linker *linker = calloc(1, sizeof(*linker));
	struct call call = { CALL_link_create, { id_of(state) } };
	CUresult ret;

	if (!linker)
		return CUDA_ERROR_OUT_OF_MEMORY;
	call.payload[0] = (struct iovec){ &linker->jit.wire, sizeof(linker->jit.wire) };
	ret = jit_encode(&linker->jit, options.count, options.names, options.values) ?:
	      call_run(&call);
	if (!ret && linker_of(*state, linker))
		return CUDA_SUCCESS;
	free(linker);
	return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuLinkCreate_v2(unsigned int nr_options, CUjit_option *options, void **values,
			 CUlinkState *state)
{
	return API(link_create(state, (struct options){ nr_options, options, values }));
}

static CUresult link_add(CUlinkState state, CUjitInputType type, struct iovec input,
			 const char *name, struct options options)
{
	struct linker *linker = linker_of(state, NULL);
	char padded[256] = "";
	struct jit jit;
	struct call call = {
		CALL_link_add, { id_of(state), type, sizeof(padded) },
		{ { &jit.wire, sizeof(jit.wire) }, { padded, sizeof(padded) }, input },
		.want_data = true,
	};
	CUresult ret;

	if (!linker)
		return CUDA_ERROR_INVALID_HANDLE;
	copy_string(padded, name ?: "", sizeof(padded));
	ret = jit_encode(&jit, options.count, options.names, options.values) ?: call_run(&call);
	jit_decode(&jit, &call, jit_decode(&linker->jit, &call, 0));
	free(call.data);
	return ret;
}

static CUresult link_add_data(CUlinkState state, CUjitInputType type, const void *data,
			      size_t size, const char *name, struct options options)
{
	if (data && type == CU_JIT_INPUT_FATBINARY && image_is_wrapper(data, size)) {
		data = image_unwrap(data);
		size = data ? image_size(data, PROTO_MAX_UPLOAD) : 0;
	}
	if (!data || !size)
		return CUDA_ERROR_INVALID_VALUE;
	return link_add(state, type, (struct iovec){ (void *)data, size }, name, options);
}

CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t size,
			  const char *name, unsigned int nr_options, CUjit_option *options,
			  void **values)
{
	struct options jit = { nr_options, options, values };

	return API(link_add_data(state, type, data, size, name, jit));
}

CUresult cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char *path,
			  unsigned int nr_options, CUjit_option *options, void **values)
{
	struct options jit = { nr_options, options, values };
	struct iovec file = {};
	CUresult ret = API(read_file(path, &file) ?: link_add(state, type, file, path, jit));

	free(file.iov_base);
	return ret;
}

static CUresult link_complete(CUlinkState state, void **image, size_t *size)
{
	struct call call = { CALL_link_complete, { id_of(state) }, .want_data = true };
	struct linker *linker = linker_of(state, NULL);
	size_t offset;
	CUresult ret;

	if (!linker)
		return CUDA_ERROR_INVALID_HANDLE;
	ret = image ? call_run(&call) : CUDA_ERROR_INVALID_VALUE;
	offset = jit_decode(&linker->jit, &call, 0);
	if (ret) {
		free(call.data);
		return ret;
	}
	free(linker->image);
	linker->image = memmove(call.data, call.data + offset, call.reply.data_size - offset + 1);
	*image = linker->image;
	if (size)
		*size = call.reply.data_size - offset;
	return CUDA_SUCCESS;
}

CUresult cuLinkComplete(CUlinkState state, void **image, size_t *size)
{
	return API(link_complete(state, image, size));
}
