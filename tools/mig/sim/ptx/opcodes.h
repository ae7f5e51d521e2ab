/* SPDX-License-Identifier: MIT */
#pragma once

#include "parser.h"

/* Fills in the operation, the types and the modifiers, and returns the form of the operands. */
const char *decode_opcode(struct parser *p, struct lexeme word, struct ptx_insn *insn);
