// SPDX-License-Identifier: MIT
/*
 * Parses tex, suld.b and sust.b. A tex becomes an instruction for each channel. The other two
 * become one that finds an address, and then ordinary loads or stores.
 */
#include "image.h"
#include "lex.h"
#include "operand.h"

struct words {
	unsigned int axes, length;
	bool layered, is_bytes;
	enum ptx_type types[2];
	uint64_t modifiers;
};

static bool add_word(struct words *w, struct lexeme word)
{
	static const char *const shapes[] = { "1d", "2d", "3d", "a1d", "a2d" };

	for (unsigned int i = 0; i < ARRAY_SIZE(shapes); i++) {
		if (word_is(word, shapes[i])) {
			w->axes = i % 3 + 1;
			w->layered = i >= 3;
			return true;
		}
	}
	if (find_type(word) && !w->types[1])
		w->types[!!w->types[0]] = find_type(word);
	else if (word_is(word, "v2") || word_is(word, "v4"))
		w->length = word.text[1] - '0';
	else if (word_is(word, "b"))
		w->is_bytes = true;
	else if (word_is(word, "clamp") || word_is(word, "zero"))
		w->modifiers |= word_is(word, "clamp") ? M(CLAMP) : M(DROP);
	else
		return word_is(word, "trap");
	return true;
}

/* [handle, {coordinates}], as the handle and then x, y and z. A layer comes first, and is z. */
static void take_place(struct parser *p, const struct words *w, enum ptx_type type,
		       struct source *sources)
{
	struct source given[MAX_ELEMENTS];

	expect(p, "[");
	sources[0] = take_source(p, T_U64);
	expect(p, ",");
	if (take_vector(p, type, false, given) < w->axes + w->layered)
		parse_error(p, "there are too few coordinates");
	expect(p, "]");
	for (unsigned int i = 0; i < w->axes; i++)
		sources[1 + i] = given[w->layered + i];
	if (w->layered)
		sources[3] = given[0];
}

static void take_elements(struct parser *p, const struct words *w, bool dest, struct source *to)
{
	if (take_vector(p, w->types[0], dest, to) != w->length)
		parse_error(p, "the vector does not have %u elements", w->length);
}

static void parse_texture(struct parser *p, const struct words *w)
{
	struct ptx_insn insn = {
		OP_TEXTURE, .type = w->types[0], .from = w->types[1], .space = w->axes,
	};
	struct source dests[MAX_ELEMENTS], sources[4] = {};
	uint32_t channels[4];

	take_elements(p, w, true, dests);
	expect(p, ",");
	take_place(p, w, w->types[1], sources);
	/* A destination may be a coordinate too. */
	for (insn.detail = 0; insn.detail < 4; insn.detail++) {
		channels[insn.detail] = temporary(p);
		insn.dest[0] = channels[insn.detail];
		emit(p, &insn, sources);
	}
	for (unsigned int i = 0; i < 4; i++)
		emit_copy(p, T_B32, dests[i].reg, REGISTER(channels[i]));
}

static void parse_surface(struct parser *p, const struct words *w, bool load)
{
	unsigned int size = type_bits(w->types[0]) / 8;
	struct ptx_insn find = {
		OP_SURFACE, .detail = size * w->length, .dest = { temporary(p), REG_SINK },
		.modifiers = w->modifiers | (load ? 0 : M(TO)),
	};
	struct ptx_insn access = {
		load ? OP_LOAD : OP_STORE, .type = w->types[0], .from = w->types[0],
		.space = SPACE_GLOBAL, .detail = size, .dest = { REG_SINK, REG_SINK },
	};
	struct source elements[MAX_ELEMENTS], sources[4] = {}, address = REGISTER(find.dest[0]);

	if (load) {
		take_elements(p, w, true, elements);
		expect(p, ",");
		take_place(p, w, T_S32, sources);
	} else {
		take_place(p, w, T_S32, sources);
		expect(p, ",");
		take_elements(p, w, false, elements);
	}
	emit(p, &find, sources);
	for (unsigned int i = 0; i < w->length; i++, address.imm += size) {
		access.dest[0] = load ? elements[i].reg : REG_SINK;
		emit(p, &access, (struct source[4]) { address, load ? NOTHING : elements[i] });
	}
}

static bool suits_texture(const struct words *w)
{
	return w->length == 4 && !w->is_bytes && !w->modifiers &&
	       (w->types[0] == T_F32 || w->types[0] == T_U32 || w->types[0] == T_S32) &&
	       (w->types[1] == T_F32 || w->types[1] == T_S32);
}

static bool suits_surface(const struct words *w)
{
	return w->is_bytes && w->types[0] >= T_B8 && w->types[0] <= T_B64 && !w->types[1];
}

bool parse_image(struct parser *p, struct lexeme opcode)
{
	struct lexeme rest = opcode, name = split(&rest);
	bool texture = word_is(name, "tex"), known = true;
	struct words w = { .length = 1 };

	if (!texture && !word_is(name, "suld") && !word_is(name, "sust"))
		return false;
	while (known && rest.length)
		known = add_word(&w, split(&rest));
	if (!known || !w.axes || !(texture ? suits_texture(&w) : suits_surface(&w)))
		unsupported(p, "instruction", opcode);
	if (texture)
		parse_texture(p, &w);
	else
		parse_surface(p, &w, word_is(name, "suld"));
	return true;
}
