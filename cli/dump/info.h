/* Prints a trace's headers. */
#pragma once

#include <tracerun/read.h>

void info_print(struct tracerun_trace *trace);
void info_print_json(struct tracerun_trace *trace);
/* On stderr, so that stdout stays one event a line. */
void gaps_say(const struct tracerun_trace *trace);
