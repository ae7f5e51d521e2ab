// SPDX-License-Identifier: MIT
#include <err.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "migctl.h"

#define COMMAND(name)	extern const struct command name##_command;
#include "commands.h"
#undef COMMAND

static const struct command *const commands[] = {
#define COMMAND(name)	(&name##_command),
#include "commands.h"
};

static const struct command *running;

static void command_usage(FILE *out)
{
	fprintf(out, "usage: migctl %s %s\n", running->name, running->arguments);
}

void usage_error(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vwarnx(fmt, args);
	va_end(args);
	command_usage(stderr);
	exit(EXIT_USAGE);
}

int next_option(int argc, char **argv, const struct option *options)
{
	int option = getopt_long(argc, argv, ":", options, NULL);
	const char *word = argv[optind - 1];

	if (option == ':')
		usage_error("%s needs a value", word);
	if (option != '?')
		return option;
	if (strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0)
		usage_error("unknown option %s", word);
	command_usage(stdout);
	puts(running->summary);
	exit(EXIT_SUCCESS);
}

bool json_option(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, {} };
	bool json = false;

	while (next_option(argc, argv, options) != -1)
		json = true;
	if (optind < argc)
		usage_error("unexpected argument %s", argv[optind]);
	return json;
}

const char *only_argument(int argc, char **argv, const char *what)
{
	if (optind == argc)
		usage_error("name %s", what);
	if (optind + 1 < argc)
		usage_error("unexpected argument %s", argv[optind + 1]);
	return argv[optind];
}

static int help(FILE *out, int status)
{
	fputs("usage: migctl COMMAND [--help] ...\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s %.*s\n", commands[i]->name,
			(int)strcspn(commands[i]->summary, "\n"), commands[i]->summary);
	return status;
}

int main(int argc, char **argv)
{
	int status;

	setlocale(LC_CTYPE, "");
	if (argc < 2)
		return help(stderr, EXIT_USAGE);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		return help(stdout, EXIT_SUCCESS);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[1], commands[i]->name))
			running = commands[i];
	if (!running) {
		warnx("unknown command %s", argv[1]);
		return help(stderr, EXIT_USAGE);
	}

	status = running->run(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		err(status ?: EXIT_FAILURE, "cannot write the output");
	return status;
}
