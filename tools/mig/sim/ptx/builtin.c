// SPDX-License-Identifier: MIT
/* The functions that the driver supplies to kernels. */
#include <stdio.h>
#include <string.h>

#include "address.h"
#include "builtin.h"

#define MAX_TEXT	1024

static void read_string(struct machine *m, unsigned int lane, uint64_t address, char *text)
{
	for (size_t i = 0; i < MAX_TEXT - 1; i++) {
		text[i] = (char)read_byte(m, lane, address + i);
		if (!text[i])
			return;
	}
	text[MAX_TEXT - 1] = '\0';
}

static uint64_t next_argument(struct machine *m, unsigned int lane, uint64_t *list, uint64_t size)
{
	uint64_t value = 0;

	*list = (*list + size - 1) & -size;
	for (uint64_t i = 0; i < size; i++)
		value |= (uint64_t)read_byte(m, lane, (*list)++) << 8 * i;
	return value;
}

/* The length of the flags, width and precision after a %. No number has over three digits. */
static size_t layout_length(const char *s)
{
	size_t length = 0;

	while (length < 5 && s[length] && strchr("-+ #0", s[length]))
		length++;
	for (int part = 0; part < 2; part++) {
		if (part && s[length] != '.')
			break;
		length += part;
		for (int digits = 0; digits < 3 && s[length] >= '0' && s[length] <= '9'; digits++)
			length++;
	}
	return length;
}

/* Formats the conversion after the % at @s into @out, and returns what follows it. */
static const char *convert(struct machine *m, unsigned int lane, const char *s, uint64_t *list,
			   char *out, size_t room)
{
	int layout = (int)layout_length(s);
	const char *letter = s + layout + strspn(s + layout, "hlz");
	enum ptx_type type = T_U32;
	char format[24], text[MAX_TEXT];

	if (!*letter || !strchr("diouxXpcsaAeEfFgG", *letter))
		fault(m, lane, CUDA_ERROR_NOT_SUPPORTED,
		      "the simulator's printf does not know %%%.*s", (int)(letter - s + 1), s);
	if (s[layout] == 'h')
		type = s[layout + 1] == 'h' ? T_U8 : T_U16;
	else if (letter > s + layout || *letter == 'p')
		type = T_U64;
	if (*letter == 'd' || *letter == 'i')
		type += T_S8 - T_U8;

	if (strchr("diouxXp", *letter)) {
		snprintf(format, sizeof(format), "%%%s%.*sll%c", *letter == 'p' ? "#" : "", layout,
			 s, *letter == 'p' ? 'x' : *letter);
		snprintf(out, room, format,
			 extend(next_argument(m, lane, list, type_bits(type) == 64 ? 8 : 4), type));
		return letter + 1;
	}
	snprintf(format, sizeof(format), "%%%.*s%c", layout, s, *letter);
	if (*letter == 'c') {
		snprintf(out, room, format, (int)next_argument(m, lane, list, 4));
	} else if (*letter == 's') {
		read_string(m, lane, next_argument(m, lane, list, 8), text);
		snprintf(out, room, format, text);
	} else {
		snprintf(out, room, format, TO_F64(next_argument(m, lane, list, 8)));
	}
	return letter + 1;
}

/* Returns the number of arguments, as NVIDIA's does. */
static uint64_t print(struct machine *m, unsigned int lane, uint64_t address, uint64_t list)
{
	char format[MAX_TEXT], line[MAX_TEXT] = "";
	uint64_t count = 0;
	size_t used = 0;

	read_string(m, lane, address, format);
	for (const char *s = format; *s && used < sizeof(line) - 1;) {
		if (s[0] == '%' && s[1] != '%') {
			s = convert(m, lane, s + 1, &list, line + used, sizeof(line) - used);
			used += strlen(line + used);
			count++;
		} else {
			line[used++] = *s;
			s += 1 + (*s == '%');
		}
	}
	line[used] = '\0';
	m->launch->print(m->launch, line);
	return count;
}

uint64_t call_builtin(struct machine *m, unsigned int lane, enum ptx_builtin builtin,
		      const uint64_t *arguments)
{
	char text[MAX_TEXT];

	switch (builtin) {
	case BUILTIN_VPRINTF:
		return print(m, lane, arguments[0], arguments[1]);
	case BUILTIN_MALLOC:
		return m->launch->malloc(m->launch, arguments[0]);
	case BUILTIN_FREE:
		if (arguments[0] && !m->launch->free(m->launch, arguments[0]))
			fault(m, lane, CUDA_ERROR_ILLEGAL_ADDRESS,
			      "free() of what malloc() did not give");
		memset(m->ranges, 0, sizeof(m->ranges));
		return 0;
	case BUILTIN_SET_CONDITION:
		if (!m->launch->set_condition ||
		    !m->launch->set_condition(m->launch, arguments[0], arguments[1]))
			fault(m, lane, CUDA_ERROR_ILLEGAL_ADDRESS, "that is no condition's handle");
		return 0;
	default:
		read_string(m, lane, arguments[0], text);
		fault(m, lane, CUDA_ERROR_ASSERT, "assertion '%s' failed", text);
	}
}
