/* SPDX-License-Identifier: MIT */
#pragma once

#include "parser.h"

struct name *declare(struct parser *p, struct lexeme word, enum name_kind kind);
bool lookup(struct parser *p, struct lexeme word, struct name *found);
/* Forgets all but the first @nr_names, and gives their labels to jumps from @first_jump on. */
void end_scope(struct parser *p, uint32_t nr_names, uint32_t first_jump);
