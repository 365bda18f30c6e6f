/* The variables that configure a run, shared by the launcher and the preloaded library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define VARIABLE_OUTPUT "TRACERUN_OUTPUT"
#define VARIABLE_MASK "TRACERUN_MASK"
#define VARIABLE_MAX_SIZE "TRACERUN_MAX_SIZE"
#define VARIABLE_SPOOL_DIRECTORY "TRACERUN_SPOOL_DIR"
/* Not for users: the spool that a process tree records into. */
#define VARIABLE_SPOOL "TRACERUN_SPOOL"

#define PRELOAD_NAME "libtracerun-preload.so"
#define TRACE_SUFFIX ".trace"

#define SIZE_EXAMPLES "such as 500K, 16M or 1.5G"
enum { MAX_SIZE_MIN = 512 << 10 };

/* Units are powers of 1024, in any letter case, with or without "B" or "iB". */
bool size_parse(const char *text, uint64_t *bytes);
