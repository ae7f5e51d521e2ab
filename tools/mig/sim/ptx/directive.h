/* SPDX-License-Identifier: MIT */
#pragma once

#include "parser.h"

void parse_units(struct parser *p);
