// SPDX-License-Identifier: GPL-2.0
/* A plain loop under OpenMP's target directive, checked on the CPU. */
#include <omp.h>
#include <stdio.h>

#define COUNT 2000

int main(void)
{
	static int x[COUNT], y[COUNT];
	long sum = 0, expected = 0;
	int on_cpu = 1, wrong = 0;

	for (int i = 0; i < COUNT; i++) {
		x[i] = i * 7 % 101;
		y[i] = i;
	}

_Pragma("omp target teams distribute parallel for num_teams(2) reduction(+:sum) map(on_cpu)")
	for (int i = 0; i < COUNT; i++) {
		y[i] += 3 * x[i];
		sum += y[i];
		if (!i)
			on_cpu = omp_is_initial_device();
	}

	for (int i = 0; i < COUNT; i++) {
		wrong += y[i] != i + 3 * x[i];
		expected += i + 3 * x[i];
	}
	if (on_cpu || wrong || sum != expected) {
		printf("wrong: %d elements, and the sum is %ld for %ld, on the %s\n", wrong, sum,
		       expected, on_cpu ? "CPU" : "device");
		return 1;
	}
	printf("correct: %d elements and their sum, on the device\n", COUNT);
	return 0;
}
