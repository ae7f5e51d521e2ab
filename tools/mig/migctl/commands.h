/* SPDX-License-Identifier: MIT */
/* Each line names a "const struct command NAME_command", in the order of the help. */
COMMAND(usage)
COMMAND(reconcile)
COMMAND(metrics)
