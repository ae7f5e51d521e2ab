/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_CHANNEL_FILE_H
#define _MIG_CHANNEL_FILE_H

int mig_channel_files_init(void);
void mig_channel_files_exit(void);

#endif /* _MIG_CHANNEL_FILE_H */
