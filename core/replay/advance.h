/* A replay of some of the events: those of a running trace so far, or not all types. */
#pragma once

#include <tracerun/replay.h>

/* No subscriber gets the events of that type. */
void replay_skip(struct tracerun_replay *replay, enum tracerun_event_type type);

/* Serves the events before that time that have not been served. tracerun_replay_run serves the rest, and finishes. */
int replay_advance(struct tracerun_replay *replay, uint64_t to_ns, struct tracerun_error *error);
/* Raised as it begins, without a payload: the trace may have gained threads. */
extern const struct tracerun_topic replay_resumes;
