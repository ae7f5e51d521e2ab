/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_EVENT_H
#define _MIG_EVENT_H

#include "journal.h"

int mig_events_init(void);
void mig_events_exit(void);

void mig_event_emit(struct mig_event *event, enum mig_mdev_event_type type);
u64 mig_event_newest(void);
bool mig_event_read(u64 seq, struct mig_event *event);

#endif /* _MIG_EVENT_H */
