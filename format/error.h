/* An error is a negative errno value and one sentence: which file, what is wrong, what to do. */
#pragma once

#include <errno.h>
#include <tracerun/read.h>

/* Returns `code`. `error` may be null. */
__attribute__((format(printf, 3, 4))) int fail(struct tracerun_error *error, int code, const char *format, ...);
