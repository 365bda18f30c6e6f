/* Stacks and their frames, as every command shows them. */
#pragma once

#include "cli/common/text.h"

#include <tracerun/read.h>

/* "function (file:line)", with the module and offset in place of what is unknown. Paths are cut unless `in_full`. */
void frame_append(GString *out, const struct tracerun_site *site, const struct tracerun_frame *frame, bool in_full);
/* {function, file, line, module, offset} */
json_t *frame_json(const struct tracerun_site *site, const struct tracerun_frame *frame);
