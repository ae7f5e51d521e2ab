// SPDX-License-Identifier: GPL-2.0
/* Config space: bytes with a write mask. No write has a side effect. */
#include <linux/pci_ids.h>
#include <linux/string.h>
#include <uapi/linux/mig_pci.h>

#include "config.h"

#define CLASS_ACCELERATOR	0x1200
#define BAR(n)			(PCI_BASE_ADDRESS_0 + 4 * (n))

static void define(struct mig_config *config, u32 pos, u32 size, u64 value, u64 writable)
{
	for (; size; size--, pos++, value >>= 8, writable >>= 8) {
		config->value[pos] = value;
		config->writable[pos] = writable;
	}
}

void mig_config_init(struct mig_config *config, u16 vendor, u16 device, u32 vectors)
{
	memset(config, 0, sizeof(*config));
	define(config, PCI_VENDOR_ID, 2, vendor, 0);
	define(config, PCI_DEVICE_ID, 2, device, 0);
	define(config, PCI_COMMAND, 2, 0,
	       PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
	define(config, PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0);
	define(config, PCI_REVISION_ID, 1, MIG_ABI, 0);
	define(config, PCI_CLASS_DEVICE, 2, CLASS_ACCELERATOR, 0);
	define(config, PCI_CACHE_LINE_SIZE, 1, 0, 0xff);
	define(config, BAR(MIG_PCI_BAR_REGS), 4, 0, -MIG_PCI_REGS_SIZE);
	define(config, PCI_SUBSYSTEM_VENDOR_ID, 2, vendor, 0);
	define(config, PCI_SUBSYSTEM_ID, 2, device, 0);
	define(config, PCI_CAPABILITY_LIST, 1, MIG_CONFIG_MSIX, 0);
	define(config, PCI_INTERRUPT_LINE, 1, 0, 0xff);

	define(config, MIG_CONFIG_MSIX + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_MSIX, 0);
	define(config, MIG_CONFIG_MSIX + PCI_MSIX_FLAGS, 2, vectors - 1,
	       PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
	define(config, MIG_CONFIG_MSIX + PCI_MSIX_TABLE, 4,
	       MIG_PCI_MSIX_TABLE | MIG_PCI_BAR_REGS, 0);
	define(config, MIG_CONFIG_MSIX + PCI_MSIX_PBA, 4, MIG_PCI_MSIX_PBA | MIG_PCI_BAR_REGS, 0);
}

/* A 64-bit BAR, which takes the next one's place too. @size is a power of two. */
void mig_config_add_memory(struct mig_config *config, u32 bar, u64 size)
{
	define(config, BAR(bar), 8, PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH,
	       -size);
}

/* Every writable bit is 0 after a reset. */
void mig_config_reset(struct mig_config *config)
{
	u32 pos;

	for (pos = 0; pos < PCI_CFG_SPACE_SIZE; pos++)
		config->value[pos] &= ~config->writable[pos];
}

void mig_config_write(struct mig_config *config, u32 pos, const u8 *data, u32 count)
{
	for (; count; count--, pos++, data++)
		config->value[pos] ^= (config->value[pos] ^ *data) & config->writable[pos];
}
