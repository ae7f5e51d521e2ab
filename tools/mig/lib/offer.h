/* SPDX-License-Identifier: MIT */
/*
 * One process offers something to others. They need the offer's ticket, which is random, and the
 * directory in which that process listens. An offer ends when it is withdrawn or its process does.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ticket {
	/* It names the process's socket. */
	uint64_t server;
	uint8_t key[56];
};

/* The fields mean what the two ends agree. */
struct goods {
	uint64_t type, size;
	uint8_t bytes[64];
};

struct offer {
	struct ticket ticket;
	struct goods goods;
	/* It goes with the goods, unless it is -1. */
	int fd;
};

/* Call it once, before the rest. The path of each socket is @prefix and a number. */
void offers_init(const char *prefix);
/* Takes @fd, even if it fails. Then it returns NULL and sets errno. */
struct offer *offer_make(const struct goods *goods, int fd);
/* Frees it too. It may be NULL. */
void offer_withdraw(struct offer *offer);
/* Waits for the other process. Fails unless the offer stands and is of @type. @fd may be NULL. */
bool offer_fetch(const struct ticket *ticket, uint64_t type, struct goods *goods, int *fd);
