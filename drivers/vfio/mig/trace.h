/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM mig_mdev

#if !defined(_MIG_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _MIG_TRACE_H

#include <linux/tracepoint.h>
#include <linux/uuid.h>
#include <uapi/linux/mig_mdev.h>
#include <uapi/linux/mig_pci.h>

/* A slice's states are the status register's first three, and this. */
#define MIG_TRACE_REMOVED	3

/* A lease is retired when it has ended and its last worker is gone. */
#define MIG_TRACE_OPEN		0
#define MIG_TRACE_REVOKED	1
#define MIG_TRACE_ENDED		2
#define MIG_TRACE_RETIRED	3

TRACE_EVENT(mig_slice_state,
	    TP_PROTO(const char *slice, u32 state, u32 slots, const char *text),
	    TP_ARGS(slice, state, slots, text),
	    TP_STRUCT__entry(__array(char, slice, UUID_STRING_LEN + 1)
			     __field(u32, state)
			     __field(u32, slots)
			     __array(char, text, MIG_MDEV_TEXT_SIZE)),
	    TP_fast_assign(strscpy_pad(__entry->slice, slice, sizeof(__entry->slice));
			   __entry->state = state;
			   __entry->slots = slots;
			   strscpy_pad(__entry->text, text, sizeof(__entry->text));),
	    TP_printk("slice=%s state=%s slots=%#x text=%s", __entry->slice,
		      __print_symbolic(__entry->state,
				       { MIG_STATUS_PENDING, "pending" },
				       { MIG_STATUS_READY, "ready" },
				       { MIG_STATUS_FAILED, "failed" },
				       { MIG_TRACE_REMOVED, "removed" }),
		      __entry->slots, __entry->text)
);

TRACE_EVENT(mig_lease_state,
	    TP_PROTO(u64 lease, const char *slice, u32 state),
	    TP_ARGS(lease, slice, state),
	    TP_STRUCT__entry(__field(u64, lease)
			     __array(char, slice, UUID_STRING_LEN + 1)
			     __field(u32, state)),
	    TP_fast_assign(__entry->lease = lease;
			   strscpy_pad(__entry->slice, slice, sizeof(__entry->slice));
			   __entry->state = state;),
	    TP_printk("lease=%llu slice=%s state=%s", __entry->lease, __entry->slice,
		      __print_symbolic(__entry->state,
				       { MIG_TRACE_OPEN, "open" },
				       { MIG_TRACE_REVOKED, "revoked" },
				       { MIG_TRACE_ENDED, "ended" },
				       { MIG_TRACE_RETIRED, "retired" }))
);

TRACE_EVENT(mig_channel_state,
	    TP_PROTO(u64 lease, u32 index, u32 state, pid_t worker),
	    TP_ARGS(lease, index, state, worker),
	    TP_STRUCT__entry(__field(u64, lease)
			     __field(u32, index)
			     __field(u32, state)
			     __field(pid_t, worker)),
	    TP_fast_assign(__entry->lease = lease;
			   __entry->index = index;
			   __entry->state = state;
			   __entry->worker = worker;),
	    TP_printk("lease=%llu index=%u state=%s worker=%d", __entry->lease, __entry->index,
		      __print_symbolic(__entry->state,
				       { MIG_CHANNEL_FREE, "free" },
				       { MIG_CHANNEL_OPEN, "open" },
				       { MIG_CHANNEL_DRAINING, "draining" }),
		      __entry->worker)
);

#endif /* _MIG_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
