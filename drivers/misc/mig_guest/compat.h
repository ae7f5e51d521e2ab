/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_GUEST_COMPAT_H
#define _MIG_GUEST_COMPAT_H

#include <linux/mm.h>

#ifndef HAVE_VM_FLAGS_SET
#define vm_flags_set(vma, flags)	((vma)->vm_flags |= (flags))
#endif

#endif /* _MIG_GUEST_COMPAT_H */
