/* The options that choose events: --event, --pid, --tid, --rank, --from and --to. */
#pragma once

#include <argp.h>
#include <glib.h>
#include <tracerun/read.h>

struct filter {
	GArray *types;		     /* null for all */
	GArray *pids, *tids, *ranks; /* of inclusive ranges; null for all */
	uint64_t from_ns, to_ns;
};

/* Child parsers, whose input is a zeroed struct filter. */
extern const struct argp filter_parser, filter_parser_without_event;

/* The options point into the filter. */
struct tracerun_options filter_options(struct filter *filter);
/* False, with a message, if the filter leaves out the whole trace. */
bool filter_check(const struct filter *filter, const struct tracerun_trace *trace);
void filter_clear(struct filter *filter);
