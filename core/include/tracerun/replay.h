/* Replays a trace through callbacks. See libtracerun-replay(3). */
#ifndef TRACERUN_REPLAY_H
#define TRACERUN_REPLAY_H

#include <tracerun/read.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A set of subscriptions, which share one read of the trace. Close it before the trace. */
struct tracerun_replay;

int tracerun_replay_open(struct tracerun_replay **out, struct tracerun_trace *trace, struct tracerun_error *error);
void tracerun_replay_close(struct tracerun_replay *replay);
struct tracerun_trace *tracerun_replay_trace(const struct tracerun_replay *replay);

/* Subscribe before the run. An event's callbacks are called in the order of their subscriptions. */
typedef void tracerun_callback(struct tracerun_replay *replay, const struct tracerun_event *event, void *data);
void tracerun_on(struct tracerun_replay *replay, enum tracerun_event_type type, tracerun_callback *callback,
		 void *data);

enum tracerun_event_group {
	TRACERUN_GROUP_ALL,
	TRACERUN_GROUP_ENTER, /* into a region or a span */
	TRACERUN_GROUP_LEAVE,
	TRACERUN_GROUP_SEND,	/* a message sets out */
	TRACERUN_GROUP_RECEIVE, /* a message has arrived */
	TRACERUN_GROUP_BEGIN,	/* of a process, a thread, a team, a collective or a one-sided transfer */
	TRACERUN_GROUP_END,
	TRACERUN_GROUP_NON_BLOCKING, /* all that happens to an MPI request */
};
void tracerun_on_group(struct tracerun_replay *replay, enum tracerun_event_group group, tracerun_callback *callback,
		       void *data);

typedef void tracerun_hook(struct tracerun_replay *replay, void *data);
/* Called as the run begins, when its options are known. These may still subscribe. */
void tracerun_on_start(struct tracerun_replay *replay, tracerun_hook *hook, void *data);
/* Called once the events have run out, in the order of subscription. */
void tracerun_on_finish(struct tracerun_replay *replay, tracerun_hook *hook, void *data);
/* Called every few thousand events. */
void tracerun_on_progress(struct tracerun_replay *replay, tracerun_hook *hook, void *data);
/*
 * Called once, as the run reaches that time: before the events at it, and not at all if the run ends earlier.
 * A callback may ask for this too.
 */
void tracerun_at(struct tracerun_replay *replay, uint64_t time_ns, tracerun_hook *hook, void *data);

/*
 * Reads the events that have subscribers. `options` may be null; it chooses the direction, the threads and the time
 * range as it does for a cursor, and its `types` are ignored.
 */
int tracerun_replay_run(struct tracerun_replay *replay, const struct tracerun_options *options,
			struct tracerun_error *error);
/* From a callback: ends the run after this event. The finish hooks are still called. */
void tracerun_replay_stop(struct tracerun_replay *replay);
/* The current event's time; in a finish hook, the time at which the run ended. */
uint64_t tracerun_replay_time(const struct tracerun_replay *replay);
/* Null outside an event's callbacks. */
const struct tracerun_event *tracerun_replay_event(const struct tracerun_replay *replay);
bool tracerun_replay_is_backward(const struct tracerun_replay *replay);
/* Once the run has begun: the processes that its options leave in, and null past the last. */
const struct tracerun_process *tracerun_replay_process(const struct tracerun_replay *replay, uint32_t position);

/* A pass is a set of callbacks with their state, which others can build on. Its address is its identity. */
struct tracerun_pass {
	void *(*attach)(struct tracerun_replay *replay); /* subscribes, and returns the state */
	void (*release)(void *state);			 /* when the replay is closed; may be null */
};
/* Attaches the pass unless it is attached, and returns its state. Callbacks subscribed later see that up to date. */
void *tracerun_require(struct tracerun_replay *replay, const struct tracerun_pass *pass);

/* A kind of event that callbacks raise. Its address is its identity. */
struct tracerun_topic {
	const struct tracerun_pass *source; /* attached for the first subscriber; may be null */
};
typedef void tracerun_listener(struct tracerun_replay *replay, const void *payload, void *data);
void tracerun_on_raised(struct tracerun_replay *replay, const struct tracerun_topic *topic, tracerun_listener *listener,
			void *data);
/* Calls the topic's listeners at once. */
void tracerun_raise(struct tracerun_replay *replay, const struct tracerun_topic *topic, const void *payload);
bool tracerun_has_listeners(const struct tracerun_replay *replay, const struct tracerun_topic *topic);

/* The definitions that <tracerun/read.h> does not have. These return null past the last, and last as the replay does.
 */
struct tracerun_host {
	const char *name;
	uint32_t process_count;
	const struct tracerun_process *const *processes;
};
const struct tracerun_host *tracerun_host(struct tracerun_replay *replay, uint32_t index);
/* The function, file and line of a stack's innermost frame; null for the empty stack. */
const struct tracerun_frame *tracerun_location(const struct tracerun_trace *trace, uint64_t stack);

/* One of the program's counters, which processes share by name and domain. */
struct tracerun_metric {
	uint32_t index;
	const char *name, *domain; /* the domain may be null */
	uint64_t samples;	   /* so far */
	double minimum, maximum;
};
/* Require this before the run, which defines each metric when it meets its first `counter` event. */
extern const struct tracerun_pass tracerun_metrics;
const struct tracerun_metric *tracerun_metric(struct tracerun_replay *replay, uint32_t index);
const struct tracerun_metric *tracerun_metric_of(struct tracerun_replay *replay, const struct tracerun_event *counter);

/* Where a process's recording was paused or overwritten. Forward replays only. A gap that begins also ends. */
struct tracerun_gap_edge {
	const struct tracerun_process *process;
	const struct tracerun_gap *gap;
};
/* Payload of both: a struct tracerun_gap_edge. */
extern const struct tracerun_topic tracerun_gap_begins, tracerun_gap_ends;

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#include <tracerun/calls.h>
#include <tracerun/message.h>
#include <tracerun/wait.h>

#endif
