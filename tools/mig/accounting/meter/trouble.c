// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "trouble.h"

bool trouble_report(struct trouble *trouble, const char *fmt, ...)
{
	char text[sizeof(trouble->text)];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	/* Some of it is the server's. */
	for (char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = ' ';
	if (strcmp(text, trouble->text) != 0)
		say("%s", text);
	copy_string(trouble->text, text, sizeof(trouble->text));
	return false;
}

void trouble_over(struct trouble *trouble, const char *message)
{
	if (*trouble->text)
		say("%s", message);
	*trouble->text = '\0';
}
