/* Quantities as people read and type them. */
#pragma once

#include "core/analysis/words.h"

#include <stdbool.h>

#define TIME_EXAMPLES "such as 1.5 (seconds), 200ms or 30us"
bool time_parse(const char *text, uint64_t *ns);
