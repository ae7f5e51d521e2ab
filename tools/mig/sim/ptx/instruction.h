/* SPDX-License-Identifier: MIT */
#pragma once

#include "parser.h"

void parse_instruction(struct parser *p, struct lexeme opcode);
