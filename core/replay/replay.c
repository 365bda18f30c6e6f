/* Subscriptions, and the loop that serves them. */
#include "format/error.h"

#include <glib.h>
#include <string.h>
#include <tracerun/replay.h>

enum { PROGRESS_EVENTS = 1 << 14 };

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

struct audience {
	const struct tracerun_topic *topic;
	struct subscribers listeners;
};

struct attachment {
	const struct tracerun_pass *pass;
	void *state;
};

struct tracerun_replay {
	struct tracerun_trace *trace;
	uint64_t time_ns;
	bool backward, stopped, has_run;
	GArray *audiences, *attachments;
	struct subscribers finishers, watchers, by_type[TRACERUN_EVENT_LIMIT];
};

int tracerun_replay_open(struct tracerun_replay **out, struct tracerun_trace *trace, struct tracerun_error *error)
{
	int result = tracerun_init_processes(trace, error);

	*out = NULL;
	if (result < 0)
		return result;
	*out = g_new0(struct tracerun_replay, 1);
	(*out)->trace = trace;
	(*out)->audiences = g_array_new(false, false, sizeof(struct audience));
	(*out)->attachments = g_array_new(false, false, sizeof(struct attachment));
	return 0;
}

void tracerun_replay_close(struct tracerun_replay *replay)
{
	if (!replay)
		return;
	/* Last first, so that a pass goes before those it builds on. */
	for (guint i = replay->attachments->len; i--;) {
		const struct attachment *attachment = &g_array_index(replay->attachments, struct attachment, i);

		if (attachment->pass->release)
			attachment->pass->release(attachment->state);
	}
	for (guint i = 0; i < replay->audiences->len; i++)
		g_free(g_array_index(replay->audiences, struct audience, i).listeners.items);
	for (unsigned type = 0; type < TRACERUN_EVENT_LIMIT; type++)
		g_free(replay->by_type[type].items);
	g_free(replay->finishers.items);
	g_free(replay->watchers.items);
	g_array_unref(replay->audiences);
	g_array_unref(replay->attachments);
	g_free(replay);
}

struct tracerun_trace *tracerun_replay_trace(const struct tracerun_replay *replay)
{
	return replay->trace;
}

uint64_t tracerun_replay_time(const struct tracerun_replay *replay)
{
	return replay->time_ns;
}

bool tracerun_replay_is_backward(const struct tracerun_replay *replay)
{
	return replay->backward;
}

void tracerun_replay_stop(struct tracerun_replay *replay)
{
	replay->stopped = true;
}

static void subscribe(struct subscribers *list, struct subscriber subscriber)
{
	list->items = g_renew(struct subscriber, list->items, list->count + 1);
	list->items[list->count++] = subscriber;
}

void tracerun_on(struct tracerun_replay *replay, enum tracerun_event_type type, tracerun_callback *callback, void *data)
{
	if (tracerun_event_name(type))
		subscribe(&replay->by_type[type], (struct subscriber){.callback = callback, .data = data});
}

void tracerun_on_finish(struct tracerun_replay *replay, tracerun_hook *hook, void *data)
{
	subscribe(&replay->finishers, (struct subscriber){.hook = hook, .data = data});
}

void tracerun_on_progress(struct tracerun_replay *replay, tracerun_hook *hook, void *data)
{
	subscribe(&replay->watchers, (struct subscriber){.hook = hook, .data = data});
}

void *tracerun_require(struct tracerun_replay *replay, const struct tracerun_pass *pass)
{
	for (guint i = 0; i < replay->attachments->len; i++)
		if (g_array_index(replay->attachments, struct attachment, i).pass == pass)
			return g_array_index(replay->attachments, struct attachment, i).state;

	struct attachment attachment = {pass, pass->attach(replay)};

	g_array_append_val(replay->attachments, attachment);
	return attachment.state;
}

static struct subscribers *listeners_of(const struct tracerun_replay *replay, const struct tracerun_topic *topic)
{
	for (guint i = 0; i < replay->audiences->len; i++)
		if (g_array_index(replay->audiences, struct audience, i).topic == topic)
			return &g_array_index(replay->audiences, struct audience, i).listeners;
	return NULL;
}

void tracerun_on_raised(struct tracerun_replay *replay, const struct tracerun_topic *topic, tracerun_listener *listener,
			void *data)
{
	if (topic->source)
		tracerun_require(replay, topic->source);
	if (!listeners_of(replay, topic))
		g_array_append_vals(replay->audiences, &(struct audience){.topic = topic}, 1);
	subscribe(listeners_of(replay, topic), (struct subscriber){.listener = listener, .data = data});
}

bool tracerun_has_listeners(const struct tracerun_replay *replay, const struct tracerun_topic *topic)
{
	return listeners_of(replay, topic);
}

void tracerun_raise(struct tracerun_replay *replay, const struct tracerun_topic *topic, const void *payload)
{
	const struct subscribers *list = listeners_of(replay, topic);

	for (size_t i = 0; list && i < list->count; i++)
		list->items[i].listener(replay, payload, list->items[i].data);
}

static void hooks_call(struct tracerun_replay *replay, const struct subscribers *list)
{
	for (size_t i = 0; i < list->count; i++)
		list->items[i].hook(replay, list->items[i].data);
}

static int events_serve(struct tracerun_replay *replay, struct tracerun_cursor *cursor, struct tracerun_error *error)
{
	const struct tracerun_event *event;
	int result = 0;

	for (uint64_t served = 1; !replay->stopped && (result = tracerun_next(cursor, &event, error)) > 0; served++) {
		const struct subscribers *list = &replay->by_type[event->type];

		replay->time_ns = event->time_ns;
		for (size_t i = 0; i < list->count; i++)
			list->items[i].callback(replay, event, list->items[i].data);
		if (served % PROGRESS_EVENTS == 0)
			hooks_call(replay, &replay->watchers);
	}
	return MIN(result, 0);
}

static uint64_t run_end(const struct tracerun_replay *replay, const struct tracerun_options *options)
{
	if (replay->stopped)
		return replay->time_ns;
	if (replay->backward)
		return options->from_ns;
	return MAX(replay->time_ns, MIN(tracerun_header(replay->trace)->duration_ns, options->to_ns ?: UINT64_MAX));
}

/* A copy that has all of this build's fields, and any beyond them for the cursor to judge. */
static struct tracerun_options *options_widen(const struct tracerun_options *given)
{
	size_t size = MAX(given->size, sizeof(*given));
	struct tracerun_options *options = memcpy(g_malloc0(size), given, given->size);

	options->size = given->size < sizeof(given->size) ? 0 : size;
	return options;
}

int tracerun_replay_run(struct tracerun_replay *replay, const struct tracerun_options *given,
			struct tracerun_error *error)
{
	enum tracerun_event_type types[TRACERUN_EVENT_LIMIT + 1] = {0};
	g_autofree struct tracerun_options *options = options_widen(given ?: TRACERUN_OPTIONS());
	struct tracerun_cursor *cursor;

	if (replay->has_run)
		return fail(error, -EALREADY, "a replay runs only once; open another on the same trace");
	for (unsigned type = 0, count = 0; type < TRACERUN_EVENT_LIMIT; type++)
		if (replay->by_type[type].count)
			types[count++] = type;
	options->types = types;

	int result = tracerun_cursor_open(&cursor, replay->trace, options, error);

	if (result < 0)
		return result;
	replay->has_run = true;
	replay->backward = options->reverse;
	result = events_serve(replay, cursor, error);
	tracerun_cursor_close(cursor);
	if (result < 0)
		return result;
	replay->time_ns = run_end(replay, options);
	hooks_call(replay, &replay->finishers);
	return 0;
}
