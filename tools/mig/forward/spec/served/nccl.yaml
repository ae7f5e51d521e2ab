# SPDX-License-Identifier: MIT
# NCCL within one process. Servers make a communicator even for a single GPU, and PyTorch's
# DataParallel makes one of all the devices. Documentation/runtime.rst explains the keys.
library: nccl_guest
name: libnccl
includes: [forward/guest/nccl/hooks.h]
status: {type: ncclResult_t, absent: ncclInvalidUsage}

releases:
  2: {file: ../../../nvidia/nccl.json, directory: nccl/include, header: nccl.h, prefix: nccl,
      exports: nccl/lib/libnccl.so.2}
editions:
  nccl_guest: {releases: [2]}

groups:
  - untraced: true
    functions:
      ncclGetErrorString: status_text
      ncclGetLastError: last_error()
  - functions:
      ncclGetVersion: GIVE(version, NCCL_VERSION_CODE)
      ncclGetUniqueId: GIVE(uniqueId, (ncclUniqueId){ "mig-mdev" })
      ncclCommInitRank: comm_create(comm, nranks, rank)
      ncclCommInitRankConfig: comm_create(comm, nranks, rank)
      ncclCommInitRankScalable: comm_create(newcomm, nranks, myrank)
      ncclCommInitAll: comm_create_all
      ncclCommDestroy: comm_destroy
      ncclCommAbort: comm_destroy
      ncclGroupStart: group_start
      ncclGroupEnd: group_end
      ncclMemAlloc: memory_allocate
      ncclMemFree: memory_free

  - before: comm_check(comm)
    functions:
      ncclCommCount: GIVE(count, comm->nr_ranks)
      ncclCommUserRank: GIVE(rank, comm->rank)
      ncclCommCuDevice: GIVE(device, comm->device)
      ncclCommSplit: comm_split(comm, color, newcomm)
      # A copy's failure is its stream's, and a communicator has no work of its own to end.
      ncclCommGetAsyncError: GIVE(asyncError, ncclSuccess)
      ncclCommFinalize: ncclSuccess
      # Registering only makes a buffer quicker for other ranks to reach.
      ncclCommRegister: GIVE(handle, buff)
      ncclCommDeregister: ncclSuccess

      ncclAllReduce: COLLECTIVE(REDUCES, count, op, 0, NULL)
      ncclReduce: COLLECTIVE(REDUCES | TO_ROOT, count, op, root, NULL)
      ncclReduceScatter: COLLECTIVE(REDUCES | SCATTERS, recvcount, op, 0, NULL)
      ncclBroadcast: COLLECTIVE(FROM_ROOT, count, 0, root, NULL)
      ncclAllGather: COLLECTIVE(GATHERS, sendcount, 0, 0, NULL)
      ncclAlltoAll: COLLECTIVE(SCATTERS | GATHERS, count, 0, 0, NULL)
      ncclGather: COLLECTIVE(GATHERS | TO_ROOT, count, 0, root, NULL)
      ncclScatter: COLLECTIVE(FROM_ROOT | SCATTERS, count, 0, root, NULL)
      ncclAllReduceConfig: COLLECTIVE(REDUCES, count, op, 0, config)
      ncclReduceConfig: COLLECTIVE(REDUCES | TO_ROOT, count, op, root, config)
      ncclReduceScatterConfig: COLLECTIVE(REDUCES | SCATTERS, recvcount, op, 0, config)
      ncclBroadcastConfig: COLLECTIVE(FROM_ROOT, count, 0, root, config)
      ncclAllGatherConfig: COLLECTIVE(GATHERS, sendcount, 0, 0, config)
      ncclAlltoAllConfig: COLLECTIVE(SCATTERS | GATHERS, count, 0, 0, config)
      ncclGatherConfig: COLLECTIVE(GATHERS | TO_ROOT, count, 0, root, config)
      ncclScatterConfig: COLLECTIVE(FROM_ROOT | SCATTERS, count, 0, root, config)
      ncclBcast: collective(SHARE(buff, buff, FROM_ROOT, 0, root), count, NULL)
      ncclSend: exchange(comm, stream, true, (void *)sendbuff, count, datatype, peer)
      ncclRecv: exchange(comm, stream, false, recvbuff, count, datatype, peer)

absent:
  a guest's NCCL has only plain communicators, within one process: .*
