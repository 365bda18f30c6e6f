/* One stream of records, written by one thread at a time into blocks of the spool. */
#pragma once

#include "format/encode.h"
#include "format/spool.h"

struct channel {
	struct encoder encoder;
	uintptr_t fields_limit, times_limit; /* 0 sends the next record the slow way */
	uint64_t extent;
	struct spool_block *block;
	uint32_t index, eighths;
	struct block_owner owner; /* of the next block */
};

ALWAYS_INLINE bool channel_has_room(const struct channel *channel, size_t text_size)
{
	return likely((uintptr_t)channel->encoder.fields + text_size < channel->fields_limit) &&
	       likely((uintptr_t)channel->encoder.times < channel->times_limit);
}

/* Publishes the record that was just encoded, given where the columns ended before it. */
ALWAYS_INLINE void channel_commit(struct channel *channel, const uint8_t *fields, const uint8_t *times)
{
	struct block_info *info = &channel->block->info;
	uint64_t extent = channel->extent + (channel->encoder.fields - fields) +
			  ((uint64_t)(channel->encoder.times - times) << 32) + (1ULL << 48);

	channel->extent = extent;
	info->last_time = channel->encoder.time;
	__atomic_store_n(&info->extent.word, extent, __ATOMIC_RELEASE);
}

#define CHANNEL_WRITE(channel, time, codec, record)                                                                    \
	do {                                                                                                           \
		const uint8_t *fields_ = (channel)->encoder.fields, *times_ = (channel)->encoder.times;                \
		encode_##codec(&(channel)->encoder, time, record);                                                     \
		channel_commit(channel, fields_, times_);                                                              \
	} while (0)

/* Returns LOSS_NONE once a record with that much text fits. */
enum loss_cause channel_make_room(struct channel *channel, uint64_t time, size_t text_size);
/* Hands the open block to the collector. */
void channel_seal(struct channel *channel, bool last);
