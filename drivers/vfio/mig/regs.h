/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_REGS_H
#define _MIG_REGS_H

#include "lease.h"

ssize_t mig_regs_access(struct mig_lease *lease, char __user *buf, size_t count, u32 pos,
			bool write);

#endif /* _MIG_REGS_H */
