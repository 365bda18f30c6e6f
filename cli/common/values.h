/* The values that annotations carry, as JSON or as text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The fewest digits that read back as the same number. JSON has no infinity or NaN, and gets null. */
void real_append(GString *out, double value, bool json);
void color_append(GString *out, uint64_t color, bool json);
void points_append(GString *out, const char *points, bool json);
/* With its key, since text says nothing where there are none. */
void args_append(GString *out, const char *args, bool json);
