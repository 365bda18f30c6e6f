/* Prints events, one a line, as text or as JSON. */
#pragma once

#include <tracerun/read.h>

struct dump_style {
	bool json, stacks;
};

/* Returns 0 or a negative errno value. */
int events_print(struct tracerun_trace *trace, const struct tracerun_options *options, struct dump_style style,
		 struct tracerun_error *error);
