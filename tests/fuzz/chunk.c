/* A file of chunks: whatever was done to it, a scan finds only chunks that were written, and they unpack. */
#include "format/files.h"
#include "tests/fuzz/common/input.h"

#include <fcntl.h>

static struct chunk chunk;
static uint8_t fields[BLOCK_FIELDS_MAX], times[BLOCK_TIMES_MAX];
static ZSTD_CCtx *packer;
static ZSTD_DCtx *unpacker;

static void chunk_try(const struct chunk_header *header, uint64_t offset, void *data)
{
	const GByteArray *file = data;

	g_assert_true(offset + chunk_size(header) <= file->len);
	memcpy(&chunk, file->data + offset, chunk_size(header));
	g_assert_true(chunk_unpack(&chunk, unpacker, fields, times) || !chunk_payload_is_intact(&chunk));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GByteArray) file = g_byte_array_new();
	struct input input = {data, data + size};

	packer = packer ?: ZSTD_createCCtx();
	unpacker = unpacker ?: ZSTD_createDCtx();
	for (unsigned count = input_byte(&input) % 4; count--;) {
		struct block_info info = {.owner = {.stream = 1, .channel = CHANNEL_EVENTS}, .extent.count = 1};

		info.extent.fields_size = input_copy(&input, fields, input_byte(&input));
		info.extent.times_size = 1 + input_copy(&input, times, input_byte(&input));
		chunk_pack(&chunk, packer, &info, fields, times);
		g_byte_array_append(file, (const guint8 *)&chunk, chunk_size(&chunk.header));
		g_byte_array_append(file, fields, input_copy(&input, fields, input_number(&input) % 64));
	}
	input_spoil(&input, file);

	SCOPED_FD fd = regular_file_open(scratch_file(file->data, file->len), O_RDONLY, NULL);

	g_assert_true(chunk_file_scan(fd, 0, file->len, chunk_try, file).end <= file->len);
	return 0;
}
