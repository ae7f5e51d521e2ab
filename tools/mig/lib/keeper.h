/* SPDX-License-Identifier: MIT */
/*
 * Keeps saved states in a directory that workers cannot see. A worker asks on a socket for a file
 * with no name, fills it, and hands it back with its digest. To read one takes its whole name.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A name is its owner's, a dot, and the digest. */
#define KEPT_NAME_SIZE	80
#define OWNER_SIZE	40

enum keeper_request { KEEPER_CREATE, KEEPER_KEEP, KEEPER_OPEN };

/*
 * KEEP takes @file, and turns @name from a digest into a name. The others give @file.
 * Returns 0 or -errno.
 */
int keeper_ask(const char *socket_path, enum keeper_request request, char *name, int *file);

/* Replaces any socket that is there. Anyone who can reach it may connect. Or gives -errno. */
int keeper_listen(const char *socket_path);
/* Answers one request. @find_owner fails for a process that may not ask. */
void keeper_serve(int listener, int directory, bool (*find_owner)(pid_t pid, char *owner));
