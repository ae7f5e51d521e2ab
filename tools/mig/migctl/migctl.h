/* SPDX-License-Identifier: MIT */
#ifndef MIGCTL_H
#define MIGCTL_H

#include <getopt.h>

#include "lib/kernel.h"
#include "lib/util.h"

/* @run gets the arguments from the command's name on, and returns the exit status. */
struct command {
	const char *name;
	const char *arguments;
	const char *summary;
	int (*run)(int argc, char **argv);
};

/* getopt_long() that also answers --help, and exits on a bad option. */
int next_option(int argc, char **argv, const struct option *options);
/* Exits with the message and the running command's usage. */
__noreturn __printf(1, 2) void usage_error(const char *fmt, ...);
/* For a command whose only argument is --json: whether it was given. */
bool json_option(int argc, char **argv);

/* The connection to the module. Exits if there is none. */
struct mig_nl *kernel(void);
/* Passes on the result of a call from kernel.h, or exits with its error. */
int checked(int ret);

#endif
