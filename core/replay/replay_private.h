/* Between the replay's own files. */
#pragma once

#include "core/replay/sharding.h"

enum { PROGRESS_EVENTS = 1 << 14, RAISED_SLOTS = 64 };

struct subscriber {
	union {
		tracerun_callback *callback;
		tracerun_hook *hook;
		tracerun_listener *listener;
	};
	void *data;
};

struct subscribers {
	struct subscriber *items;
	size_t count;
};

struct tracerun_replay {
	struct tracerun_trace *trace;
	const struct tracerun_process *only_process;
	const struct tracerun_event *event;
	uint64_t time_ns;
	uint64_t resume_ns; /* the events before it have been served */
	bool backward, stopped, has_run, is_divided;
	struct shard *shard;
	struct tracerun_replay *centre;
	struct relay *relay; /* to that */
	GString *text;	     /* at the centre: of the event that comes next */
	GArray *audiences, *attachments;
	struct {
		const struct tracerun_topic *topic;
		const struct subscribers *listeners;
	} raised[RAISED_SLOTS]; /* a cache of listeners_of */
	GSequence *timers;
	uint64_t timers_made;
	uint64_t due_ns; /* no timer is due before it, in the run's direction */
	struct subscribers starters, finishers, watchers, by_type[TRACERUN_EVENT_LIMIT];
	bool is_skipped[TRACERUN_EVENT_LIMIT];
};

void timers_fire(struct tracerun_replay *replay, uint64_t now_ns);
/* The loop of a divided replay. */
int turns_serve(struct tracerun_replay *replay, struct tracerun_cursor *cursor, struct tracerun_error *error);

static inline bool has_reached(const struct tracerun_replay *replay, uint64_t now_ns, uint64_t time_ns)
{
	return replay->backward ? now_ns <= time_ns : now_ns >= time_ns;
}

static inline void hooks_call(struct tracerun_replay *replay, const struct subscribers *list)
{
	for (size_t i = 0; i < list->count; i++)
		list->items[i].hook(replay, list->items[i].data);
}

static inline void event_serve(struct tracerun_replay *replay, const struct tracerun_event *event)
{
	const struct subscribers *list = &replay->by_type[event->type];

	if (has_reached(replay, event->time_ns, replay->due_ns))
		timers_fire(replay, event->time_ns);
	replay->time_ns = event->time_ns;
	replay->event = event;
	for (size_t i = 0; i < list->count; i++)
		list->items[i].callback(replay, event, list->items[i].data);
	replay->event = NULL;
}
