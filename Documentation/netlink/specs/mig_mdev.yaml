# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)

name: mig-mdev
protocol: genetlink
uapi-header: linux/mig_mdev.h

doc: |
  NVIDIA MIG instances as mediated devices. The family exists in the initial
  network namespace only. Every operation and group needs CAP_NET_ADMIN, and
  changing a GPU, slice or channel needs CAP_SYS_ADMIN too. Each dump but
  event-get is taken before its first message is sent, so it neither skips nor
  repeats an object.

definitions:
  - { type: const, name: max-slots, value: 16 }
  - { type: const, name: max-profiles, value: 32 }
  - { type: const, name: max-channels, value: 256 }
  - { type: const, name: max-pinned-mib, value: 262144 }
  # Sizes of strings, with the terminating NUL.
  - { type: const, name: name-size, value: 32 }
  - { type: const, name: uuid-size, value: 64 }
  - { type: const, name: text-size, value: 128 }
  - { type: const, name: cgroup-size, value: 256 }
  -
    type: enum
    name: gpu-state
    doc: What the operator wants of a GPU.
    render-max: true
    entries:
      - { name: active, doc: It offers slices. }
      - { name: cordoned, doc: It offers nothing; its slices go on working. }
      - { name: draining, doc: Cordoned; instances go as their leases end. }
      - { name: drained, doc: Cordoned; no instance or NVIDIA handle is left. }
  -
    type: enum
    name: gpu-health
    doc: A GPU that is not ok offers nothing.
    render-max: true
    entries:
      - { name: ok, doc: No fault is known. }
      - { name: needs-reset, doc: It reported an error that only a reset clears. }
      - { name: lost, doc: NVML cannot reach or carve it; its slices have failed. }
      - { name: gone, doc: It is being unregistered. Only the kernel sets this. }
      - { name: failing, doc: It cannot make instances at present. Its ready slices work on. }
  -
    type: enum
    name: slice-state
    render-max: true
    entries: [ pending, ready, failed ]
  -
    type: enum
    name: channel-state
    entries: [ free, open, draining ]
  -
    type: enum
    name: verdict
    render-max: true
    entries: [ none, granted, denied ]
  -
    type: enum
    name: event-type
    doc: Readers must pass over types that they do not know.
    entries:
      - { name: created, doc: A slice was created. }
      - { name: ready, doc: A slice has its instance. }
      - { name: failed, doc: A slice has no instance and will get none. }
      - { name: moved, doc: A slice has a new place and is pending again. }
      - { name: removed, doc: A slice was removed. }
      - { name: checkout, doc: A lease began. }
      - { name: checkin, doc: A lease ended. }
      - { name: verdict, doc: An open lease was granted or denied. }
      - { name: revoked, doc: A lease lost its channels and is no longer billed. }
      - { name: error, doc: The GPU reported an Xid or ECC error. }
      - { name: activity, doc: What an ended lease's workers did. None if it had no worker. }
      - { name: saved, doc: The hypervisor has read a lease's whole state. }
      - { name: restored, doc: A lease has taken on a saved state. }
      - { name: save-failed, doc: With the reason. The lease goes on as it was. }
      - { name: restore-failed, doc: With the reason. The lease has no channels. }

attribute-sets:
  -
    name: engines
    doc: Media engines that a GPU has or an instance takes. Absent means 0.
    attributes:
      - { name: decoders, type: u32 }
      - { name: encoders, type: u32 }
      - { name: jpeg, type: u32 }
      - { name: ofa, type: u32 }
  -
    name: profile
    attributes:
      - { name: id, type: u32, doc: NVML's profile id on this GPU. }
      - { name: name, type: string, doc: "It gives the mdev type its id and name: A-Z a-z 0-9 . + _ -" }
      - { name: size, type: u32, doc: Memory slots that an instance takes. }
      - { name: starts, type: u32, doc: Bit N is set if an instance may start at slot N. }
      - { name: max-instances, type: u32 }
      - { name: memory-mib, type: u32 }
      - { name: sms, type: u32 }
      - { name: engines, type: nest, nested-attributes: engines }
      - { name: available, type: u32, doc: Output only. The same as available_instances. }
  -
    name: blocker
    doc: Slots that no slice may take, as under someone else's instance.
    attributes:
      - { name: start, type: u32 }
      - { name: size, type: u32 }
      - { name: profile-id, type: u32, doc: Optional. Counts against that profile's budgets. }
      - { name: reason, type: string, doc: Optional. Why the slots are blocked. }
      - name: temporary
        type: flag
        doc: It should go soon, so a slice that has no place stays pending and does not fail.
  -
    name: blockers
    attributes:
      - { name: blocker, type: nest, nested-attributes: blocker, multi-attr: true }
  -
    name: gpu
    attributes:
      - { name: pci, type: string, doc: "The parent device, as in 0000:3b:00.0." }
      - { name: state, type: u32, enum: gpu-state }
      - { name: health, type: u32, enum: gpu-health }
      - { name: reason, type: string, doc: Why it is not active or not ok. }
      - { name: moving, type: u8, doc: 1 (the default) if slices that are not pinned may move. }
      - { name: blocked, type: nest, nested-attributes: blockers, doc: Replaces the whole list. }
      - { name: uuid, type: string }
      - { name: model, type: string }
      - { name: slots, type: u32 }
      - { name: engines, type: nest, nested-attributes: engines }
      - { name: channels, type: u32, doc: A power of two; 32 by default. }
      - { name: channel-size, type: u32, doc: A power of two from 1 MiB to 1 GiB; 8 MiB by default. }
      - { name: profile, type: nest, nested-attributes: profile, multi-attr: true }
      - { name: numa-node, type: s32 }
      # These four are settings, for guests to read. Each is absent until it has been set.
      - { name: compute-major, type: u32, doc: Of its compute capability; up to 65535. }
      - { name: compute-minor, type: u32, doc: The same. }
      - { name: cuda-version, type: u32, doc: "The newest CUDA that its driver has, as in 12040." }
      - { name: driver-version, type: string, doc: "NVIDIA's, as in 550.163.01; up to 31 bytes." }
      - name: pinned-mib
        type: u32
        doc: A setting. The pinned memory of slices created from now on; even, and 0 by default.
      # These two are part of the catalogue. They change sysfs, and no profile's name.
      - { name: plain-ids, type: flag, doc: The types' ids have an underscore for each dot. }
      - { name: model-in-names, type: flag, doc: The types' names begin with the model and a space. }
      - name: remove-idle
        type: flag
        doc: |
          A setting of a draining or drained GPU, which lasts as long as those
          states. No lease begins on it, and migd removes each slice that has none.
      - name: movable
        type: u8
        doc: A setting. 1 if slices created from now on are movable. A dump leaves out 0.
  -
    name: slice
    attributes:
      - { name: pad, type: pad }
      - { name: slice, type: string, doc: The mdev's UUID. }
      - name: generation
        type: u64
        doc: Changes whenever the slice becomes pending. No two slices share one.
      - { name: state, type: u32, enum: slice-state }
      - { name: reason, type: string, doc: Why it failed or is still pending. }
      - { name: instance, type: string, doc: The MIG UUID of a ready slice. }
      - { name: gpu, type: string }
      - { name: pci, type: string }
      - { name: profile, type: string }
      - { name: profile-id, type: u32 }
      - { name: start, type: u32, doc: Absent if blockers have left the slice no place. }
      - { name: size, type: u32 }
      - { name: tenant, type: string }
      - { name: lease, type: u64 }
      - { name: since-ns, type: u64, doc: When it entered its state by CLOCK_BOOTTIME. }
      - { name: pinned-mib, type: u32, doc: Its pinned memory; even. A dump leaves out 0. }
      - { name: fixed-start, type: u32, doc: The only start that it may have. Absent if it may move. }
      - name: movable
        type: u8
        doc: 1 if a running job is saved with its VM. A dump leaves out 0.
  -
    name: channel
    attributes:
      - { name: pad, type: pad }
      - { name: lease, type: u64 }
      - { name: index, type: u32 }
      - { name: generation, type: u64, doc: Present from a worker's attach to its release. }
      - { name: state, type: u32, enum: channel-state }
      - { name: pid, type: u32, doc: The worker; absent once that process is gone. }
      - { name: wants-worker, type: flag, doc: An attach would succeed and is called for. }
      - { name: launches, type: u64 }
      - { name: copied-bytes, type: u64 }
      - { name: peak-memory-bytes, type: u64, doc: The most GPU memory that the lease held. }
  -
    name: event
    attributes:
      - { name: pad, type: pad }
      - { name: epoch, type: string, doc: A random UUID made when the module loads. }
      - { name: seq, type: u64, doc: Counts from 1 in each epoch without gaps. }
      - { name: lease, type: u64, doc: Counts from 1 in each epoch. }
      - { name: verdict, type: u32, enum: verdict }
      - { name: revoked, type: flag }
      - { name: pci, type: string }
      - { name: slice, type: string }
      - { name: reason, type: string }
      - { name: xid, type: u32 }
      - { name: type, type: u32, enum: event-type }
      - { name: time-ns, type: u64, doc: Wall clock; since 1970. }
      - { name: gpu, type: string, doc: The GPU's UUID. }
      - { name: profile, type: string }
      - { name: start, type: u32 }
      - { name: size, type: u32 }
      - { name: tenant, type: string, doc: For a lease the label as it was at checkout. }
      - { name: pid, type: u32, doc: The process that opened the slice. }
      - { name: uid, type: u32 }
      - { name: comm, type: string }
      - { name: start-ns, type: u64, doc: Wall clock at checkout. }
      - { name: duration-ns, type: u64, doc: The lease's length so far by CLOCK_BOOTTIME. }
      - { name: ready-ns, type: u64, doc: The billable part; ready and not revoked. }
      - { name: launches, type: u64 }
      - { name: copied-bytes, type: u64 }
      - { name: peak-memory-bytes, type: u64, doc: The most GPU memory that the lease held. }
      - { name: model, type: string, doc: The model of a lease's GPU. }
      - name: cgroup
        type: string
        doc: The opener's cgroup v2 path at checkout. Of a longer one the first 255 bytes.
      - name: ready-after-ns
        type: u64
        doc: The time before the billable part, which is always one unbroken stretch.
      - name: saved-ns
        type: u64
        doc: Wall clock at a save since which the VM has not run on. The billable part ends there.
      # These four come together, from the restore on, if a lease began with one.
      - { name: from-epoch, type: string, doc: The epoch of the lease that was saved. }
      - { name: from-lease, type: u64, doc: That lease. }
      - { name: from-slice, type: string, doc: Its slice. }
      - { name: from-ns, type: u64, doc: Wall clock at that save. No earlier time is billable. }
  -
    name: lease
    subset-of: event
    attributes:
      - name: epoch
      - name: lease
      - name: verdict
      - name: revoked
      - name: slice
      - name: gpu
      - name: profile
      - name: tenant
      - name: pid
      - name: uid
      - name: comm
      - name: start-ns
      - name: duration-ns
      - name: ready-ns
      - name: model
      - name: cgroup
      - name: ready-after-ns
      - name: saved-ns
      - name: from-epoch
      - name: from-lease
      - name: from-slice
      - name: from-ns
  -
    name: total
    doc: The sum of the checkins of one profile on one GPU in this epoch.
    attributes:
      - { name: pad, type: pad }
      - { name: gpu, type: string }
      - { name: profile, type: string }
      - { name: leases, type: u64 }
      - { name: duration-ns, type: u64 }
      - { name: ready-ns, type: u64 }
      - { name: model, type: string }
  -
    name: snapshot
    attributes:
      - { name: pad, type: pad }
      - { name: epoch, type: string }
      - { name: seq, type: u64, doc: The last event that the snapshot includes; 0 if none. }
      - { name: time-ns, type: u64 }
      - { name: total, type: nest, nested-attributes: total }
      - { name: lease, type: nest, nested-attributes: lease }

operations:
  list:
    -
      name: gpu-new
      doc: |
        Register a GPU as an mdev parent. Repeating the registration does
        nothing; a different catalogue gives EEXIST.
      attribute-set: gpu
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ pci, state, health, reason, moving, blocked, uuid, model, slots,
                        engines, channels, channel-size, profile, compute-major, compute-minor,
                        cuda-version, driver-version, pinned-mib, plain-ids, model-in-names,
                        movable ]
    -
      name: gpu-del
      doc: Unregister a GPU. EBUSY while it has slices.
      attribute-set: gpu
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ pci ]
    -
      name: gpu-set
      doc: |
        Change a GPU's settings. Only a draining GPU can become drained. When a
        GPU becomes active and ok, its failed slices without a lease try again.
      attribute-set: gpu
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ pci, state, health, reason, moving, blocked, compute-major, compute-minor,
                        cuda-version, driver-version, pinned-mib, remove-idle, movable ]
    -
      name: gpu-get
      doc: List the GPUs.
      attribute-set: gpu
      flags: [ admin-perm ]
      dump:
        reply:
          attributes: [ pci, state, health, reason, moving, blocked, uuid, model, slots,
                        engines, channels, channel-size, profile, numa-node, compute-major,
                        compute-minor, cuda-version, driver-version, pinned-mib, plain-ids,
                        model-in-names, remove-idle, movable ]
    -
      name: gpu-error
      doc: |
        Put an error event into the journal, for the slice named or else for
        each slice of the GPU.
      attribute-set: event
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ pci, slice, reason, xid ]
    -
      name: gpu-change-ntf
      doc: A hint that a GPU or its slices changed.
      attribute-set: gpu
      event:
        attributes: [ pci ]
      mcgrp: gpus
    -
      name: slice-get
      doc: List the slices.
      attribute-set: slice
      flags: [ admin-perm ]
      dump:
        reply:
          attributes: [ slice, generation, state, reason, instance, gpu, pci, profile,
                        profile-id, start, size, tenant, lease, since-ns, pinned-mib,
                        fixed-start, movable ]
    -
      name: slice-set
      doc: |
        Report a slice ready (with instance), failed (with reason) or pending.
        ESTALE if the generation is not current; EBUSY if a pinned slice would
        become pending. If a slice is pending already, that report only replaces
        its reason.
      attribute-set: slice
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ slice, generation, state, reason, instance ]
    -
      name: lease-get
      doc: List the open leases.
      attribute-set: event
      flags: [ admin-perm ]
      dump:
        reply:
          attributes: [ epoch, lease, verdict, revoked, slice, gpu, profile, tenant, pid, uid,
                        comm, start-ns, duration-ns, ready-ns, model, cgroup, ready-after-ns,
                        saved-ns, from-epoch, from-lease, from-slice, from-ns ]
    -
      name: lease-set
      doc: |
        Record an open lease's verdict, or revoke it. ESTALE if the epoch is
        given and is not the current one.
      attribute-set: event
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ epoch, lease, verdict, revoked ]
    -
      name: channel-get
      doc: List the channels that are not free, or that have or want a worker.
      attribute-set: channel
      flags: [ admin-perm ]
      dump:
        reply:
          attributes: [ lease, index, generation, state, pid, wants-worker ]
    -
      name: channel-release
      doc: Report that a channel's worker has exited, and what it did.
      attribute-set: channel
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ lease, index, generation, launches, copied-bytes, peak-memory-bytes ]
    -
      name: channel-change-ntf
      doc: A hint that a lease's channels changed.
      attribute-set: channel
      event:
        attributes: [ lease ]
      mcgrp: channels
    -
      name: event-get
      doc: |
        Replay the journal from seq, or from its oldest record if that is
        later. A jump in seq counts the records that were overwritten.
      attribute-set: event
      flags: [ admin-perm ]
      dump:
        request:
          attributes: [ seq ]
        reply:
          attributes: &event-attrs
            [ epoch, seq, lease, verdict, revoked, slice, reason, xid, type, time-ns, gpu,
              profile, start, size, tenant, pid, uid, comm, start-ns, duration-ns, ready-ns,
              launches, copied-bytes, peak-memory-bytes, model, cgroup, ready-after-ns,
              saved-ns, from-epoch, from-lease, from-slice, from-ns ]
    -
      name: event-ntf
      doc: A record as it enters the journal.
      attribute-set: event
      event:
        attributes: *event-attrs
      mcgrp: events
    -
      name: snapshot-get
      doc: |
        The totals and the open leases at one instant. The first message has
        epoch, seq and time-ns; each later one has a total or a lease.
      attribute-set: snapshot
      flags: [ admin-perm ]
      dump:
        reply:
          attributes: [ epoch, seq, time-ns, total, lease ]
    -
      name: slice-prepare
      doc: |
        Give the label, pinned memory, fixed start and movability of a slice that the
        calling thread is about to create through sysfs, so that the slice never
        exists without them. They are kept until that create succeeds, the thread
        prepares again, or it exits. The create gives EINVAL if its profile cannot
        start there, and ENOSPC if those slots cannot be freed.
      attribute-set: slice
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ slice, tenant, pinned-mib, fixed-start, movable ]

mcast-groups:
  list:
    - name: events
    - name: gpus
    - name: channels
