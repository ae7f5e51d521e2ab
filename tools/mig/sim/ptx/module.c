// SPDX-License-Identifier: MIT
/* A module's life. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "body.h"
#include "directive.h"
#include "names.h"

/* A longer text is a compiler's, and most of its kernels are never wanted. */
#define MAX_CHECKED	BIT(16)

static void free_program(struct ptx_program *program)
{
	if (!program)
		return;
	free(program->code.at);
	free(program->routines.at);
	free(program->arguments.at);
	free(program->fragments.at);
	free(program->places);
	free(program);
}

/* Leaves the program in the parser, to be freed even after an error. */
static CUresult try_compile(struct parser *p, const struct ptx_symbol *kernel)
{
	p->program = NULL;
	p->error = CUDA_SUCCESS;
	p->unsupported = false;
	if (!setjmp(p->abandon))
		compile_kernel(p, kernel);
	p->jumps.count = 0;
	end_scope(p, p->nr_outer, 0);
	return p->error;
}

CUresult ptx_compile(struct ptx_module *module, const struct ptx_function *kernel,
		     char message[PTX_MESSAGE_SIZE])
{
	struct ptx_symbol *symbol = (void *)kernel - offsetof(struct ptx_symbol, function);
	struct parser *p = &module->parser;

	if (kernel->program)
		return CUDA_SUCCESS;
	p->message = message;
	if (try_compile(p, symbol)) {
		free_program(p->program);
		return p->error;
	}
	symbol->function.program = p->program;
	symbol->function.frame_size = p->program->routines.at[0].frame_size;
	symbol->function.shared_size = p->program->shared_size;
	return CUDA_SUCCESS;
}

/* Finds mistakes at once, as NVIDIA's compiler does. What the simulator lacks can wait. */
static CUresult check_kernels(struct parser *p)
{
	for (uint32_t i = 0; i < p->module->symbols.count; i++) {
		const struct ptx_symbol *symbol = p->module->symbols.at[i];
		CUresult ret;

		if (!symbol->defined || !symbol->function.is_kernel)
			continue;
		ret = try_compile(p, symbol);
		free_program(p->program);
		if (ret && !p->unsupported)
			return ret;
	}
	p->message[0] = '\0';
	return CUDA_SUCCESS;
}

static void keep(void *symbol)
{
}

static CUresult try_parse(struct parser *p)
{
	if (!setjmp(p->abandon))
		parse_units(p);
	tdestroy(p->exported, keep);
	return p->error;
}

CUresult ptx_parse(const char *text, unsigned int arch, bool partial, struct ptx_module **result,
		   char message[PTX_MESSAGE_SIZE])
{
	struct ptx_module *module = calloc(1, sizeof(*module));
	CUresult ret;

	message[0] = '\0';
	if (!module)
		return CUDA_ERROR_OUT_OF_MEMORY;
	module->parser = (struct parser){
		.module = module, .arch = arch, .partial = partial, .rest = text, .line = 1,
		.message = message,
	};
	ret = try_parse(&module->parser);
	if (!ret && strnlen(text, MAX_CHECKED) < MAX_CHECKED)
		ret = check_kernels(&module->parser);
	if (ret)
		ptx_free(module);
	else
		*result = module;
	return ret;
}

void ptx_free(struct ptx_module *module)
{
	if (!module)
		return;
	for (uint32_t i = 0; i < module->symbols.count; i++) {
		struct ptx_symbol *symbol = module->symbols.at[i];

		if (symbol) {
			free(symbol->name);
			free(symbol->function.params);
			free_program(symbol->function.program);
		}
		free(symbol);
	}
	free(module->symbols.at);
	free(module->initial_values.at);
	free(module->parser.names.at);
	free(module->parser.jumps.at);
	free(module->parser.params.at);
	free(module);
}

size_t ptx_data_size(const struct ptx_module *module)
{
	return module->data_size;
}

void ptx_place(struct ptx_module *module, uint64_t address, uint8_t *data)
{
	module->data_address = address;
	for (uint32_t i = 0; i < module->initial_values.count; i++) {
		const struct initial_value *initial = &module->initial_values.at[i];
		const struct ptx_symbol *symbol = initial->symbol;
		uint64_t value = initial->value;

		if (symbol && symbol->kind == SYMBOL_FUNCTION)
			value += CODE_WINDOW + symbol->index;
		else if (symbol)
			value += address + symbol->span.offset;
		value >>= initial->shift;
		memcpy(data + initial->span.offset, &value, initial->span.size);
	}
}

static const struct ptx_symbol *find_symbol(const struct ptx_module *module, const char *name,
					    enum ptx_symbol_kind kind)
{
	for (uint32_t i = 0; i < module->symbols.count; i++) {
		const struct ptx_symbol *symbol = module->symbols.at[i];

		if (symbol->defined && symbol->kind == kind && !strcmp(symbol->name, name))
			return symbol;
	}
	return NULL;
}

const struct ptx_function *ptx_find_kernel(const struct ptx_module *module, const char *name)
{
	const struct ptx_symbol *symbol = find_symbol(module, name, SYMBOL_FUNCTION);

	return symbol && symbol->function.is_kernel ? &symbol->function : NULL;
}

const struct ptx_function *ptx_next_kernel(const struct ptx_module *module, uint32_t *cursor)
{
	while (*cursor < module->symbols.count) {
		const struct ptx_symbol *symbol = module->symbols.at[(*cursor)++];

		if (symbol->defined && symbol->kind == SYMBOL_FUNCTION &&
		    symbol->function.is_kernel)
			return &symbol->function;
	}
	return NULL;
}

unsigned int ptx_count_kernels(const struct ptx_module *module)
{
	uint32_t cursor = 0, count = 0;

	while (ptx_next_kernel(module, &cursor))
		count++;
	return count;
}

const struct ptx_span *ptx_find_variable(const struct ptx_module *module, const char *name)
{
	const struct ptx_symbol *symbol = find_symbol(module, name, SYMBOL_GLOBAL);

	return symbol && !symbol->is_reference ? &symbol->span : NULL;
}

const struct ptx_span *ptx_find_reference(const struct ptx_module *module, const char *name,
					  bool is_surface)
{
	const struct ptx_symbol *symbol = find_symbol(module, name, SYMBOL_GLOBAL);

	return symbol && symbol->is_reference && symbol->is_surface == is_surface ? &symbol->span :
										    NULL;
}
