// SPDX-License-Identifier: MIT
/* Memory and events that processes share. A handle is a ticket, which only workers can read. */
#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "forward/guest/channel/capture.h"
#include "forward/guest/channel/log.h"
#include "hooks.h"
#include "ipc.h"
#include "memory.h"

bool ipc_is_offered(void)
{
	int offered = 0;

	device_attribute(&offered, CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED, 0);
	return offered;
}

CUresult ticket_explain(CUresult ret)
{
	static const char why[] =
		"a shared handle was refused: it is good only on the slice where it was made, and "
		"only while the process that exported it lives and still has the memory or event";

	if (ret == CUDA_ERROR_INVALID_HANDLE && is_first_time(why))
		complain("%s", why);
	return ret;
}

CUresult ticket_to_file(const CUipcMemHandle *ticket, int *result)
{
	int fd = (int)syscall(SYS_memfd_create, "cuda-handle", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return CUDA_ERROR_OPERATING_SYSTEM;
	if (write(fd, ticket, sizeof(*ticket)) != sizeof(*ticket) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW)) {
		close(fd);
		return CUDA_ERROR_OPERATING_SYSTEM;
	}
	return GIVE(result, fd);
}

CUresult ticket_from_file(CUipcMemHandle *ticket, void *fd, CUmemAllocationHandleType type)
{
	CUresult ret = ticket_check_type(type);

	if (!ret && pread((int)id_of(fd), ticket, sizeof(*ticket), 0) != sizeof(*ticket))
		return CUDA_ERROR_INVALID_VALUE;
	return ret;
}

CUresult ticket_check_type(CUmemAllocationHandleType type)
{
	if (type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
		return CUDA_SUCCESS;
	return type ? unsupported("memory can be shared only by a file descriptor") :
		      CUDA_ERROR_INVALID_VALUE;
}

CUresult memory_import(CUdeviceptr *address, CUipcMemHandle ticket, unsigned int flags)
{
	size_t size = 0;
	CUresult ret;

	if (!address || flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
		return CUDA_ERROR_INVALID_VALUE;
	ret = ticket_explain(FORWARD(memory_import, address, &size, &ticket, flags));
	if (ret)
		return ret;
	ret = memory_add_imported(*address, size);
	if (ret)
		FORWARD(cuIpcCloseMemHandle, *address);
	return ret ? CUDA_ERROR_OUT_OF_MEMORY : ret;
}

/* The worker can give the address out again as soon as it has closed it, so it goes first here. */
CUresult memory_close(CUdeviceptr address)
{
	memory_forget_imported(address);
	return FORWARD(cuIpcCloseMemHandle, address);
}

/*
 * Another process can be told of a record as soon as that call returns, and can record again as
 * soon as a wait has. So both must reach the driver first, as they do for an event in a node.
 */
static CUresult note_shared(CUevent event)
{
	guard_mirrors();
	event_note_graph(id_of(event));
	return CUDA_SUCCESS;
}

CUresult event_export(CUipcEventHandle *ticket, CUevent event)
{
	return FORWARD(cuIpcGetEventHandle, ticket, event) ?: note_shared(event);
}

CUresult event_import(CUevent *event, CUipcEventHandle ticket)
{
	if (!event)
		return CUDA_ERROR_INVALID_VALUE;
	return ticket_explain(FORWARD(event_import, event, &ticket)) ?: note_shared(*event);
}
