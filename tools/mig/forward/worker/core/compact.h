/* SPDX-License-Identifier: MIT */
#pragma once

/* Drops what no living object rests on from the log. The second does so if it has doubled. */
void log_compact(void);
void log_compact_if_due(void);
