/* SPDX-License-Identifier: MIT */
/*
 * An interpreter for PTX. It is there to check results: whatever it does not
 * know is refused by name when the kernel that uses it is compiled.
 */
#pragma once

#include "cuda_api.h"
#include "lib/util.h"

#define PTX_MESSAGE_SIZE	256
#define PTX_MAX_THREADS		1024

struct ptx_module;
struct ptx_program;

/* A parameter's or a variable's place. */
struct ptx_span {
	uint32_t offset;
	uint32_t size;
};

struct ptx_function {
	const char *name;
	bool is_kernel;
	struct ptx_span *params;
	uint32_t nr_params;
	uint32_t params_size;
	uint32_t max_threads;
	/* All zero when the text asks for no block size. */
	uint32_t required_block[3];
	uint32_t target;

	/* Known once a kernel is compiled. The frame has the parameters and local variables. */
	uint32_t frame_size;
	uint32_t shared_size;
	struct ptx_program *program;
};

/* Global memory from @address to @address + @size is found at @data. */
struct ptx_range {
	uint64_t address;
	uint64_t size;
	uint8_t *data;
	bool read_only;
};

/* A surface is padded to this size. Then come as many zeros, and room for as much to be dropped. */
#define PTX_IMAGE_SPARE		32

/* What a texture or a surface object shows. */
struct ptx_image {
	uint8_t *data;
	CUarray_format format;
	uint32_t channels;
	/* In elements, along each axis. */
	uint32_t size[3];
	uint64_t pitch;
	/* Of a surface, in global memory. */
	uint64_t address;
	CUDA_TEXTURE_DESC sampling;
};

struct ptx_launch {
	const struct ptx_function *kernel;
	const void *params;
	uint32_t grid[3];
	uint32_t block[3];
	uint32_t dynamic_shared;
	uint32_t nr_sms;
	/* For a cooperative launch: 1 + the number of the block to run, and the grid's words. */
	uint32_t only_block;
	uint64_t workspace;

	/* The range must stay valid until the launch ends or frees it. */
	bool (*find)(struct ptx_launch *launch, uint64_t address, struct ptx_range *range);
	bool (*find_image)(struct ptx_launch *launch, uint64_t handle, bool is_surface,
			   struct ptx_image *image);
	/* A kernel's malloc(), free() and printf(). */
	uint64_t (*malloc)(struct ptx_launch *launch, uint64_t size);
	bool (*free)(struct ptx_launch *launch, uint64_t address);
	void (*print)(struct ptx_launch *launch, const char *text);
	/* Its cudaGraphSetConditional(), which fails for a handle that is none. */
	bool (*set_condition)(struct ptx_launch *launch, uint64_t handle, uint32_t value);
	/* Called now and then. An error ends the launch. */
	CUresult (*poll)(struct ptx_launch *launch);

	char message[PTX_MESSAGE_SIZE];
};

/* Whether code for sm_@target, which may have the @suffix a or f, runs on sm_@arch. */
bool ptx_runs_on(unsigned int target, char suffix, unsigned int arch);

/*
 * Parses and links @text, in which each .version starts another unit, for a GPU
 * of compute capability @arch / 10. With @partial, names may stay undefined and
 * the module cannot run. An error is explained in @message. The text must outlive
 * every call of ptx_compile().
 */
CUresult ptx_parse(const char *text, unsigned int arch, bool partial, struct ptx_module **module,
		   char message[PTX_MESSAGE_SIZE]);
void ptx_free(struct ptx_module *module);

/* Before it runs, a module is given zeroed global memory for its variables, once. */
size_t ptx_data_size(const struct ptx_module *module);
void ptx_place(struct ptx_module *module, uint64_t address, uint8_t *data);

const struct ptx_function *ptx_find_kernel(const struct ptx_module *module, const char *name);
/* Gives each kernel in turn and then NULL. *@cursor starts as 0. */
const struct ptx_function *ptx_next_kernel(const struct ptx_module *module, uint32_t *cursor);
unsigned int ptx_count_kernels(const struct ptx_module *module);
/* Makes a kernel of @module ready to run. Calls for one module must not overlap. */
CUresult ptx_compile(struct ptx_module *module, const struct ptx_function *kernel,
		     char message[PTX_MESSAGE_SIZE]);
/* A reference is a byte of global memory, whose address kernels use as its object. */
const struct ptx_span *ptx_find_reference(const struct ptx_module *module, const char *name,
					  bool is_surface);
const struct ptx_span *ptx_find_variable(const struct ptx_module *module, const char *name);

/* Runs the blocks one after another on the calling thread. */
CUresult ptx_run(struct ptx_launch *launch);
