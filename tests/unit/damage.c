/* Cut, corrupt, missing, newer and oversized files: the message names the file, and the rest still reads. */
#include "format/read/trace.h"
#include "tests/support/scramble.h"
#include "tests/support/tamper.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/stat.h>

#include <cmocka.h>

#define PART "0" PART_SUFFIX "/"

typedef struct tracerun_trace trace_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trace_t, tracerun_close)

static struct tracerun_trace *opened(const char *path)
{
	struct tracerun_trace *trace;

	assert_int_equal(tracerun_open(&trace, path, NULL), 0);
	assert_int_equal(tracerun_init_processes(trace, NULL), 0);
	return trace;
}

static void assert_warns(struct tracerun_trace *trace, const char *text)
{
	for (uint32_t i = 0; tracerun_warning(trace, i); i++)
		if (strstr(tracerun_warning(trace, i), text))
			return;
	fail_msg("no warning has '%s'; the first is '%s'", text, tracerun_warning(trace, 0));
}

/* Every event must be one that was written, in order. Returns how many there are. */
static guint survivors_count(struct tracerun_trace *trace, const GArray *events, bool with_fields)
{
	const struct tracerun_event *event;
	struct tracerun_cursor *cursor;
	guint count = 0;

	assert_int_equal(tracerun_cursor_open(&cursor, trace, NULL, NULL), 0);
	for (guint at = 0; tracerun_next(cursor, &event, NULL) > 0; at++, count++) {
		g_autofree char *text = with_fields ? event_describe(trace, event) : NULL;

		while (at < events->len && g_array_index(events, struct expected_event, at).time_ns != event->time_ns)
			at++;
		assert_true(at < events->len);
		assert_int_equal(event->type, g_array_index(events, struct expected_event, at).type);
		if (text)
			assert_string_equal(text, g_array_index(events, struct expected_event, at).text);
	}
	tracerun_cursor_close(cursor);
	return count;
}

/* The events of the chunks that hold a byte from `from` up to `to`. */
static guint events_between(const GByteArray *file, size_t from, size_t to)
{
	struct chunk_header header;
	guint count = 0;

	for (size_t at = 0; at < file->len; at += chunk_size(&header)) {
		memcpy(&header, file->data + at, sizeof(header));
		count += at < to && at + chunk_size(&header) > from ? header.info.extent.count : 0;
	}
	return count;
}

/* Returns where the damage ends. */
static size_t file_damage(const char *path, const char *name, GRand *random, size_t from)
{
	g_autoptr(GByteArray) bytes = tamper_read(path, name);
	size_t length = 1 << g_rand_int_range(random, 0, 13), to = MIN(from + length, bytes->len);

	if (g_rand_int_range(random, 0, 4) == 0) {
		to = bytes->len;
		g_byte_array_set_size(bytes, from);
	}
	for (size_t at = from; at < MIN(to, bytes->len); at++)
		bytes->data[at] ^= g_rand_int_range(random, 1, 256);
	tamper_write(path, name, bytes);
	return to;
}

static void damage_costs_exactly_the_blocks_that_it_touches(void **state)
{
	(void)state;
	g_autoptr(GRand) random = g_rand_new_with_seed(11);
	g_autoptr(generator_t) generator = generator_new();
	g_autoptr(GArray) events = scramble_trace(generator, random, 24, 1500);
	const char *path = generator_finish(generator);
	g_autoptr(GByteArray) whole = tamper_read(path, PART "thread-1");

	for (int round = 0; round < 150; round++) {
		size_t from = g_rand_int_range(random, 0, (gint32)whole->len);
		size_t to = file_damage(path, PART "thread-1", random, from);
		g_autoptr(trace_t) trace = opened(path);

		assert_int_equal(survivors_count(trace, events, true), events->len - events_between(whole, from, to));
		assert_int_equal(tracerun_check(trace, TRACERUN_CHECK_HASHES, NULL), -EBADMSG);
		assert_false(tracerun_header(trace)->complete);
		assert_warns(trace, PART "thread-1");
		tamper_write(path, PART "thread-1", whole);
	}
}

static void damage_to_any_other_file_costs_no_event(void **state)
{
	(void)state;
	static const char *const names[] = {PART FILE_HEADER, PART FILE_DEFINITIONS, PART FILE_SYMBOLS,
					    PART FILE_INDEX};
	g_autoptr(GRand) random = g_rand_new_with_seed(12);
	g_autoptr(generator_t) generator = generator_new();
	g_autoptr(GArray) events = scramble_trace(generator, random, 6, 300);
	const char *path = generator_finish(generator);

	for (int round = 0; round < 200; round++) {
		const char *name = names[round % G_N_ELEMENTS(names)];
		g_autoptr(GByteArray) whole = tamper_read(path, name);

		/* The version has a test of its own. */
		file_damage(path, name, random, g_rand_int_range(random, 12, (gint32)whole->len));

		g_autoptr(trace_t) trace = opened(path);

		assert_int_equal(survivors_count(trace, events, false), events->len);
		assert_true(tracerun_header(trace)->damaged);
		assert_warns(trace, name);
		tamper_write(path, name, whole);
	}
}

static const char *one_event_trace(struct generator *generator)
{
	WRITE_EVENT(generate_thread(generator, GENERATE_PROCESS(generator, .pid = 1), 1), 10, process_exit);
	return generator_finish(generator);
}

static void a_pipe_in_place_of_a_file_does_not_block(void **state)
{
	(void)state;
	g_autoptr(generator_t) generator = generator_new();
	const char *path = one_event_trace(generator);
	g_autofree char *file = g_build_filename(path, PART "thread-1", NULL);

	tamper_remove(path, PART "thread-1");
	assert_int_equal(mkfifo(file, 0600), 0);
	assert_warns(generator_open(generator), PART "thread-1");
}

static void a_newer_format_is_refused_by_name(void **state)
{
	(void)state;
	g_autoptr(generator_t) generator = generator_new();
	const char *path = one_event_trace(generator);
	g_autoptr(GByteArray) header = tamper_read(path, PART FILE_HEADER);
	struct tracerun_trace *trace;
	struct tracerun_error error;

	header->data[offsetof(struct part_header, version)] = FORMAT_VERSION + 1;
	tamper_write(path, PART FILE_HEADER, header);
	assert_int_equal(tracerun_open(&trace, path, &error), -ENOTSUP);
	assert_non_null(strstr(error.message, PART FILE_HEADER ": format 2 is newer"));
}

static void raw_write(struct stream_writer *thread, uint64_t time, const char *fields, size_t size)
{
	struct encoder *encoder = stream_writer_reserve(thread, time, size);

	encode_end(encoder, mempcpy(encoder->fields, fields, size), time);
}

static void new_events_and_fields_are_skipped_and_missing_fields_are_zero(void **state)
{
	(void)state;
	g_autoptr(generator_t) generator = generator_new();
	struct stream_writer *thread = generate_thread(generator, GENERATE_PROCESS(generator, .pid = 1), 1);
	const char *types =
		"12 lock_release 1:lock u:kind t:newer\n127 novelty 1:lock t:text\n46 thread_name u:target\n";
	g_autofree char *schema = g_strconcat(types, strstr(schema_text, "192 string"), NULL);
	static const char novelty[] = "\xff\x11\x05"
				      "a",
			  release[] = "\x19\x11\x05\x05"
				      "b",
			  name[] = "\x5d\x0f";
	const struct tracerun_event *event;
	struct tracerun_cursor *cursor;

	raw_write(thread, 10, novelty, sizeof(novelty));
	raw_write(thread, 20, release, sizeof(release));
	raw_write(thread, 30, name, sizeof(name) - 1);
	tamper_header(generator_finish(generator), PART FILE_HEADER, (struct part_header){0}, schema);

	struct tracerun_trace *trace = generator_open(generator);

	tracerun_cursor_open(&cursor, trace, NULL, NULL);
	assert_int_equal(tracerun_next(cursor, &event, NULL), 1);
	assert_int_equal(event->as.lock_release.lock, 8); /* the skipped event moved the base too */
	assert_int_equal(event->as.lock_release.kind, TRACERUN_LOCK_SPIN);
	assert_int_equal(tracerun_next(cursor, &event, NULL), 1);
	assert_int_equal(event->as.thread_name.target, 7);
	assert_string_equal(event->as.thread_name.name, "");
	assert_int_equal(tracerun_next(cursor, &event, NULL), 0);
	tracerun_cursor_close(cursor);
	assert_true(tracerun_header(trace)->complete);
	assert_warns(trace, "a newer tracerun");
}

static void more_definitions_than_the_limit_are_refused_unread(void **state)
{
	(void)state;
	g_autoptr(generator_t) generator = generator_new();
	const char *path = one_event_trace(generator);
	g_autoptr(GByteArray) file = g_byte_array_new();
	static const uint8_t zeros[BLOCK_TIMES_MAX];
	static struct chunk chunk;
	struct block_info info = {
		.owner = {.stream = 99, .channel = CHANNEL_DEFINITIONS},
		.extent = {.fields_size = 1, .times_size = BLOCK_TIMES_MAX, .count = BLOCK_TIMES_MAX}};
	ZSTD_CCtx *packer = ZSTD_createCCtx();
	struct tracerun_trace *trace;
	struct tracerun_error error;

	for (; info.owner.sequence <= (DEFINITIONS_LIMIT + STACKS_LIMIT) / BLOCK_TIMES_MAX; info.owner.sequence++) {
		chunk_pack(&chunk, packer, &info, zeros, zeros);
		g_byte_array_append(file, (const guint8 *)&chunk, chunk_size(&chunk.header));
	}
	ZSTD_freeCCtx(packer);
	tamper_write(path, PART FILE_DEFINITIONS, file);
	assert_int_equal(tracerun_open(&trace, path, &error), 0);
	assert_int_equal(tracerun_init_processes(trace, &error), -E2BIG);
	assert_non_null(strstr(error.message, "limit"));
	assert_false(tracerun_header(trace)->damaged); /* as any of those blocks would have shown */
	tracerun_close(trace);
}

static void an_enormous_group_reads_as_empty(void **state)
{
	(void)state;
	g_autoptr(generator_t) generator = generator_new();

	generate_communicator(generator, 1, MEMBERS_LIMIT + 1);
	assert_int_equal(tracerun_communicator(generator_open(generator), 1)->group->size, 0);
	assert_warns(generator_open(generator), "limit");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damage_costs_exactly_the_blocks_that_it_touches),
		cmocka_unit_test(damage_to_any_other_file_costs_no_event),
		cmocka_unit_test(a_pipe_in_place_of_a_file_does_not_block),
		cmocka_unit_test(a_newer_format_is_refused_by_name),
		cmocka_unit_test(new_events_and_fields_are_skipped_and_missing_fields_are_zero),
		cmocka_unit_test(more_definitions_than_the_limit_are_refused_unread),
		cmocka_unit_test(an_enormous_group_reads_as_empty),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
