/*
 * A lane reads one stream, in either direction. It keeps a window on the current block that fits its share of the
 * cursor's buffer, and loads the block again whenever the window runs out.
 */
#pragma once

#include "format/read/trace.h"

/* What the lanes of one cursor have in common. */
struct lane_context {
	struct tracerun_trace *trace;
	struct loader *loader;
	size_t share; /* bytes for each lane's window */
	bool reverse;
	uint64_t from_ns, to_ns; /* both included */
	bool wanted[SCHEMA_TYPES];
};

struct lane {
	struct tracerun_event event;
	const struct stream *stream;
	size_t block;  /* the current one's index; past either end when done */
	uint32_t left; /* its records still to be read */
	struct decoder decoder;
	uint8_t *window;
	bool is_partial;	    /* the window ends before the block does */
	size_t fields_at, times_at; /* where the window's columns begin in the block's */
	const uint8_t *window_times;
	struct checkpoint *checkpoints; /* in reverse: how to decode each record in the window */
	uint32_t checkpoint_count;
};

void lane_open(struct lane *lane, const struct lane_context *context, const struct stream *stream);
/* Puts the next wanted event in lane->event. False at the end. */
bool lane_advance(struct lane *lane, const struct lane_context *context);
void lane_close(struct lane *lane);
