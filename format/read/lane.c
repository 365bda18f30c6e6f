#include "format/read/lane.h"

struct checkpoint {
	uint32_t fields_at, times_at;
	uint64_t time;
	uint64_t bases[DELTA_BASES];
};

static const struct stored_block *block_of(const struct lane *lane)
{
	return &lane->stream->blocks[lane->block];
}

void lane_close(struct lane *lane)
{
	g_clear_pointer(&lane->window, g_free);
	g_clear_pointer(&lane->checkpoints, g_free);
}

static void block_enter(struct lane *lane, size_t index)
{
	lane_close(lane);
	lane->block = index;
	lane->left = index < lane->stream->block_count ? block_of(lane)->info.extent.count : 0;
	lane->checkpoint_count = 0;
}

void lane_open(struct lane *lane, const struct lane_context *context, const struct stream *stream)
{
	size_t low = 0, high = stream->block_count;

	/* Counts the blocks that end before the range, or in reverse those that begin within it or before. */
	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct block_info *info = &stream->blocks[middle].info;
		uint64_t ns =
			timeline_ns(&stream->part->timeline, context->reverse ? info->first_time : info->last_time);

		if (context->reverse ? ns <= context->to_ns : ns < context->from_ns)
			low = middle + 1;
		else
			high = middle;
	}
	*lane = (struct lane){.stream = stream, .event.thread = stream->thread};
	block_enter(lane, low - context->reverse);
}

/* Copies part of the loaded block, and points the decoder at it. */
static void window_cut(struct lane *lane, const struct loader *loader, size_t fields_size, size_t times_size)
{
	g_free(lane->window);
	lane->window = g_malloc(fields_size + times_size + DECODE_SLACK);
	memcpy(lane->window, loader->fields + lane->fields_at, fields_size);
	memcpy(lane->window + fields_size, loader->times + lane->times_at, times_size);
	memset(lane->window + fields_size + times_size, 0, DECODE_SLACK);
	lane->decoder.fields = lane->window;
	lane->decoder.fields_end = lane->decoder.times = lane->window_times = lane->window + fields_size;
	lane->decoder.times_end = lane->window_times + times_size;
}

/* The window gets the share, but at least the next record. */
static bool window_fill_forwards(struct lane *lane, const struct lane_context *context)
{
	const struct loader *loader = context->loader;

	if (!block_load(context->trace, lane->stream->part, block_of(lane), context->loader, false))
		return false;
	if (lane->window) {
		lane->fields_at += lane->decoder.fields - lane->window;
		lane->times_at += lane->decoder.times - lane->window_times;
	} else {
		lane->decoder = loader_decoder(loader, block_of(lane));
		lane->fields_at = lane->times_at = 0;
	}
	if (lane->fields_at >= loader->extent.fields_size || lane->times_at >= loader->extent.times_size)
		return false;

	struct decoder next = loader_decoder(loader, block_of(lane));
	size_t fields_left = loader->extent.fields_size - lane->fields_at,
	       times_left = loader->extent.times_size - lane->times_at;

	next.fields += lane->fields_at;
	next.times += lane->times_at;
	if (!decode_record(&next, lane->stream->part->schema, &lane->event.as))
		return false;

	size_t next_size = next.fields - loader->fields - lane->fields_at;
	size_t times_size = MIN(times_left, MAX(context->share / 4, VARINT_MAX));
	size_t fields_size = MIN(fields_left, MAX(context->share - times_size, next_size));

	lane->is_partial = fields_size < fields_left || times_size < times_left;
	window_cut(lane, loader, fields_size, times_size);
	return true;
}

/* Decodes the block up to the records still to be read, and keeps the last of them that fit. */
static bool window_fill_backwards(struct lane *lane, const struct lane_context *context)
{
	const struct loader *loader = context->loader;
	uint32_t count = CLAMP(context->share / 2 / sizeof(struct checkpoint), 1, lane->left),
		 first = lane->left - count;

	if (!block_load(context->trace, lane->stream->part, block_of(lane), context->loader, false))
		return false;

	struct decoder decoder = loader_decoder(loader, block_of(lane));
	struct checkpoint *checkpoints = lane->checkpoints = g_renew(struct checkpoint, lane->checkpoints, count);

	for (uint32_t i = 0; i < lane->left; i++) {
		struct checkpoint *checkpoint = &checkpoints[i < first ? 0 : i - first];

		*checkpoint = (struct checkpoint){
			decoder.fields - loader->fields, decoder.times - loader->times, decoder.time, {0}};
		memcpy(checkpoint->bases, decoder.bases, sizeof(decoder.bases));
		if (!decode_record(&decoder, lane->stream->part->schema, &lane->event.as))
			return false;
	}

	size_t fields_end = decoder.fields - loader->fields, times_end = decoder.times - loader->times, dropped = 0;

	while (dropped + 1 < count &&
	       fields_end - checkpoints[dropped].fields_at + times_end - checkpoints[dropped].times_at >
		       context->share / 2)
		dropped++;
	lane->checkpoint_count = count - dropped;
	memmove(checkpoints, checkpoints + dropped, lane->checkpoint_count * sizeof(*checkpoints));
	lane->fields_at = checkpoints->fields_at;
	lane->times_at = checkpoints->times_at;
	window_cut(lane, loader, fields_end - lane->fields_at, times_end - lane->times_at);
	return true;
}

/* Like decode_record, for all but a forward read from a whole block. */
static __attribute__((noinline)) unsigned record_fetch(struct lane *lane, const struct lane_context *context)
{
	const struct stored_schema *schema = lane->stream->part->schema;

	if (context->reverse) {
		if (!lane->checkpoint_count && !window_fill_backwards(lane, context))
			return 0;

		const struct checkpoint *checkpoint = &lane->checkpoints[--lane->checkpoint_count];

		lane->decoder.fields = lane->window + (checkpoint->fields_at - lane->fields_at);
		lane->decoder.times = lane->window_times + (checkpoint->times_at - lane->times_at);
		lane->decoder.time = checkpoint->time;
		memcpy(lane->decoder.bases, checkpoint->bases, sizeof(checkpoint->bases));
	} else if (lane->window) {
		struct decoder before = lane->decoder;
		unsigned type = decode_record(&lane->decoder, schema, &lane->event.as);

		if (type)
			return type;
		lane->decoder = before;
	}
	if (!context->reverse && !window_fill_forwards(lane, context))
		return 0;
	return decode_record(&lane->decoder, schema, &lane->event.as);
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

ALWAYS_INLINE void event_finish(struct lane *lane, const struct lane_context *context, unsigned type)
{
	const struct part *part = lane->stream->part;
	uint64_t *values = lane->event.as.values;

	lane->event.type = type;
	for (unsigned ids = part->schema->types[type].ids; ids; ids &= ids - 1) {
		unsigned i = __builtin_ctz(ids);

		values[i] = id_resolve(part, values[i], record_types[type].fields[i].kind);
	}
	if (unlikely(context->trace->operator_new) && type == TRACERUN_EVENT_alloc)
		operator_new_skip(context->trace, &lane->event.as.alloc);
}

bool lane_advance(struct lane *lane, const struct lane_context *context)
{
	const struct part *part = lane->stream->part;

	for (;;) {
		if (unlikely(!lane->left)) {
			if (lane->block >= lane->stream->block_count)
				return false;
			block_enter(lane, context->reverse ? lane->block - 1 : lane->block + 1);
			continue;
		}

		unsigned type = likely(lane->window && !lane->is_partial && !context->reverse)
					? decode_record(&lane->decoder, part->schema, &lane->event.as)
					: record_fetch(lane, context);

		if (unlikely(!type)) {
			block_warn(context->trace, part, block_of(lane));
			lane->left = 0;
			continue;
		}
		lane->left--;

		uint64_t ns = lane->event.time_ns = timeline_ns(&part->timeline, lane->decoder.time);

		if (unlikely(ns < context->from_ns || ns > context->to_ns)) {
			if (context->reverse == (ns < context->from_ns))
				return false;
		} else if (context->wanted[type]) {
			event_finish(lane, context, type);
			return true;
		}
	}
}
