/* Traces of random events of every type, together with what a reader must give for them. */
#pragma once

#include "tests/support/generate.h"

struct expected_event {
	uint64_t time_ns; /* no two are equal */
	enum tracerun_event_type type;
	int32_t pid, tid;
	char *text; /* as event_describe gives it */
};

/* Two parts of two processes each. Returns the events in time order, as struct expected_event. */
GArray *scramble_trace(struct generator *generator, GRand *random, unsigned threads, unsigned events);
/* Of any length from 0 to 64 bits. */
uint64_t scramble_number(GRand *random);
char *event_describe(const struct tracerun_trace *trace, const struct tracerun_event *event);
