// SPDX-License-Identifier: GPL-2.0
/* What wire/object.c offers that no call of the driver can reach yet. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "forward/wire/object.h"

#define EXPECT(condition) ((condition) ? (void)0 : errx(EXIT_FAILURE, "line %d", __LINE__))

/* The ids of the objects that have ended, as letters. */
static char ended[16];

static struct object *add(struct object model)
{
	struct object *object = xcalloc(1, sizeof(*object));

	*object = model;
	return object_add(object) ? object : NULL;
}

static int end(struct object *object)
{
	ended[strlen(ended)] = (char)object->id;
	return 0;
}

static void test_spans(void)
{
	static const struct {
		uint64_t address, size;
		/* Of the range that is found, or 0. */
		uint64_t first;
	} cases[] = {
		{ 100, 10, 100 }, { 105, 25, 100 },  { 110, 20, 110 }, { 105, 26, 0 },
		{ 99, 2, 0 },	  { 130, 10, 130 },  { 135, 6, 0 },    { 150, 11, 0 },
		{ 160, 10, 160 }, { 101, ~0ULL, 0 },
	};
	/* Three pieces of one reservation, one of another, and after a gap two allocations. */
	static const uint64_t ranges[][2] = {
		{ 100, 1 }, { 110, 1 }, { 120, 1 }, { 130, 2 }, { 150, 0 }, { 160, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		EXPECT(add((struct object){
			.address = ranges[i][0], .size = 10, .reservation = ranges[i][1],
		}));
	EXPECT(!add((struct object){ .address = 139, .size = 2 }));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct object *found = object_find_span(cases[i].address, cases[i].size);

		EXPECT((found ? found->address : 0) == cases[i].first);
	}
}

static void test_dependencies(void)
{
	struct object *owners[3], *owned = add((struct object){ .id = 'o' });
	struct object *user = add((struct object){ .id = 'u' });

	for (int i = 0; i < 3; i++) {
		owners[i] = add((struct object){ .id = 'a' + i });
		EXPECT(object_own(owners[i], owned));
	}
	EXPECT(object_use(user, owned, 0) && object_use(user, owned, 0) && owned->users == 1);
	object_hide(owners[2]);
	object_reap(end);
	EXPECT(!object_find('o', ANY_KIND) && object_find('u', ANY_KIND) && !*ended);
	object_hide(user);
	object_reap(end);
	EXPECT(!strcmp(ended, "uoc") && !owners[0]->users);
}

int main(void)
{
	test_spans();
	test_dependencies();
	puts("ok");
	return 0;
}
