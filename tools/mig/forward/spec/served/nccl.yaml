# SPDX-License-Identifier: MIT
# NCCL for communicators of one rank, in which every collective is a copy. Servers make one even
# for a single GPU. Documentation/runtime.rst explains the keys.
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
      ncclCommInitRank: comm_create(comm, nranks, rank, NULL)
      ncclCommInitRankConfig: comm_create(comm, nranks, rank, NULL)
      ncclCommInitRankScalable: comm_create(newcomm, nranks, myrank, NULL)
      ncclCommInitAll: "comm_create(comm, ndev, 0, devlist ?: &(const int){ 0 })"
      ncclCommDestroy: comm_destroy
      ncclCommAbort: comm_destroy
      ncclGroupStart: group_start
      ncclGroupEnd: group_end
      ncclMemAlloc: memory_allocate
      ncclMemFree: memory_free

  - before: comm_check(comm)
    functions:
      ncclCommCount: GIVE(count, 1)
      ncclCommUserRank: GIVE(rank, 0)
      ncclCommCuDevice: GIVE(device, comm->device)
      ncclCommSplit: comm_split(comm, color, newcomm)
      # A copy's failure is its stream's, and a communicator has no work of its own to end.
      ncclCommGetAsyncError: GIVE(asyncError, ncclSuccess)
      ncclCommFinalize: ncclSuccess
      # Registering only makes a buffer quicker for other ranks to reach.
      ncclCommRegister: GIVE(handle, buff)
      ncclCommDeregister: ncclSuccess

      ncclAllReduce: "reduction_exists(op) ?: COPY(count, 0, NULL)"
      ncclReduce: "reduction_exists(op) ?: COPY(count, root, NULL)"
      ncclReduceScatter: "reduction_exists(op) ?: COPY(recvcount, 0, NULL)"
      ncclBroadcast: COPY(count, root, NULL)
      ncclAllGather: COPY(sendcount, 0, NULL)
      ncclAlltoAll: COPY(count, 0, NULL)
      ncclGather: COPY(count, root, NULL)
      ncclScatter: COPY(count, root, NULL)
      ncclAllReduceConfig: "reduction_exists(op) ?: COPY(count, 0, config)"
      ncclReduceConfig: "reduction_exists(op) ?: COPY(count, root, config)"
      ncclReduceScatterConfig: "reduction_exists(op) ?: COPY(recvcount, 0, config)"
      ncclBroadcastConfig: COPY(count, root, config)
      ncclAllGatherConfig: COPY(sendcount, 0, config)
      ncclAlltoAllConfig: COPY(count, 0, config)
      ncclGatherConfig: COPY(count, root, config)
      ncclScatterConfig: COPY(count, root, config)
      ncclBcast: collective(comm, stream, buff, buff, count, datatype, root, NULL)
      ncclSend: exchange(comm, stream, true, (void *)sendbuff, count, datatype, peer)
      ncclRecv: exchange(comm, stream, false, recvbuff, count, datatype, peer)

absent:
  a guest's NCCL has only plain communicators of one rank: .*
