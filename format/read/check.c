/* Verifies every block of a trace. */
#include "format/read/trace.h"

static bool records_are_whole(const struct part *part, const struct stored_block *block, const struct loader *loader)
{
	struct decoder decoder = loader_decoder(loader, block);
	union tracerun_fields fields;

	for (unsigned i = 0; i < loader->extent.count; i++)
		if (!decode_record(&decoder, part->schema, &fields))
			return false;
	return decoder.fields == decoder.fields_end && decoder.times == decoder.times_end &&
	       (part->running || decoder.time <= block->info.last_time);
}

static void stream_check(struct tracerun_trace *trace, const struct stream *stream, struct loader *loader,
			 bool hashes_only)
{
	for (const struct stored_block *block = stream->blocks; block < stream->blocks + stream->block_count; block++)
		if (block_load(trace, stream->part, block, loader, hashes_only) && !hashes_only &&
		    !records_are_whole(stream->part, block, loader))
			block_warn(trace, stream->part, block);
}

int tracerun_check(struct tracerun_trace *trace, enum tracerun_check depth, struct tracerun_error *error)
{
	int result = tracerun_init_processes(trace, error);

	if (result < 0)
		return result;

	g_autoptr(loader_t) loader = loader_new();

	for (guint i = 0; i < trace->parts->len; i++) {
		const GArray *streams = ((struct part *)trace->parts->pdata[i])->streams;

		for (guint j = 0; j < streams->len; j++)
			stream_check(trace, &g_array_index(streams, struct stream, j), loader,
				     depth == TRACERUN_CHECK_HASHES);
	}
	if (loader->failure)
		return loader_result(loader, trace, error);
	return trace->header.damaged ? fail(error, -EBADMSG, "%s: is damaged", trace->header.path) : 0;
}
