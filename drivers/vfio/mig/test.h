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

/* Defines @table##_gen_params() for an array of structs that have a name. */
#define MIG_TEST_TABLE(table)							\
static void table##_name(const typeof((table)[0]) *row, char *desc)		\
{										\
	strscpy(desc, row->name, KUNIT_PARAM_DESC_SIZE);			\
}										\
KUNIT_ARRAY_PARAM(table, table, table##_name)

#endif /* _MIG_TEST_H */
