/* Writes one stream of records straight to packed chunks, outside a traced process. */
#pragma once

#include "format/chunk.h"
#include "format/encode.h"

#include <glib.h>

struct stream_writer {
	GByteArray *out;
	struct block_info info;
	struct encoder encoder;
	ZSTD_CCtx *context;
	uint8_t fields[BLOCK_FIELDS_MAX], times[BLOCK_TIMES_MAX];
};

/* Chunks are appended to `out` as they fill, and the last one when the writer is closed. */
struct stream_writer *stream_writer_open(GByteArray *out, struct block_owner owner);
void stream_writer_close(struct stream_writer *writer);
/* Ends the current chunk early. */
void stream_writer_flush(struct stream_writer *writer);
struct encoder *stream_writer_reserve(struct stream_writer *writer, uint64_t time, size_t text_size);

#define WRITE_RECORD(writer, time, codec, type, ...)                                                                   \
	do {                                                                                                           \
		const type record_ = {__VA_ARGS__};                                                                    \
		uint64_t time_ = (time);                                                                               \
		encode_##codec(stream_writer_reserve(writer, time_, room_##codec(&record_)), time_, &record_);         \
	} while (0)
#define WRITE_EVENT(writer, time, name, ...)                                                                           \
	WRITE_RECORD(writer, time, event_##name, struct tracerun_ev_##name, __VA_ARGS__)
#define WRITE_DEFINITION(writer, time, name, ...)                                                                      \
	WRITE_RECORD(writer, time, definition_##name, struct definition_##name, __VA_ARGS__)
