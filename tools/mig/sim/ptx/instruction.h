/* SPDX-License-Identifier: MIT */
#ifndef MIG_PTX_INSTRUCTION_H
#define MIG_PTX_INSTRUCTION_H

#include "parser.h"

void parse_instruction(struct parser *p, struct lexeme opcode);

#endif
