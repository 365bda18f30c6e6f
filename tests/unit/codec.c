/* Varints, records and chunks come back as they went in. */
#include "format/decode.h"
#include "format/part.h"
#include "tests/support/scramble.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_round_trip(uint64_t value)
{
	uint8_t bytes[2 * VARINT_MAX];
	unsigned bits = value ? 64 - __builtin_clzll(value) : 1;
	uint64_t found;

	memset(bytes, 0xff, sizeof(bytes));

	uint8_t *end = varint_put(bytes, value);

	assert_int_equal(end - bytes, MIN((bits + 6) / 7, VARINT_MAX));
	memset(end, 0xff, VARINT_MAX);
	assert_ptr_equal(varint_get(bytes, &found), end);
	assert_int_equal(found, value);
	assert_ptr_equal(varint_get_evenly(bytes, &found), end);
	assert_int_equal(found, value);
	assert_int_equal(zigzag_unfold(zigzag_fold(value)), value);
}

static void varints_round_trip_in_the_fewest_bytes(void **state)
{
	(void)state;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int bit = 0; bit < 64; bit++) {
		assert_round_trip((1ULL << bit) - 1);
		assert_round_trip(1ULL << bit);
		assert_round_trip(-(1ULL << bit));
	}
	for (int i = 0; i < 100000; i++)
		assert_round_trip(scramble_number(random));
}

static void a_record_has_the_bytes_that_the_specification_shows(void **state)
{
	(void)state;
	uint8_t fields[64], times[16];
	struct encoder encoder = {fields, times, 1000, {0}};

	encode_event_lock_release(&encoder, 1300, &(struct tracerun_ev_lock_release){0x40, TRACERUN_LOCK_SPIN});
	assert_int_equal(encoder.fields - fields, 4);
	assert_memory_equal(fields, "\x19\x02\x02\x05", 4);
	assert_int_equal(encoder.times - times, 2);
	assert_memory_equal(times, "\xb2\x04", 2);
}

static void a_record_that_is_cut_anywhere_is_refused(void **state)
{
	(void)state;
	static struct stored_schema schema;
	uint8_t fields[64 + DECODE_SLACK] = {0}, times[DECODE_SLACK] = {0};
	struct encoder encoder = {fields, times, 0, {0}};
	union tracerun_fields out = {.texts = {"", ""}};

	assert_true(schema_parse(&schema, schema_text));
	encode_event_thread_name(&encoder, 1 << 20, &(struct tracerun_ev_thread_name){1 << 30, "worker"});
	for (const uint8_t *fields_end = fields; fields_end <= encoder.fields; fields_end++) {
		for (const uint8_t *times_end = times; times_end <= encoder.times; times_end++) {
			struct decoder decoder = {fields, fields_end, times, times_end, 0, {0}};
			bool is_whole = fields_end == encoder.fields && times_end == encoder.times;

			assert_int_equal(decode_record(&decoder, &schema, &out),
					 is_whole ? TRACERUN_EVENT_thread_name : 0);
		}
	}
	assert_string_equal(out.thread_name.name, "worker");
}

static void long_texts_are_cut_and_times_never_run_backwards(void **state)
{
	(void)state;
	static struct stored_schema schema;
	static uint8_t fields[2 * TEXT_LIMIT], times[DECODE_SLACK];
	g_autofree char *text = g_strnfill(TEXT_LIMIT + 100, 'x');
	struct encoder encoder = {fields, times, 500, {0}};
	union tracerun_fields out = {.texts = {"", ""}};

	assert_true(schema_parse(&schema, schema_text));
	encode_event_process_exec(&encoder, 400, &(struct tracerun_ev_process_exec){text});

	struct decoder decoder = {fields, encoder.fields, times, encoder.times, 500, {0}};

	assert_int_equal(decode_record(&decoder, &schema, &out), TRACERUN_EVENT_process_exec);
	assert_int_equal(strlen(out.process_exec.path), TEXT_LIMIT - 1);
	assert_int_equal(decoder.time, 500);
}

static void column_fill(GRand *random, uint8_t *column, size_t size)
{
	int alphabet = 1 << g_rand_int_range(random, 0, 9);

	for (size_t i = 0; i < size; i++)
		column[i] = g_rand_int_range(random, 0, alphabet);
}

static void chunks_round_trip_and_show_any_changed_bit(void **state)
{
	(void)state;
	static uint8_t fields[2][BLOCK_FIELDS_MAX], times[2][BLOCK_TIMES_MAX];
	static struct chunk chunk;
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	ZSTD_CCtx *packer = ZSTD_createCCtx();
	ZSTD_DCtx *unpacker = ZSTD_createDCtx();

	for (int round = 0; round < 200; round++) {
		struct block_info info = {.owner = {.stream = 1, .channel = CHANNEL_EVENTS}, .extent.count = 1};

		info.extent.fields_size = BLOCK_FIELDS_MAX >> g_rand_int_range(random, 0, 17);
		info.extent.times_size = BLOCK_TIMES_MAX >> g_rand_int_range(random, 0, 15);
		column_fill(random, fields[0], info.extent.fields_size);
		column_fill(random, times[0], info.extent.times_size);
		chunk_pack(&chunk, packer, &info, fields[0], times[0]);
		assert_true(chunk_header_is_valid(&chunk.header) && chunk_payload_is_intact(&chunk));
		assert_true(chunk_unpack(&chunk, unpacker, fields[1], times[1]));
		assert_memory_equal(fields[0], fields[1], info.extent.fields_size);
		assert_memory_equal(times[0], times[1], info.extent.times_size);

		size_t size = chunk_size(&chunk.header);

		for (size_t at = 0; at < size; at += at < sizeof(chunk.header) ? 1 : 1 + size / 8) {
			((uint8_t *)&chunk)[at] ^= 1 << round % 8;
			assert_false(chunk_header_is_valid(&chunk.header) && chunk_payload_is_intact(&chunk));
			((uint8_t *)&chunk)[at] ^= 1 << round % 8;
		}
	}
	ZSTD_freeCCtx(packer);
	ZSTD_freeDCtx(unpacker);
}

static void a_schema_that_contradicts_ours_is_refused(void **state)
{
	(void)state;
	static struct stored_schema schema;
	static const char *const refused[] = {"1",
					      "0 zero",
					      "256 high",
					      "1 alloc u:address",
					      "190 new x:what",
					      "190 a\n190 b",
					      "190 wide u u u u u u u u u u u u u"};

	assert_true(schema_parse(&schema, "1 alloc 0:address\n190 new t:text 3:more\n"));
	for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
		assert_false(schema_parse(&schema, refused[i]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(varints_round_trip_in_the_fewest_bytes),
		cmocka_unit_test(a_record_has_the_bytes_that_the_specification_shows),
		cmocka_unit_test(a_record_that_is_cut_anywhere_is_refused),
		cmocka_unit_test(long_texts_are_cut_and_times_never_run_backwards),
		cmocka_unit_test(chunks_round_trip_and_show_any_changed_bit),
		cmocka_unit_test(a_schema_that_contradicts_ours_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
