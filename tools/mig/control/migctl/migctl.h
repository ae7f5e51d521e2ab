/* SPDX-License-Identifier: MIT */
#ifndef MIGCTL_H
#define MIGCTL_H

#include <getopt.h>

#include "kernel/kernel.h"
#include "lib/util.h"

/* The longest --timeout: what poll() can wait at once. */
#define MAX_TIMEOUT	2000000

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

/* The one argument that follows the options. @what names it in the error. */
const char *only_argument(int argc, char **argv, const char *what);

/* lookup.c: puts @text into the form that the kernel uses, or exits. */
void slice_argument(const char *text, char uuid[MIG_UUID_TEXT]);
/* Returns false if there is no such slice. */
bool find_slice(const char *uuid, struct mig_slice *slice);
/* Exits if there is no such GPU. */
void find_gpu(const char *name, struct mig_gpu *gpu);
/* Asks @done whenever a GPU or slice changes. Returns false after @seconds without a yes. */
bool wait_until(bool (*done)(void *arg), void *arg, uint64_t seconds);

/* The connection to the module. Exits if there is none. */
struct mig_nl *kernel(void);
/* Passes on the result of a call from kernel.h, or exits with its error. */
int checked(int ret);

#endif
