/* SPDX-License-Identifier: MIT */
/* The libraries that a worker can call. Each one's generated code registers it. */
#pragma once

#include "forward/wire/call.h"

struct command;
struct handle;
struct transfer;

/* What a call leaves behind for a restore to bring back, besides the objects that it makes. */
enum leaves {
	LEAVES_NOTHING,
	LEAVES_WORK,
	LEAVES_CODE_LOADED,
	LEAVES_CHANGE,
	LEAVES_SETTING,
	LEAVES_HELD_CHANGED,
	LEAVES_SHARED,
};

struct handler {
	const struct call_info *call;
	/* Runs once the arguments are checked, before any wait for older jobs. May be NULL. */
	CUresult (*before)(struct command *command);
	/* NULL for a call that destroys. */
	CUresult (*run)(struct command *command);
	/* For a routine's @run: calls the library with that handle of its own. */
	uint32_t (*invoke)(const void *args, void *handle);
	enum leaves leaves;
	/* The object that it loads, changes or sets something in, and which setting. Or NULL. */
	struct handle *(*subject)(struct command *command, uint64_t *key);
};

/* What is particular to one kind of object. Each function may be NULL. */
struct handle_ops {
	/* Of the kind's structure, which starts with its struct handle. */
	size_t size;
	/* Takes the place of its kind's. Both may give the role up. */
	CUresult (*destroy)(struct handle *handle);
	/* Frees what the worker has kept for it. */
	void (*clear)(struct handle *handle);
};

/* Documentation/specification.rst explains these, under "Objects". */
struct kind {
	const struct handle_ops *ops;
	/* The call that destroys it, if it has one. */
	CUresult (*destroy)(struct handle *handle);
	CUresult invalid;
	bool contextless, ordered, ends_with_owner;
	/* It stands for work in flight, so there is nothing to save once the GPU is idle. */
	bool is_transient;
	/* Saves or restores what replaying its calls does not bring back. May be NULL. */
	void (*transfer)(struct transfer *transfer, struct handle *handle);
};

struct library {
	const char *soname;
	const struct handler *handlers;
	unsigned int nr_handlers;
	const struct kind *kinds;
	/* Finds its functions. NULL once that is done, and for the driver. */
	void (*look_up)(void *opened);
	/* In place of dlopen(). If it fails, it tells the guest why. May be NULL. */
	void *(*open)(void);
};

void library_register(unsigned int number, struct library *library);
/* NULL for a number that no call has. */
const struct handler *library_handler(uint16_t call);
/* The next number above @call that has a handler, or 0. */
uint16_t library_next_call(uint16_t call);
const struct kind *library_kind(uint16_t kind);
/* Loads the library that @call belongs to, if this is its first use. */
CUresult library_load(uint16_t call);
/* Whether any besides the driver has been. This need not have the role. */
bool library_was_loaded(void);
