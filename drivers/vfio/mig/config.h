/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_CONFIG_H
#define _MIG_CONFIG_H

#include <linux/pci_regs.h>
#include <linux/types.h>

#define MIG_CONFIG_MSIX		PCI_STD_HEADER_SIZEOF

/* The caller serialises, and keeps accesses inside the space. */
struct mig_config {
	u8 value[PCI_CFG_SPACE_SIZE];
	u8 writable[PCI_CFG_SPACE_SIZE];
};

void mig_config_init(struct mig_config *config, u16 vendor, u16 device, u32 vectors);
void mig_config_add_memory(struct mig_config *config, u32 bar, u64 size);
void mig_config_reset(struct mig_config *config);
void mig_config_write(struct mig_config *config, u32 pos, const u8 *data, u32 count);

#endif /* _MIG_CONFIG_H */
