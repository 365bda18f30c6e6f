#include "format/read/lane.h"

#include "format/bisect.h"

static const struct stored_block *block_of(const struct lane *lane)
{
	return &lane->stream->blocks[lane->block];
}

static void block_enter(struct lane *lane, size_t index)
{
	g_clear_pointer(&lane->window, g_free);
	g_clear_pointer(&lane->marks, g_free);
	lane->block = index;
	lane->unread = 0;
}

static void block_leave(struct lane *lane, const struct lane_context *context)
{
	block_enter(lane, context->reverse ? lane->block - 1 : lane->block + 1);
}

void lane_close(struct lane *lane)
{
	g_free(lane->window);
	g_free(lane->marks);
	g_free(lane);
}

/* Whether the block ends before the range, or in reverse begins within it or before. */
static bool block_is_earlier(const struct lane_context *context, const struct stream *stream, size_t block)
{
	const struct block_info *info = &stream->blocks[block].info;
	uint64_t ns = timeline_ns(&stream->part->timeline, context->reverse ? info->first_time : info->last_time);

	return context->reverse ? ns <= context->to_ns : ns < context->from_ns;
}

struct lane *lane_open(const struct lane_context *context, const struct stream *stream)
{
	struct lane *lane = g_malloc0(sizeof(*lane) + context->batch_size * sizeof(*lane->batch));
	size_t earlier = BISECT(i, 0, stream->block_count, block_is_earlier(context, stream, i));

	lane->stream = stream;
	lane->low_ns = stream->begin_ns;
	lane->high_ns = stream->end_ns;
	for (uint32_t i = 0; i < context->batch_size; i++)
		lane->batch[i].thread = stream->thread;
	block_enter(lane, earlier - context->reverse);
	return lane;
}

static void decoder_place(struct decoder *decoder, const uint8_t *fields, const uint8_t *times, const struct mark *mark)
{
	decoder->fields = fields;
	decoder->times = times;
	decoder->time = mark->time;
	memcpy(decoder->bases, mark->bases, sizeof(mark->bases));
}

/* Moves the mark past one record of the loaded block. */
static bool mark_advance(struct mark *mark, const struct lane *lane, const struct loader *loader)
{
	struct decoder decoder = loader_decoder(loader, block_of(lane));
	union tracerun_fields ignored;

	decoder_place(&decoder, loader->fields + mark->fields_at, loader->times + mark->times_at, mark);
	if (!decode_record(&decoder, lane->stream->part->schema, &ignored))
		return false;
	mark->record++;
	mark->fields_at = decoder.fields - loader->fields;
	mark->times_at = decoder.times - loader->times;
	mark->time = decoder.time;
	memcpy(mark->bases, decoder.bases, sizeof(mark->bases));
	return true;
}

static size_t bytes_between(const struct mark *begin, const struct mark *end)
{
	return (size_t)end->fields_at - begin->fields_at + end->times_at - begin->times_at;
}

static uint32_t batches_between(const struct lane_context *context, const struct mark *begin, const struct mark *end)
{
	return (end->record - begin->record + context->batch_size - 1) / context->batch_size;
}

/* From `begin`, as many records as fit before `end`, but at least one. */
static bool window_narrow_forwards(struct lane *lane, const struct lane_context *context)
{
	struct mark next = lane->begin;
	uint32_t limit = lane->end.record;

	if (bytes_between(&lane->begin, &lane->end) <= context->share)
		return true;
	lane->end = next;
	while (next.record < limit && mark_advance(&next, lane, context->loader) &&
	       (next.record == lane->begin.record + 1 || bytes_between(&lane->begin, &next) <= context->share))
		lane->end = next;
	return lane->end.record > lane->begin.record;
}

/* The same up to `end`, with a mark for each batch. */
static bool window_narrow_backwards(struct lane *lane, const struct lane_context *context)
{
	struct mark *begin = &lane->begin, *end = &lane->end;

	while (begin->record + 1 < end->record &&
	       bytes_between(begin, end) + batches_between(context, begin, end) * sizeof(struct mark) > context->share)
		if (!mark_advance(begin, lane, context->loader))
			return false;
	lane->marks = g_renew(struct mark, lane->marks, batches_between(context, begin, end));

	struct mark next = *begin;

	for (uint32_t i = 0; next.record < end->record; i++) {
		if (i % context->batch_size == 0)
			lane->marks[i / context->batch_size] = next;
		if (!mark_advance(&next, lane, context->loader))
			return false;
	}
	*end = next;
	return true;
}

/* Copies the next stretch of the block. False if the block is damaged there. */
static bool window_cut(struct lane *lane, const struct lane_context *context)
{
	const struct block_info *info = &block_of(lane)->info;
	const struct loader *loader = context->loader;
	struct mark first = {.time = info->first_time},
		    last = {info->extent.count, info->extent.fields_size, info->extent.times_size, 0, {0}};

	if (lane->window)
		*(context->reverse ? &last : &first) = context->reverse ? lane->begin : lane->end;
	lane->begin = first;
	lane->end = last;
	if (!(context->reverse ? window_narrow_backwards : window_narrow_forwards)(lane, context) ||
	    lane->end.fields_at < lane->begin.fields_at || lane->end.times_at < lane->begin.times_at)
		return false;

	size_t fields_size = lane->end.fields_at - lane->begin.fields_at,
	       times_size = lane->end.times_at - lane->begin.times_at;

	g_free(lane->window);
	lane->window = g_malloc(fields_size + times_size + DECODE_SLACK);
	memcpy(lane->window, loader->fields + lane->begin.fields_at, fields_size);
	memcpy(lane->window + fields_size, loader->times + lane->begin.times_at, times_size);
	memset(lane->window + fields_size + times_size, 0, DECODE_SLACK);
	lane->decoder.fields_end = lane->window + fields_size;
	lane->decoder.times_end = lane->window + fields_size + times_size;
	decoder_place(&lane->decoder, lane->window, lane->decoder.fields_end, &lane->begin);
	lane->unread = lane->end.record - lane->begin.record;
	return true;
}

static void block_abandon(struct lane *lane, const struct lane_context *context)
{
	block_warn(context->trace, lane->stream->part, block_of(lane));
	lane->unread = lane->begin.record = 0;
	lane->end.record = UINT32_MAX;
}

/* False at the stream's end. */
static bool window_refill(struct lane *lane, const struct lane_context *context)
{
	if (lane->window &&
	    (context->reverse ? !lane->begin.record : lane->end.record >= block_of(lane)->info.extent.count))
		block_leave(lane, context);
	for (; lane->block < lane->stream->block_count && !context->loader->failure; block_leave(lane, context)) {
		if (!block_load(context->trace, lane->stream->part, block_of(lane), context->loader, false))
			continue;
		if (window_cut(lane, context))
			return true;
		block_abandon(lane, context);
	}
	return false;
}

/* Where operator new could not be wrapped, the block is seen in the malloc that it calls. */
static void operator_new_skip(const struct tracerun_trace *trace, struct tracerun_ev_alloc *alloc)
{
	for (const struct stack *stacks = (const struct stack *)trace->stacks->data;
	     g_array_index(trace->sites, struct site, stacks[alloc->stack].site).is_operator_new;) {
		alloc->stack = stacks[alloc->stack].caller;
		alloc->function = trace->operator_new;
	}
}

/* Takes the batch to nanoseconds, and into the cursor's direction. */
static void batch_finish(struct lane *lane, const struct lane_context *context, uint32_t count)
{
	const struct timeline timeline = lane->stream->part->timeline;
	struct tracerun_event *first = lane->batch, *last = first + count - 1;
	int64_t ns = (int64_t)lane->low_ns, high = (int64_t)lane->high_ns;

	for (struct tracerun_event *event = first; event <= last; event++) {
		int64_t own = timeline_signed_ns(&timeline, event->time_ns);

		own = MIN(own, high);
		event->time_ns = ns = MAX(own, ns);
	}
	for (struct tracerun_event *event = first; unlikely(context->trace->operator_new) && event <= last; event++)
		if (event->type == TRACERUN_EVENT_alloc)
			operator_new_skip(context->trace, &event->as.alloc);
	lane->event = first;
	lane->last = last;
	*(context->reverse ? &lane->high_ns : &lane->low_ns) = (context->reverse ? first : last)->time_ns;
	for (; context->reverse && first < last; first++, last--) {
		struct tracerun_event swapped = *first;

		*first = *last;
		*last = swapped;
	}
}

/* Returns how many wanted events it found. */
static uint32_t batch_fill(struct lane *lane, const struct lane_context *context)
{
	struct batch batch = {.events = lane->batch, .room = context->batch_size, .records = lane->unread};

	if (context->reverse) {
		const struct mark *mark = &lane->marks[(lane->unread - 1) / context->batch_size];

		batch.records -= mark->record - lane->begin.record;
		decoder_place(&lane->decoder, lane->window + (mark->fields_at - lane->begin.fields_at),
			      lane->decoder.fields_end + (mark->times_at - lane->begin.times_at), mark);
	}
	lane->unread -= batch.records;
	if (batch_decode(&batch, &lane->decoder, lane->stream->part, context->wanted))
		lane->unread += batch.records;
	else
		block_abandon(lane, context);
	if (batch.count)
		batch_finish(lane, context, batch.count);
	return batch.count;
}

static bool is_before_range(const struct lane_context *context, uint64_t ns)
{
	return context->reverse ? ns > context->to_ns : ns < context->from_ns;
}

static bool is_after_range(const struct lane_context *context, uint64_t ns)
{
	return context->reverse ? ns < context->from_ns : ns > context->to_ns;
}

bool lane_refill(struct lane *lane, const struct lane_context *context)
{
	while (!is_after_range(context, context->reverse ? lane->high_ns : lane->low_ns) &&
	       (lane->unread || window_refill(lane, context))) {
		if (!batch_fill(lane, context)) {
			if (is_after_range(context, timeline_ns(&lane->stream->part->timeline, lane->decoder.time)))
				break;
			continue;
		}
		while (lane->event < lane->last && is_before_range(context, lane->event->time_ns))
			lane->event++;
		while (lane->event < lane->last && is_after_range(context, lane->last->time_ns))
			lane->last--;
		if (lane->event->time_ns >= context->from_ns && lane->event->time_ns <= context->to_ns)
			return true;
	}
	return false;
}
