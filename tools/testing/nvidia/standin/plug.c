// SPDX-License-Identifier: MIT
/* Makes the stand-in's GPUs in $MIG_STANDIN. With one GPU, it prints the UUID of its instance. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "machine.h"

int main(int argc, char **argv)
{
	const struct profile *smallest = profiles;
	uint8_t bytes[16];
	uint32_t id;

	if (argc != 3)
		errx(EXIT_USAGE, "usage: plug DRIVER-VERSION GPUS");
	machine_open(argv[1], number_option("GPUS", argv[2], 1, MAX_GPUS));
	if (machine->nr_gpus > 1)
		return EXIT_SUCCESS;
	while (smallest->slots > 1)
		smallest++;
	if (instance_create(0, smallest, 0, &id) || compute_create(0, id, 1, smallest->flag >> 2))
		errx(EXIT_FAILURE, "cannot make the instance");
	printf("MIG-%s\n", machine_uuid(0, (int)id, true, bytes));
	return EXIT_SUCCESS;
}
