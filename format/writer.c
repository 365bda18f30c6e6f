#include "format/writer.h"

struct stream_writer *stream_writer_open(GByteArray *out, struct block_owner owner)
{
	struct stream_writer *writer = g_new(struct stream_writer, 1);

	writer->out = out;
	writer->info = (struct block_info){.owner = owner};
	writer->encoder = (struct encoder){0};
	writer->context = ZSTD_createCCtx();
	return writer;
}

void stream_writer_flush(struct stream_writer *writer)
{
	struct block_info *info = &writer->info;

	if (!info->extent.count)
		return;

	g_autofree struct chunk *chunk = g_new(struct chunk, 1);

	info->extent.fields_size = writer->encoder.fields - writer->fields;
	info->extent.times_size = writer->encoder.times - writer->times;
	info->last_time = writer->encoder.time;
	chunk_pack(chunk, writer->context, info, writer->fields, writer->times);
	g_byte_array_append(writer->out, (const guint8 *)chunk, chunk_size(&chunk->header));
	info->extent.word = 0;
	info->owner.sequence++;
}

struct encoder *stream_writer_reserve(struct stream_writer *writer, uint64_t time, size_t text_size)
{
	struct encoder *encoder = &writer->encoder;

	if (writer->info.extent.count &&
	    ((size_t)(encoder->fields - writer->fields) + FIELDS_RESERVE + text_size > BLOCK_FIELDS_MAX ||
	     encoder->times - writer->times + VARINT_MAX > BLOCK_TIMES_MAX))
		stream_writer_flush(writer);
	if (!writer->info.extent.count++) {
		writer->info.first_time = MAX(time, encoder->time);
		*encoder = (struct encoder){writer->fields, writer->times, writer->info.first_time, {0}};
	}
	return encoder;
}

void stream_writer_close(struct stream_writer *writer)
{
	stream_writer_flush(writer);
	ZSTD_freeCCtx(writer->context);
	g_free(writer);
}
