// SPDX-License-Identifier: MIT
/* Linking, and a module's life. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "directive.h"
#include "lex.h"

/* Enough for any variable that NVIDIA's compilers put in shared memory. */
#define SHARED_ALIGN	16U

static enum ptx_builtin find_builtin(const struct ptx_symbol *symbol)
{
	static const struct {
		const char *name;
		uint32_t nr_params;
	} builtins[] = {
		[BUILTIN_VPRINTF] = { "vprintf", 2 },
		[BUILTIN_MALLOC] = { "malloc", 1 },
		[BUILTIN_FREE] = { "free", 1 },
		[BUILTIN_ASSERT] = { "__assertfail", 5 },
	};

	for (enum ptx_builtin i = BUILTIN_VPRINTF; i < ARRAY_SIZE(builtins); i++)
		if (!strcmp(symbol->name, builtins[i].name) &&
		    symbol->function.nr_params == builtins[i].nr_params)
			return i;
	return BUILTIN_NONE;
}

static void link_symbols(struct parser *p)
{
	struct ptx_module *module = p->module;
	uint32_t common = (module->shared_size + SHARED_ALIGN - 1) & -SHARED_ALIGN;

	p->line = 0;
	for (uint32_t i = 0; i < module->symbols.count; i++) {
		struct ptx_symbol *symbol = module->symbols.at[i];

		if (symbol->kind == SYMBOL_KERNEL_SHARED)
			symbol->span.offset += common;
		symbol->function.shared_size += common;
		if (symbol->defined || !symbol->used)
			continue;
		symbol->function.builtin = find_builtin(symbol);
		if (!symbol->function.builtin)
			parse_error(p, "'%s' is used but never defined", symbol->name);
	}
}

static void keep(void *symbol)
{
}

static void try_parse(struct parser *p, bool partial)
{
	if (setjmp(p->abandon))
		return;
	parse_units(p);
	if (!partial)
		link_symbols(p);
}

CUresult ptx_parse(const char *text, unsigned int arch, bool partial, struct ptx_module **module,
		   char message[PTX_MESSAGE_SIZE])
{
	struct parser p = {
		.module = calloc(1, sizeof(*p.module)),
		.arch = arch,
		.rest = text,
		.line = 1,
		.message = message,
	};

	message[0] = '\0';
	if (!p.module)
		return CUDA_ERROR_OUT_OF_MEMORY;
	try_parse(&p, partial);
	tdestroy(p.exported, keep);
	free(p.names.at);
	free(p.jumps.at);
	if (p.error)
		ptx_free(p.module);
	else
		*module = p.module;
	return p.error;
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
		}
		free(symbol);
	}
	free(module->symbols.at);
	free(module->code.at);
	free(module->fixups.at);
	free(module->arguments.at);
	free(module);
}

size_t ptx_data_size(const struct ptx_module *module)
{
	return module->data_size;
}

void ptx_place(struct ptx_module *module, uint64_t address, uint8_t *data)
{
	for (uint32_t i = 0; i < module->fixups.count; i++) {
		const struct ptx_fixup *fixup = &module->fixups.at[i];
		const struct ptx_symbol *symbol = fixup->symbol;
		uint64_t value = fixup->value;

		if (symbol && symbol->kind == SYMBOL_FUNCTION)
			value += CODE_WINDOW + symbol->index;
		else if (symbol)
			value += symbol->span.offset +
				 (symbol->kind == SYMBOL_GLOBAL ? address : 0);

		if (fixup->in_data)
			memcpy(data + fixup->where, &value, fixup->part);
		else
			module->code.at[fixup->where].imm[fixup->part] += value;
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

const struct ptx_span *ptx_find_variable(const struct ptx_module *module, const char *name)
{
	const struct ptx_symbol *symbol = find_symbol(module, name, SYMBOL_GLOBAL);

	return symbol ? &symbol->span : NULL;
}
