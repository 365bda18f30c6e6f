#pragma once

#include "format/error.h"

/* The library to preload, found from where this executable is. The caller frees it. Null on failure. */
char *preload_find(struct tracerun_error *error);
/* Ours with the two variables that tracing needs. The user's own LD_PRELOAD stays, behind our library. */
char **environment_for_program(const char *preload, const char *spool, uint32_t capture);
