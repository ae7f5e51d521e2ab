// SPDX-License-Identifier: GPL-2.0
/*
 * The addresses and cache mode of the two BARs that are host RAM: the window and the extents.
 *
 * They must be write-back, or atomics and copies crawl. On x86, vmf_insert_pfn() makes a page
 * write-back only if the kernel has mapped it so, and PAT grants that only where the MTRRs agree.
 * Firmware marks the PCI hole below 4 GiB uncachable, and some hosts enforce that whatever the
 * page tables say. So BARs that firmware has put there are moved above it.
 */
#include <linux/io.h>
#include <linux/pgtable.h>
#include <linux/sizes.h>
#include <uapi/linux/mig_pci.h>

#include "bars.h"

#define WINDOW		MIG_PCI_BAR_WINDOW
#define EXTENTS		MIG_PCI_BAR_EXTENTS
#define BAR_REG(n)	(PCI_BASE_ADDRESS_0 + 4 * (n))
#define PREFETCH_64	(IORESOURCE_MEM | IORESOURCE_MEM_64 | IORESOURCE_PREFETCH)

static bool has_address(struct pci_dev *pdev, int bar)
{
	return pdev->resource[bar].parent;
}

static bool is_in_hole(struct pci_dev *pdev, int bar)
{
	return IS_ENABLED(CONFIG_X86) && has_address(pdev, bar) &&
	       pci_resource_start(pdev, bar) < SZ_4G;
}

/*
 * Takes a BAR's address away and returns its size, which the PCI core forgets when it finds no
 * room. It is left at all ones, where it hides nothing, and the core takes it for absent.
 */
static u64 park(struct pci_dev *pdev, int bar)
{
	struct resource *res = &pdev->resource[bar];
	u32 low, high;

	if (res->parent)
		pci_release_resource(pdev, bar);
	*res = (struct resource){};
	pci_write_config_dword(pdev, BAR_REG(bar), U32_MAX);
	pci_write_config_dword(pdev, BAR_REG(bar + 1), U32_MAX);
	pci_read_config_dword(pdev, BAR_REG(bar), &low);
	pci_read_config_dword(pdev, BAR_REG(bar + 1), &high);
	return -((u64)high << 32 | (low & PCI_BASE_ADDRESS_MEM_MASK));
}

/* The core tries above 4 GiB first. */
static int assign(struct pci_dev *pdev, int index, u64 start, u64 size, unsigned long flags)
{
	struct resource *res = &pdev->resource[index];
	int ret;

	*res = (struct resource)DEFINE_RES_NAMED(start, size, pci_name(pdev), PREFETCH_64 | flags);
	ret = pci_assign_resource(pdev, index);
	if (ret)
		*res = (struct resource){};
	return ret;
}

static int assign_bar(struct pci_dev *pdev, int bar, u64 size)
{
	return assign(pdev, bar, 0, size, IORESOURCE_SIZEALIGN | PCI_BASE_ADDRESS_MEM_TYPE_64 |
		      PCI_BASE_ADDRESS_MEM_PREFETCH);
}

/* A bridge can be moved only if no other device would move with it. */
static struct pci_dev *own_bridge(struct pci_dev *pdev)
{
	struct pci_dev *bridge = pci_upstream_bridge(pdev);

	return bridge && bridge->pref_64_window && list_is_singular(&pdev->bus->devices) ?
	       bridge : NULL;
}

/* Finds room for both BARs, in a range no smaller than @reserved. */
static int assign_both(struct pci_dev *pdev, u64 window, u64 extents, u64 reserved)
{
	struct pci_dev *bridge = own_bridge(pdev);
	int ret;

	if (bridge) {
		if (has_address(bridge, PCI_BRIDGE_PREF_MEM_WINDOW))
			pci_release_resource(bridge, PCI_BRIDGE_PREF_MEM_WINDOW);
		ret = assign(bridge, PCI_BRIDGE_PREF_MEM_WINDOW, max3(window, extents, (u64)SZ_1M),
			     max(ALIGN(window + extents, SZ_1M), reserved),
			     IORESOURCE_STARTALIGN | PCI_PREF_RANGE_TYPE_64);
		if (ret)
			return ret;
	}
	/* The larger goes first, or the smaller would break up its aligned place. */
	if (extents > window)
		ret = assign_bar(pdev, EXTENTS, extents) ?: assign_bar(pdev, WINDOW, window);
	else
		ret = assign_bar(pdev, WINDOW, window) ?:
		      extents ? assign_bar(pdev, EXTENTS, extents) : 0;
	if (ret) {
		park(pdev, WINDOW);
		park(pdev, EXTENTS);
	}
	return ret;
}

/* Gives the BARs new addresses. The extents do without if there is no room for both. */
static int place(struct pci_dev *pdev, bool with_extents)
{
	struct pci_dev *bridge = own_bridge(pdev);
	u64 window, extents, reserved = 0;
	int ret = -ENOSPC;
	u16 command;

	if (bridge && has_address(bridge, PCI_BRIDGE_PREF_MEM_WINDOW))
		reserved = pci_resource_len(bridge, PCI_BRIDGE_PREF_MEM_WINDOW);
	pci_read_config_word(pdev, PCI_COMMAND, &command);
	pci_write_config_word(pdev, PCI_COMMAND, command & ~PCI_COMMAND_MEMORY);
	window = park(pdev, WINDOW);
	extents = park(pdev, EXTENTS);
	if (extents && with_extents) {
		ret = assign_both(pdev, window, extents, reserved);
		if (ret)
			pci_warn(pdev, "no pinned memory: no room for its BAR of %llu MiB; %s\n",
				 extents / SZ_1M, "see pref64-reserve in the manual");
	}
	if (ret)
		ret = assign_both(pdev, window, 0, reserved);
	/* Nothing is left for it to assign, so this only writes the bridge's registers. */
	if (bridge)
		pci_assign_unassigned_bridge_resources(bridge);
	pci_write_config_word(pdev, PCI_COMMAND, command);
	if (ret)
		pci_err(pdev, "the window BAR has no address; give its bridge more room\n");
	return ret ? -ENOSPC : 0;
}

/* A device cannot be enabled while one of its BARs lacks an address. */
int mig_guest_bars_check(struct pci_dev *pdev)
{
	u32 unplaced = 0;

	if (!has_address(pdev, EXTENTS))
		pci_read_config_dword(pdev, BAR_REG(EXTENTS), &unplaced);
	return unplaced || !has_address(pdev, WINDOW) ? place(pdev, true) : 0;
}

static bool is_write_back(void *mapping)
{
#ifdef CONFIG_X86
	unsigned int level;
	pte_t *pte = lookup_address((unsigned long)mapping, &level);

	return !(pte_flags(*pte) & (_PAGE_PCD | _PAGE_PWT));
#else
	return true;
#endif
}

static int map(struct mig_guest *guest, int bar)
{
	struct pci_dev *pdev = guest->pdev;
	int ret;

	ret = pci_request_region(pdev, bar, KBUILD_MODNAME);
	if (ret)
		return ret;
	guest->mapped[bar] = memremap(pci_resource_start(pdev, bar), pci_resource_len(pdev, bar),
				      MEMREMAP_WB);
	if (!guest->mapped[bar]) {
		pci_release_region(pdev, bar);
		return -ENOMEM;
	}
	if (!is_write_back(guest->mapped[bar]))
		pci_warn(pdev, "BAR %d is uncached, and slow, because of the MTRRs; %s\n", bar,
			 "give the slice a root port of its own, or boot with nopat");
	return 0;
}

/* Moving a BAR costs the hypervisor work, so this waits for the first open. */
int mig_guest_bars_map(struct mig_guest *guest)
{
	struct pci_dev *pdev = guest->pdev;
	int ret = 0;

	lockdep_assert_held_write(&guest->lock);

	if (guest->mapped[WINDOW])
		return 0;
	if (!has_address(pdev, WINDOW) || is_in_hole(pdev, WINDOW) || is_in_hole(pdev, EXTENTS))
		ret = place(pdev, guest->nr_extents);
	ret = ret ?: map(guest, WINDOW);
	if (ret)
		return ret;
	if (guest->nr_extents && (!has_address(pdev, EXTENTS) || map(guest, EXTENTS))) {
		pci_warn(pdev, "no pinned memory: cannot map %pR\n", &pdev->resource[EXTENTS]);
		WRITE_ONCE(guest->nr_extents, 0);
	}
	return 0;
}

void mig_guest_bars_unmap(struct mig_guest *guest)
{
	int bar;

	for (bar = 0; bar < PCI_STD_NUM_BARS; bar++) {
		if (guest->mapped[bar]) {
			memunmap(guest->mapped[bar]);
			pci_release_region(guest->pdev, bar);
		}
	}
}
