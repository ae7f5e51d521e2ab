/* SPDX-License-Identifier: MIT */
/* What the accounting programs share of clocks and command lines. */
#pragma once

#include <getopt.h>
#include <signal.h>

#include "lib/util.h"

#define NSEC_PER_MSEC	1000000ULL
#define TOKEN_FILE_SIZE	4096

uint64_t wall_ns(void);

/* Milliseconds, from seconds or from a number with s, m, h or d. Exits if it is bad. */
uint64_t duration_option(const char *option, const char *text, uint64_t min_ms);
/* getopt_long() for a program with no other arguments. Answers --help and bad options. */
int daemon_option(int argc, char **argv, const struct option *options, const char *usage);
/* Blocks the signals that stop a daemon, and ignores those that a failed write raises. */
void block_stop_signals(sigset_t *stop);

/*
 * Reads a file with one token a line into @tokens, as strings that end with an
 * empty one. Returns NULL, or what is wrong with the file.
 */
const char *read_tokens(const char *path, char tokens[TOKEN_FILE_SIZE]);
