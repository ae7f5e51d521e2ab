/* SPDX-License-Identifier: MIT */
#pragma once

#include "parser.h"

/* Returns false unless @opcode is one for textures or surfaces. */
bool parse_image(struct parser *p, struct lexeme opcode);
