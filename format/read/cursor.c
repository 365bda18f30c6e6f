/* Merges streams by time. A stream has a reader only while the cursor is within its life. */
#include "format/read/cursor.h"

#include "core/base/containers.h"
#include "core/base/min_heap.h"
#include "format/read/stream_reader.h"

enum {
	SHARED_BUFFERS_SIZE = 448 << 10, /* the loader and zstd's context */
	SHARE_MIN = 256,
	BATCH_MAX = 64,
	CACHED_EVENTS = 2048, /* all batches together should stay in the processor's cache */
};

struct tracerun_cursor {
	struct stream_reader *top; /* whose event was delivered last */
	uint64_t flip;		   /* a time XOR this rises in the cursor's direction */
	uint64_t clear_to;	   /* before this flipped time no other stream has an event */
	struct reader_context context;
	uint64_t from_ns, to_ns; /* as asked for; seeking narrows the context's */
	GPtrArray *streams;	 /* in the order they are reached */
	guint next_stream;
	uint64_t next_stream_key;
	struct min_heap heap; /* of readers */
	bool is_part;	      /* of another cursor, whose loader it uses */
};

/* With a coarse clock, what hands something over can share a tick with what takes it. It goes first. */
static const bool hands_over[SCHEMA_TYPES] = {
	[TRACERUN_EVENT_free] = true,
	[TRACERUN_EVENT_lock_release] = true,
	[TRACERUN_EVENT_cond_signal] = true,
	[TRACERUN_EVENT_cond_broadcast] = true,
	[TRACERUN_EVENT_sem_post] = true,
	[TRACERUN_EVENT_barrier_wait] = true,
	[TRACERUN_EVENT_thread_create] = true,
	[TRACERUN_EVENT_thread_end] = true,
	[TRACERUN_EVENT_process_fork] = true,
	[TRACERUN_EVENT_mpi_send] = true,
	[TRACERUN_EVENT_mpi_send_request] = true,
};

static uint64_t event_key(const struct tracerun_cursor *cursor, const struct tracerun_event *event)
{
	uint64_t key = event->time_ns << 1 | !hands_over[event->type];

	return cursor->context.reverse ? ~key : key;
}

/* No event of the stream has a lower key. */
static uint64_t stream_key(bool reverse, const struct stream *stream)
{
	return reverse ? ~(stream->end_ns << 1 | 1) : stream->begin_ns << 1;
}

/* Ties go by thread, so that the order depends on nothing but the trace. */
static struct min_heap_entry entry_of(const struct tracerun_cursor *cursor, struct stream_reader *reader)
{
	const struct stream *stream = reader->stream;
	uint64_t tie = (uint64_t)stream->thread->id << 32 | (stream - (struct stream *)stream->part->streams->data);

	return (struct min_heap_entry){event_key(cursor, reader->event), cursor->context.reverse ? ~tie : tie, reader};
}

static void next_stream_set(struct tracerun_cursor *cursor, guint index)
{
	cursor->next_stream = index;
	cursor->next_stream_key = index < cursor->streams->len
					  ? stream_key(cursor->context.reverse, cursor->streams->pdata[index])
					  : UINT64_MAX;
}

static void streams_admit(struct tracerun_cursor *cursor)
{
	while (cursor->next_stream < cursor->streams->len &&
	       (!cursor->heap.size || cursor->next_stream_key <= cursor->heap.entries->key)) {
		const struct stream *stream = cursor->streams->pdata[cursor->next_stream];

		next_stream_set(cursor, cursor->next_stream + 1);
		if (stream->end_ns < cursor->context.from_ns || stream->begin_ns > cursor->context.to_ns)
			continue;

		struct stream_reader *reader = reader_open(&cursor->context, stream);

		if (reader_refill(reader, &cursor->context))
			min_heap_push(&cursor->heap, entry_of(cursor, reader));
		else
			reader_close(reader);
	}
}

static void top_advance(struct tracerun_cursor *cursor)
{
	struct stream_reader *reader = cursor->top;

	if (reader->event++ < reader->last || reader_refill(reader, &cursor->context)) {
		min_heap_replace_top(&cursor->heap, (struct min_heap_entry){event_key(cursor, reader->event),
									    cursor->heap.entries->tie, reader});
	} else {
		min_heap_pop(&cursor->heap);
		reader_close(reader);
	}
}

static __attribute__((noinline)) int next_merge(struct tracerun_cursor *cursor, const struct tracerun_event **out,
						struct tracerun_error *error)
{
	const struct loader *loader = cursor->context.loader;

	if (likely(cursor->top))
		top_advance(cursor);
	if (unlikely(!cursor->heap.size || cursor->next_stream_key <= cursor->heap.entries->key))
		streams_admit(cursor);
	if (unlikely(!cursor->heap.size || loader->failure)) {
		cursor->top = NULL;
		*out = NULL;
		return loader_result(loader, cursor->context.trace, error);
	}

	uint64_t rival = cursor->next_stream_key;

	if (cursor->heap.size > 1)
		rival = MIN(rival, cursor->heap.entries[1].key);
	if (cursor->heap.size > 2)
		rival = MIN(rival, cursor->heap.entries[2].key);
	cursor->clear_to = rival >> 1;
	cursor->top = cursor->heap.entries->item;
	*out = cursor->top->event;
	return 1;
}

int tracerun_next(struct tracerun_cursor *cursor, const struct tracerun_event **out, struct tracerun_error *error)
{
	struct stream_reader *top = cursor->top;

	if (!top || top->event == top->last || (top->event[1].time_ns ^ cursor->flip) >= cursor->clear_to)
		return next_merge(cursor, out, error);
	*out = ++top->event;
	return 1;
}

const struct tracerun_event *cursor_take_run(struct tracerun_cursor *cursor)
{
	struct stream_reader *top = cursor->top;

	if ((top->last->time_ns ^ cursor->flip) < cursor->clear_to)
		return top->event = top->last;
	while (top->event < top->last && (top->event[1].time_ns ^ cursor->flip) < cursor->clear_to)
		top->event++;
	return top->event;
}

static void readers_drop(struct tracerun_cursor *cursor)
{
	while (cursor->heap.size)
		reader_close(cursor->heap.entries[--cursor->heap.size].item);
	cursor->top = NULL;
	cursor->context.loader->failure = 0;
}

void tracerun_seek(struct tracerun_cursor *cursor, uint64_t time_ns)
{
	readers_drop(cursor);
	cursor->context.from_ns = cursor->context.reverse ? cursor->from_ns : MAX(cursor->from_ns, time_ns);
	cursor->context.to_ns = cursor->context.reverse ? MIN(cursor->to_ns, time_ns) : cursor->to_ns;
	next_stream_set(cursor, 0);
}

static int options_copy(struct tracerun_options *out, const struct tracerun_options *given,
			struct tracerun_error *error)
{
	*out = (struct tracerun_options){0};
	if (!given)
		return 0;
	if (given->size < sizeof(given->size))
		return fail(error, -EINVAL, "the options have no size; make them with TRACERUN_OPTIONS");
	for (uint64_t i = sizeof(*out); i < given->size; i++)
		if (((const char *)given)[i])
			return fail(error, -E2BIG,
				    "an option is set that this library does not know; upgrade tracerun");
	memcpy(out, given, MIN(given->size, sizeof(*out)));
	return 0;
}

static bool thread_is_wanted(const struct tracerun_options *options, const struct tracerun_thread *thread)
{
	return thread && (!options->thread || options->thread == thread) &&
	       (!options->process || options->process == thread->process) &&
	       (!options->keep_thread || options->keep_thread(thread, options->data));
}

static int stream_order(const void *a, const void *b, void *reverse)
{
	return ORDER(stream_key(reverse, *(struct stream *const *)a), stream_key(reverse, *(struct stream *const *)b));
}

static GPtrArray *streams_choose(const struct tracerun_trace *trace, const struct tracerun_options *options)
{
	const struct tracerun_process *process = options->thread ? options->thread->process : options->process;
	GPtrArray *chosen = g_ptr_array_new();

	for (guint i = 0; i < (process ? 1 : trace->parts->len); i++) {
		const struct part *part = process ? ((const struct process *)process)->part : trace->parts->pdata[i];

		for (guint j = 0; j < part->streams->len; j++)
			if (thread_is_wanted(options, g_array_index(part->streams, struct stream, j).thread))
				g_ptr_array_add(chosen, &g_array_index(part->streams, struct stream, j));
	}
	return chosen;
}

/* The most streams that are alive at one time. Leaves them in the order of their beginnings. */
static size_t overlap_measure(GPtrArray *streams)
{
	g_autoptr(GPtrArray) last_end_first = ptr_array_extend(g_ptr_array_new(), streams);
	size_t most = 1, unended = streams->len;

	g_ptr_array_sort_with_data(streams, stream_order, NULL);
	g_ptr_array_sort_with_data(last_end_first, stream_order, streams);
	for (size_t begun = 1; begun <= streams->len; begun++) {
		while (((struct stream *)last_end_first->pdata[unended - 1])->end_ns <
		       ((struct stream *)streams->pdata[begun - 1])->begin_ns)
			unended--;
		most = MAX(most, begun - (streams->len - unended));
	}
	return most;
}

static void buffer_divide(struct reader_context *context, size_t readers)
{
	size_t each = (context->trace->buffer_size - SHARED_BUFFERS_SIZE) / readers;
	size_t batch_size = MIN(MAX(CACHED_EVENTS / readers, 8), each / 8 / sizeof(struct tracerun_event));

	context->batch_size = CLAMP(batch_size, 1, BATCH_MAX);

	size_t fixed =
		sizeof(struct stream_reader) + context->batch_size * sizeof(struct tracerun_event) + DECODE_SLACK;

	context->share = MAX(each, fixed + SHARE_MIN) - fixed;
}

int tracerun_cursor_open(struct tracerun_cursor **out, struct tracerun_trace *trace,
			 const struct tracerun_options *given, struct tracerun_error *error)
{
	struct tracerun_options options;
	int result = options_copy(&options, given, error) ?: tracerun_init_processes(trace, error);

	*out = NULL;
	if (result < 0)
		return result;

	struct tracerun_cursor *cursor = *out = g_new0(struct tracerun_cursor, 1);
	struct reader_context *context = &cursor->context;

	cursor->from_ns = options.from_ns;
	cursor->to_ns = options.to_ns - 1; /* 0 becomes the greatest */
	cursor->streams = streams_choose(trace, &options);
	cursor->heap.entries = g_new0(struct min_heap_entry, cursor->streams->len + 1);
	context->trace = trace;
	context->loader = loader_new();
	context->reverse = options.reverse;
	cursor->flip = options.reverse ? INT64_MAX : 0;
	buffer_divide(context, overlap_measure(cursor->streams));
	if (options.reverse)
		g_ptr_array_sort_with_data(cursor->streams, stream_order, cursor);
	for (unsigned type = 0; type < TRACERUN_EVENT_LIMIT; type++)
		context->wanted[type] = !options.types && record_types[type].name;
	for (const enum tracerun_event_type *type = options.types; type && *type; type++)
		if (tracerun_event_name(*type))
			context->wanted[*type] = true;
	tracerun_seek(cursor, options.reverse ? UINT64_MAX : 0);
	return 0;
}

GPtrArray *cursor_split(struct tracerun_cursor *cursor, const uint32_t *groups, uint32_t group_count)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)tracerun_cursor_close);

	for (uint32_t i = 0; i < group_count; i++) {
		struct tracerun_cursor *part = g_memdup(cursor, sizeof(*cursor));

		part->streams = g_ptr_array_new();
		part->is_part = true;
		g_ptr_array_add(parts, part);
	}
	for (guint i = 0; i < cursor->streams->len; i++) {
		struct stream *stream = cursor->streams->pdata[i];

		g_ptr_array_add(
			((struct tracerun_cursor *)parts->pdata[groups[stream->thread->process->index]])->streams,
			stream);
	}
	for (uint32_t i = 0; i < group_count; i++) {
		struct tracerun_cursor *part = parts->pdata[i];

		part->heap.entries = g_new0(struct min_heap_entry, part->streams->len + 1);
		next_stream_set(part, 0);
	}
	return parts;
}

void tracerun_cursor_close(struct tracerun_cursor *cursor)
{
	if (!cursor)
		return;
	readers_drop(cursor);
	if (!cursor->is_part)
		loader_free(cursor->context.loader);
	g_ptr_array_unref(cursor->streams);
	g_free(cursor->heap.entries);
	g_free(cursor);
}
