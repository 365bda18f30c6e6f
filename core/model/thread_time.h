/*
 * Divides each thread's time into running, runnable, blocked and unknown. Between two of the kernel's readings the CPU
 * time is known, and so are the waits. What is left was spent runnable if the thread slept in no other place, and
 * blocked if it was never preempted. Where it did both, the collector's sightings decide; without those it is unknown.
 */
#pragma once

#include <tracerun/replay.h>

enum time_state { STATE_RUNNING, STATE_RUNNABLE, STATE_BLOCKED, STATE_UNKNOWN, STATES };
extern const char *const state_names[STATES];

/* A thread's slices follow each other from its beginning to its end. */
struct time_slice {
	const struct tracerun_thread *thread;
	uint64_t begin_ns, end_ns;
	uint64_t in_waits_ns;	  /* blocked in the waits that were recorded */
	uint64_t ran_in_waits_ns; /* the least that the kernel can have computed in them, which is running */
	uint64_t waking_ns;	  /* the part of earlier `in_waits_ns` that turns out to have been spent runnable */
	uint64_t ns[STATES];	  /* the rest */
	uint64_t system_ns;	  /* of the running */
	bool is_sampled, is_last; /* the former if it ends in a sample */
	uint32_t stack;
};
/* Payload: a struct time_slice. */
extern const struct tracerun_topic time_slices;

/* Whether a thread in such a wait is off the CPU. */
bool wait_blocks(const struct tracerun_wait *wait);
