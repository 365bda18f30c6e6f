/* Prints a trace's headers. */
#pragma once

#include <tracerun/read.h>

void info_print(struct tracerun_trace *trace);
void info_print_json(struct tracerun_trace *trace);
