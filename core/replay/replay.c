/* Subscriptions, and the loop that serves them. */
#include "core/base/numbers.h"
#include "core/replay/advance.h"
#include "core/replay/replay_private.h"
#include "core/shard/relay.h"
#include "format/error.h"
#include "format/read/cursor.h"

#include <glib.h>
#include <string.h>
#include <tracerun/replay.h>

struct audience {
	const struct tracerun_topic *topic;
	struct subscribers listeners;
};

struct attachment {
	const struct tracerun_pass *pass;
	void *state;
};

struct timer {
	uint64_t time_ns, serial;
	struct subscriber subscriber;
};

/* One without a thread is a piece of the next event's text. */
struct relayed_event {
	struct relayed at;
	uint32_t thread, type;
	char fields[64];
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
	(*out)->timers = g_sequence_new(g_free);
	return 0;
}

void tracerun_replay_close(struct tracerun_replay *replay)
{
	if (!replay)
		return;
	tracerun_replay_close(replay->centre);
	relay_free(replay->relay);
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
	g_free(replay->starters.items);
	g_free(replay->finishers.items);
	g_free(replay->watchers.items);
	g_array_unref(replay->audiences);
	g_array_unref(replay->attachments);
	g_sequence_free(replay->timers);
	if (replay->shard && !replay->is_divided)
		shard_free(replay->shard);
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

const struct tracerun_event *tracerun_replay_event(const struct tracerun_replay *replay)
{
	return replay->event;
}

bool tracerun_replay_is_backward(const struct tracerun_replay *replay)
{
	return replay->backward;
}

const struct tracerun_process *tracerun_replay_process(const struct tracerun_replay *replay, uint32_t position)
{
	if (replay->only_process)
		return position ? NULL : replay->only_process;
	return tracerun_process(replay->trace, position);
}

void replay_divide(struct tracerun_replay *replay, struct shard *shard)
{
	replay->shard = shard;
	replay->is_divided = true;
}

struct tracerun_replay *replay_centre(struct tracerun_replay *replay)
{
	if (replay->is_divided && !replay->centre) {
		tracerun_replay_open(&replay->centre, replay->trace, NULL);
		replay->relay = relay_new(sizeof(struct relayed_event));
	}
	return replay->centre ?: replay;
}

void replay_relay(struct tracerun_replay *replay, const struct tracerun_event *event, void *unused)
{
	struct relayed at = {event->time_ns, job_group(&replay->shard->job, event->thread->process)};
	const char *text = event->type == TRACERUN_EVENT_histogram ? event->as.histogram.points : "";
	struct relayed_event record;

	(void)unused;
	for (size_t size; (size = strnlen(text, sizeof(record.fields))); text += size) {
		record = (struct relayed_event){.at = at};
		memcpy(record.fields, text, size);
		relay_add(replay->relay, &record.at);
	}
	record = (struct relayed_event){at, event->thread->id, .type = event->type};
	memcpy(record.fields, &event->as, MIN(sizeof(record.fields), sizeof(event->as)));
	relay_add(replay->relay, &record.at);
}

void replay_on_relayed(struct tracerun_replay *replay, enum tracerun_event_type type, tracerun_callback *callback,
		       void *data)
{
	if (replay->is_divided && !replay_centre(replay)->by_type[type].count)
		tracerun_on(replay, type, replay_relay, NULL);
	tracerun_on(replay_centre(replay), type, callback, data);
}

struct shard *replay_shard(struct tracerun_replay *replay)
{
	if (!replay->shard)
		replay->shard = shard_new(replay->trace, NULL);
	return replay->shard;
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

void replay_skip(struct tracerun_replay *replay, enum tracerun_event_type type)
{
	replay->is_skipped[type] = true;
}

void tracerun_on_start(struct tracerun_replay *replay, tracerun_hook *hook, void *data)
{
	subscribe(&replay->starters, (struct subscriber){.hook = hook, .data = data});
}

void tracerun_on_finish(struct tracerun_replay *replay, tracerun_hook *hook, void *data)
{
	subscribe(&replay->finishers, (struct subscriber){.hook = hook, .data = data});
}

void tracerun_on_progress(struct tracerun_replay *replay, tracerun_hook *hook, void *data)
{
	subscribe(&replay->watchers, (struct subscriber){.hook = hook, .data = data});
}

static int timer_order(const void *left, const void *right, void *data)
{
	const struct timer *a = left, *b = right;

	(void)data;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return ORDER(a->serial, b->serial);
}

void tracerun_at(struct tracerun_replay *replay, uint64_t time_ns, tracerun_hook *hook, void *data)
{
	struct timer timer = {time_ns, replay->timers_made++, {.hook = hook, .data = data}};

	g_sequence_insert_sorted(replay->timers, g_memdup(&timer, sizeof(timer)), timer_order, NULL);
	replay->due_ns = replay->time_ns;
}

void timers_fire(struct tracerun_replay *replay, uint64_t now_ns)
{
	while (!g_sequence_is_empty(replay->timers)) {
		GSequenceIter *next = replay->backward ? g_sequence_iter_prev(g_sequence_get_end_iter(replay->timers))
						       : g_sequence_get_begin_iter(replay->timers);
		struct timer timer = *(struct timer *)g_sequence_get(next);

		replay->due_ns = timer.time_ns;
		if (!has_reached(replay, now_ns, timer.time_ns))
			return;
		g_sequence_remove(next);
		if (has_reached(replay, timer.time_ns, replay->time_ns))
			replay->time_ns = timer.time_ns;
		timer.subscriber.hook(replay, timer.subscriber.data);
	}
	replay->due_ns = replay->backward ? 0 : UINT64_MAX;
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
	memset(replay->raised, 0, sizeof(replay->raised));
}

bool tracerun_has_listeners(const struct tracerun_replay *replay, const struct tracerun_topic *topic)
{
	return listeners_of(replay, topic);
}

void tracerun_raise(struct tracerun_replay *replay, const struct tracerun_topic *topic, const void *payload)
{
	__auto_type raised = &replay->raised[(uintptr_t)topic / sizeof(*topic) % RAISED_SLOTS];

	if (G_UNLIKELY(raised->topic != topic)) {
		raised->topic = topic;
		raised->listeners = listeners_of(replay, topic);
	}

	const struct subscribers *list = raised->listeners;

	for (size_t i = 0; list && i < list->count; i++)
		list->items[i].listener(replay, payload, list->items[i].data);
}

static int events_serve(struct tracerun_replay *replay, struct tracerun_cursor *cursor, struct tracerun_error *error)
{
	const struct tracerun_event *event;
	int result = 0;

	for (uint64_t served = 0; !replay->stopped && (result = tracerun_next(cursor, &event, error)) > 0;) {
		const struct tracerun_event *last = cursor_take_run(cursor);

		for (served += last - event + 1; event <= last && !replay->stopped; event++)
			event_serve(replay, event);
		if (served >= PROGRESS_EVENTS) {
			served = 0;
			hooks_call(replay, &replay->watchers);
		}
	}
	return MIN(result, 0);
}

static void relayed_serve(void *data, const void *relayed)
{
	const struct relayed_event *record = relayed;
	struct tracerun_replay *centre = data;
	struct tracerun_event event = {record->at.time_ns, tracerun_thread(centre->trace, record->thread),
				       .type = record->type};

	if (!event.thread) {
		g_string_append_len(centre->text, record->fields, strnlen(record->fields, sizeof(record->fields)));
		return;
	}
	memcpy(&event.as, record->fields, MIN(sizeof(record->fields), sizeof(event.as)));
	if (event.type == TRACERUN_EVENT_histogram)
		event.as.histogram.points = centre->text->str;
	event_serve(centre, &event);
	g_string_truncate(centre->text, 0);
}

static void run_finish(struct tracerun_replay *replay, uint64_t end_ns)
{
	timers_fire(replay, end_ns);
	replay->time_ns = end_ns;
	hooks_call(replay, &replay->finishers);
}

static void centre_run(struct tracerun_replay *replay)
{
	g_autoptr(GString) text = g_string_new(NULL);

	replay->centre->text = text;
	hooks_call(replay->centre, &replay->centre->starters);
	relay_deliver(replay->relay, replay->shard, relayed_serve, replay->centre);
	run_finish(replay->centre, replay->time_ns);
}

static bool is_shards(const struct tracerun_thread *thread, void *shard)
{
	return shard_owns(shard, thread->process);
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

static int replay_run(struct tracerun_replay *replay, struct tracerun_options *options, bool finishes,
		      struct tracerun_error *error)
{
	enum tracerun_event_type types[TRACERUN_EVENT_LIMIT + 1] = {0};
	struct tracerun_cursor *cursor;

	if (replay->has_run)
		return fail(error, -EALREADY, "a replay runs only once; open another on the same trace");
	options->from_ns = MAX(options->from_ns, replay->resume_ns);
	replay->only_process = options->thread ? options->thread->process : options->process;
	replay->backward = options->reverse;
	replay->time_ns = replay->backward ? MIN(options->to_ns - 1, tracerun_header(replay->trace)->duration_ns)
					   : options->from_ns;
	hooks_call(replay, &replay->starters);
	replay->starters.count = 0;
	replay->due_ns = replay->backward ? UINT64_MAX : 0;
	for (unsigned type = 0, count = 0; type < TRACERUN_EVENT_LIMIT; type++)
		if (replay->by_type[type].count && !replay->is_skipped[type])
			types[count++] = type;
	options->types = types;
	if (replay->is_divided) {
		options->keep_thread = is_shards;
		options->data = replay->shard;
	}

	int result = tracerun_cursor_open(&cursor, replay->trace, options, error);

	options->types = NULL;
	replay->has_run = result == 0 && finishes;
	if (result == 0)
		result = (replay->is_divided ? turns_serve : events_serve)(replay, cursor, error);
	tracerun_cursor_close(cursor);
	if (!finishes || (result < 0 && !replay->is_divided))
		return result;
	run_finish(replay, run_end(replay, options));
	if (replay->centre)
		centre_run(replay);
	return result;
}

int tracerun_replay_run(struct tracerun_replay *replay, const struct tracerun_options *given,
			struct tracerun_error *error)
{
	struct tracerun_options *options = options_widen(given ?: TRACERUN_OPTIONS());
	int result = replay_run(replay, options, true, error);

	g_free(options);
	return result;
}

const struct tracerun_topic replay_resumes;

int replay_advance(struct tracerun_replay *replay, uint64_t to_ns, struct tracerun_error *error)
{
	struct tracerun_options options = *TRACERUN_OPTIONS(.to_ns = to_ns);
	int result = 0;

	tracerun_raise(replay, &replay_resumes, NULL);
	if (to_ns > replay->resume_ns)
		result = replay_run(replay, &options, false, error);
	replay->resume_ns = MAX(replay->resume_ns, to_ns);
	return result;
}
