/* Rewrites the files of a trace, as damage, a ring or another release would. */
#pragma once

#include "format/part.h"

#include <glib.h>

/* `name` is relative to `trace`. These abort the test if they fail. */
GByteArray *tamper_read(const char *trace, const char *name);
void tamper_write(const char *trace, const char *name, const GByteArray *bytes);
void tamper_remove(const char *trace, const char *name);
/* Writes a valid header with this schema. */
void tamper_header(const char *trace, const char *name, struct part_header header, const char *schema);
