/* SPDX-License-Identifier: MIT */
#ifndef MIG_PTX_DIRECTIVE_H
#define MIG_PTX_DIRECTIVE_H

#include "parser.h"

void parse_units(struct parser *p);

#endif
