/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_GUEST_BARS_H
#define _MIG_GUEST_BARS_H

#include "device.h"

int mig_guest_bars_check(struct pci_dev *pdev);
int mig_guest_bars_map(struct mig_guest *guest);
void mig_guest_bars_unmap(struct mig_guest *guest);

#endif /* _MIG_GUEST_BARS_H */
