/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_PREPARE_H
#define _MIG_PREPARE_H

#include <linux/types.h>

/* These three are about the current thread. @name is a slice's UUID. */
int mig_prepare(const char *name, const char *tenant, u32 pinned_mib);
void mig_prepared_get(const char *name, char *tenant, u32 *pinned_mib);
void mig_prepared_done(const char *name);

void mig_prepared_exit(void);

#endif /* _MIG_PREPARE_H */
