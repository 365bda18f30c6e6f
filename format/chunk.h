/* A chunk is a packed block: a header, the fields in LZ4 and the times in zstd. Hashes cover every byte. */
#pragma once

#include "format/block.h"

#include <lz4.h>
#include <stdbool.h>
#include <stddef.h>
#include <zstd.h>

#define CHUNK_MAGIC 0x4b4e4843U /* "CHNK" */

struct chunk_header {
	uint32_t magic;
	uint32_t header_hash; /* of the rest of this header */
	struct block_info info;
	uint32_t packed_fields_size, packed_times_size;
	uint64_t payload_hash;
};

enum { CHUNK_PAYLOAD_MAX = LZ4_COMPRESSBOUND(BLOCK_FIELDS_MAX) + ZSTD_COMPRESSBOUND(BLOCK_TIMES_MAX) };

struct chunk {
	struct chunk_header header;
	uint8_t payload[CHUNK_PAYLOAD_MAX];
};

static inline size_t chunk_size(const struct chunk_header *header)
{
	return sizeof(*header) + header->packed_fields_size + header->packed_times_size;
}

/* `info` must be valid. */
void chunk_pack(struct chunk *chunk, ZSTD_CCtx *context, const struct block_info *info, const uint8_t *fields,
		const uint8_t *times);
bool chunk_header_is_valid(const struct chunk_header *header);
bool chunk_payload_is_intact(const struct chunk *chunk);
/* The columns need room for the sizes that the header gives. */
bool chunk_unpack(const struct chunk *chunk, ZSTD_DCtx *context, uint8_t *fields, uint8_t *times);
