/* Who holds the memory. The model has a thread of its own, so that it and the reading of the trace overlap. */
#include "core/report/heap/heap.h"

#include "core/base/numbers.h"
#include "core/replay/advance.h"
#include "core/replay/sharding.h"

/* Enough batches to ride out the time that the other thread takes to wake. */
enum { BATCH_ENTRIES = 32768, BATCHES = 8, PREFETCH_ENTRIES = 32 };

struct batch {
	size_t count; /* a batch that is not full is the last */
	struct heap_entry entries[BATCH_ENTRIES + PREFETCH_ENTRIES];
};

struct feed {
	struct heap_entry *next, *end;
	struct batch *filling;
	GAsyncQueue *full, *empty;
	GThread *keeper;   /* none if shards use the cores, or if the report is to be finished in a fork */
	GArray *unordered; /* if the ranks are read in turns: the entries that the model has yet to see */
	struct heap_model *model;
};

const struct tracerun_topic pool_events;

static void *model_keep(void *data)
{
	const struct feed *feed = data;

	for (size_t count = BATCH_ENTRIES; count == BATCH_ENTRIES;) {
		struct batch *batch = g_async_queue_pop(feed->full);

		heap_model_enter(feed->model, batch->entries, count = batch->count);
		/* To the front, so that no more batches are touched than the delay needs. */
		g_async_queue_push_front(feed->empty, batch);
	}
	return NULL;
}

static void batch_take(struct feed *feed)
{
	feed->filling = g_async_queue_pop(feed->empty);
	feed->next = feed->filling->entries;
	feed->end = feed->next + BATCH_ENTRIES;
}

static void unordered_append(struct feed *feed)
{
	for (struct heap_entry *entry = feed->filling->entries; entry < feed->next; entry++) {
		const struct heap_entry *last =
			feed->unordered->len
				? &g_array_index(feed->unordered, struct heap_entry, feed->unordered->len - 1)
				: NULL;

		/* A rank's own order must hold. */
		entry->is_late = true;
		if (entry->kind == ENTRY_FREE)
			entry->is_late = last && last->time_ns == entry->time_ns &&
					 heap_entry_turn(feed->model, last) == heap_entry_turn(feed->model, entry);
		g_array_append_vals(feed->unordered, entry, 1);
	}
}

static void batch_hand_over(struct feed *feed)
{
	feed->filling->count = feed->next - feed->filling->entries;
	if (feed->unordered)
		unordered_append(feed);
	else if (!feed->keeper)
		heap_model_enter(feed->model, feed->filling->entries, feed->filling->count);
	g_async_queue_push(feed->keeper ? feed->full : feed->empty, feed->filling);
}

static int entry_order(const void *left, const void *right, void *model)
{
	const struct heap_entry *a = left, *b = right;

	return ORDER(a->time_ns, b->time_ns) ?: ORDER(heap_entry_turn(model, a), heap_entry_turn(model, b));
}

static void unordered_enter(struct feed *feed, uint64_t before_ns)
{
	guint count = 0;

	batch_hand_over(feed);
	batch_take(feed);
	g_array_sort_with_data(feed->unordered, entry_order, feed->model);
	while (count < feed->unordered->len &&
	       g_array_index(feed->unordered, struct heap_entry, count).time_ns < before_ns)
		count++;
	if (!count)
		return;
	heap_model_enter(feed->model, (struct heap_entry *)feed->unordered->data, count);
	g_array_remove_range(feed->unordered, 0, count);
}

static void on_progress(struct tracerun_replay *replay, void *feed)
{
	unordered_enter(feed, tracerun_replay_time(replay));
}

static inline void entry_add(struct feed *feed, const struct tracerun_event *event, unsigned kind, uint64_t address,
			     uint64_t size, uint32_t stack)
{
	/* The other core had these lines last. */
	__builtin_prefetch(feed->next + PREFETCH_ENTRIES, 1);
	*feed->next++ = (struct heap_entry){event->time_ns, address, size, stack, event->thread->id, kind};
	if (G_UNLIKELY(feed->next == feed->end)) {
		batch_hand_over(feed);
		batch_take(feed);
	}
}

/* A custom allocator's blocks lie within the heap's own. */
static void on_alloc(struct tracerun_replay *replay, const struct tracerun_event *event, void *feed)
{
	const struct tracerun_ev_alloc *alloc = &event->as.alloc;

	if (G_UNLIKELY(alloc->pool))
		tracerun_raise(replay, &pool_events, event);
	else
		entry_add(feed, event, alloc->in_mpi ? ENTRY_ALLOC_IN_MPI : ENTRY_ALLOC, alloc->address, alloc->size,
			  alloc->stack);
}

static void on_free(struct tracerun_replay *replay, const struct tracerun_event *event, void *feed)
{
	if (G_UNLIKELY(event->as.free.pool))
		tracerun_raise(replay, &pool_events, event);
	else
		entry_add(feed, event, ENTRY_FREE, event->as.free.address, 0, 0);
}

static void on_lost(struct tracerun_replay *replay, const struct tracerun_event *event, void *feed)
{
	(void)replay;
	entry_add(feed, event, ENTRY_LOST, 0, event->as.lost.count, 0);
}

static void on_unreachable(struct tracerun_replay *replay, const struct tracerun_event *event, void *feed)
{
	(void)replay;
	entry_add(feed, event, ENTRY_UNREACHABLE, event->as.unreachable.address, 0, 0);
}

static void on_resume(struct tracerun_replay *replay, const void *payload, void *feed)
{
	(void)replay, (void)payload;
	heap_model_meet_threads(((struct feed *)feed)->model);
}

static void feed_stop(struct feed *feed)
{
	if (!feed->filling)
		return;
	batch_hand_over(feed);
	feed->filling = NULL;
	if (feed->keeper)
		g_thread_join(feed->keeper);
	g_clear_pointer(&feed->empty, g_async_queue_unref);
}

/* The batches go before the wait graph is solved, which is when a report needs most memory. */
static void on_finish(struct tracerun_replay *replay, void *feed)
{
	(void)replay;
	feed_stop(feed);
}

static void *begin(struct report *report, struct tracerun_replay *replay)
{
	struct feed *feed = g_new(struct feed, 1);

	*feed = (struct feed){
		.full = g_async_queue_new(), .empty = g_async_queue_new_full(g_free), .model = heap_model_new(report)};
	if (report->shard->count > 1)
		heap_model_divide(feed->model);
	if (replay_centre(replay) != replay) {
		feed->unordered = g_array_new(false, false, sizeof(struct heap_entry));
		tracerun_on_progress(replay, on_progress, feed);
	}
	if (!feed->unordered && !report->settings->follows) {
		feed->keeper = g_thread_new("model", model_keep, feed);
		tracerun_on_finish(replay, on_finish, feed);
	}
	for (unsigned i = 0; i < (feed->keeper ? BATCHES : 1); i++)
		g_async_queue_push(feed->empty, g_new(struct batch, 1));
	batch_take(feed);
	tracerun_on_raised(replay, &replay_resumes, on_resume, feed);
	tracerun_on(replay, TRACERUN_EVENT_alloc, on_alloc, feed);
	tracerun_on(replay, TRACERUN_EVENT_free, on_free, feed);
	tracerun_on(replay, TRACERUN_EVENT_unreachable, on_unreachable, feed);
	tracerun_on(replay, TRACERUN_EVENT_lost, on_lost, feed);
	return feed;
}

static void gather(struct report *report, void *state)
{
	struct feed *feed = state;

	if (feed->unordered)
		unordered_enter(feed, UINT64_MAX);
	feed_stop(feed);
	feed->model = heap_model_gather(feed->model, report->shard);
}

static void finish(struct report *report, void *state)
{
	const struct feed *feed = state;
	struct row *heap = table_row(report_table(report, heap_layout.key), 0);

	heap_tables_fill(report, feed->model, heap);
	heap_rankings_fill(report, feed->model, heap);
	heap_findings_add(report, feed->model, heap);
}

static void release(void *state)
{
	struct feed *feed = state;

	/* What is left need not be entered, and after a failed refresh it cannot be. */
	feed->next = feed->filling ? feed->filling->entries : NULL;
	feed_stop(feed);
	g_clear_pointer(&feed->unordered, g_array_unref);
	heap_model_free(feed->model);
	g_async_queue_unref(feed->full);
	g_free(feed);
}

ANALYSIS(heap, .section = SECTION_HEAP, .order = -2, .layouts = LAYOUTS(&heap_layout), .can_follow = true,
	 .begin = begin, .gather = gather, .finish = finish, .release = release);
