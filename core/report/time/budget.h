/* How all threads' time divides, which the findings' shares are measured against. */
#pragma once

#include "core/model/thread_time.h"
#include "core/report/report.h"

struct budget {
	uint64_t ns[STATES];
	uint64_t waiting_ns;  /* the part of the blocked time that was not idleness, a sleep or a join */
	uint64_t spinning_ns; /* waiting in MPI or OpenMP, which may count as running */
	uint64_t ran_in_waits_ns;
	struct {
		uint64_t running_ns, runnable_ns;
	} processes[];
};

/* Subscribes the report's one budget, unless another analysis has. */
void report_needs_budget(struct report *report, struct tracerun_replay *replay);
/* In every shard, once the wait graph is solved. */
void budget_gather(struct report *report);

/* The part of a slice that is reported on, by state; false if there is none. Its `waking_ns` is still to be moved. */
bool slice_divide(const struct report *report, const struct time_slice *slice, uint64_t parts[STATES]);

/* `ns` as a part of the time in which threads had something to do, or of the run if that is longer. At most 1. */
double busy_share(const struct report *report, uint64_t ns);
/* "1.9 s (63% of the threads' busy time)" */
struct phrase {
	char text[96];
};
struct phrase busy_time(const struct report *report, uint64_t ns);
/* The same, of the run. */
struct phrase run_time(const struct report *report, uint64_t ns);

/* How the run went, in one sentence; null without a budget. */
char *budget_sentence(const struct report *report);
