// SPDX-License-Identifier: MIT
/*
 * The device, less what would tell a guest where on the host it is. Every worker gives the same
 * PCI address, and the driver never sees one of the guest's, which would let it guess.
 */
#include <string.h>

#include "hooks.h"
#include "nvidia/bus_id.h"
#include "sharing.h"

#define A(name) CU_DEVICE_ATTRIBUTE_##name

static const struct bus_id anywhere = { .bus = 1 };

CUresult device_name(struct command *command, CUdevice device)
{
	char text[256] = "";
	CUresult ret = driver.cuDeviceGetName(text, sizeof(text) - 1, device);

	command_give_copy(command, text, strlen(text) + 1);
	return ret;
}

CUresult device_bus_id(struct command *command, CUdevice device)
{
	char text[BUS_ID_SIZE];
	/* Only to see whether there is such a device. */
	CUresult ret = driver.cuDeviceGetPCIBusId(text, sizeof(text), device);

	bus_id_write(anywhere, text, sizeof(text));
	command_give_copy(command, text, strlen(text) + 1);
	return ret;
}

CUresult device_by_bus_id(struct command *command, CUdevice *device, const char *text)
{
	struct bus_id id;

	if (!bus_id_parse(text, &id))
		return CUDA_ERROR_INVALID_VALUE;
	*device = 0;
	return bus_id_equal(id, anywhere) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static int disguise(CUdevice_attribute attribute, int value)
{
	switch (attribute) {
	case A(PCI_DOMAIN_ID):
		return (int)anywhere.domain;
	case A(PCI_BUS_ID):
		return (int)anywhere.bus;
	case A(PCI_DEVICE_ID):
		return (int)anywhere.device;
	/* GPU_PCI_DEVICE_ID says only what the name does. This one names the board's maker. */
	case A(GPU_PCI_SUBSYSTEM_ID):
	case A(MULTI_GPU_BOARD):
	case A(MULTI_GPU_BOARD_GROUP_ID):
	case A(NUMA_CONFIG):
		return 0;
	case A(NUMA_ID):
	case A(HOST_NUMA_ID):
		return -1;
	case A(IPC_EVENT_SUPPORTED):
	case A(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED):
		return sharing_status() ? 0 : value;
	default:
		return value;
	}
}

CUresult shown_attribute(struct command *command, int *value, CUdevice_attribute attribute,
			 CUdevice device)
{
	int real = 0;
	CUresult ret = driver.cuDeviceGetAttribute(&real, attribute, device);

	/* Nobody has judged what a newer driver's attributes give away. */
	if (!ret && (unsigned int)attribute >= A(MAX))
		ret = CUDA_ERROR_INVALID_VALUE;
	*value = ret ? 0 : disguise(attribute, real);
	return ret;
}
