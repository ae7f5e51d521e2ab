/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the KUnit suites. Each includes the source that it tests and fakes what that calls,
 * so it needs no GPU and exports nothing. Include this first.
 */
#ifndef _MIG_TEST_H
#define _MIG_TEST_H

/* The tracepoints belong to mig_mdev.ko. */
#define NOTRACE

#include <kunit/test.h>

#endif /* _MIG_TEST_H */
