/* Cursors against a sorted list of the same events: order, directions, filters, seeking and buffer sizes. */
#include "tests/support/scramble.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/resource.h>

#include <cmocka.h>

static bool is_odd(const struct tracerun_thread *thread, void *data)
{
	(void)data;
	return thread->tid % 2;
}

static bool is_chosen(const struct tracerun_options *options, const struct expected_event *event)
{
	bool has_type = !options->types;

	for (const enum tracerun_event_type *type = options->types; type && *type; type++)
		has_type |= *type == event->type;
	return has_type && event->time_ns >= options->from_ns && event->time_ns <= options->to_ns - 1 &&
	       (!options->process || options->process->pid == event->pid) &&
	       (!options->thread || options->thread->tid == event->tid) && (!options->keep_thread || event->tid % 2);
}

/* Reads at most `limit` events, from `start_ns` on in the cursor's direction. */
static void assert_reads(struct tracerun_trace *trace, struct tracerun_cursor *cursor, const GArray *events,
			 const struct tracerun_options *options, uint64_t start_ns, unsigned limit)
{
	const struct tracerun_event *event;

	for (guint i = 0; i < events->len && limit; i++) {
		const struct expected_event *wanted =
			&g_array_index(events, struct expected_event, options->reverse ? events->len - 1 - i : i);

		if (!is_chosen(options, wanted) ||
		    (options->reverse ? wanted->time_ns > start_ns : wanted->time_ns < start_ns))
			continue;
		assert_int_equal(tracerun_next(cursor, &event, NULL), 1);

		g_autofree char *text = event_describe(trace, event);

		assert_string_equal(text, wanted->text);
		limit--;
	}
	for (int again = 0; limit && again < 2; again++)
		assert_int_equal(tracerun_next(cursor, &event, NULL), 0);
}

static void assert_cursor(struct tracerun_trace *trace, const GArray *events, const struct tracerun_options *options)
{
	struct tracerun_cursor *cursor;

	assert_int_equal(tracerun_cursor_open(&cursor, trace, options, NULL), 0);
	assert_reads(trace, cursor, events, options, options->reverse ? UINT64_MAX : 0, UINT_MAX);
	tracerun_cursor_close(cursor);
}

static uint64_t time_pick(GRand *random, const GArray *events)
{
	uint64_t ns = g_array_index(events, struct expected_event, g_rand_int_range(random, 0, events->len)).time_ns;

	return ns + g_rand_int_range(random, -1, 2);
}

static void every_event_comes_in_time_order_both_ways_with_any_buffer(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < 6; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(generator_t) generator = generator_new();
		g_autoptr(GArray) events = scramble_trace(generator, random, 1 + seed * seed * 8, 6000);
		struct tracerun_trace *trace = generator_open(generator);

		assert_int_equal(tracerun_header(trace)->events, events->len);
		for (size_t size = TRACERUN_BUFFER_MIN; size < 1 << 30; size *= 8) {
			assert_int_equal(tracerun_set_buffer_size(trace, size, NULL), 0);
			assert_cursor(trace, events, TRACERUN_OPTIONS(.reverse = false));
			assert_cursor(trace, events, TRACERUN_OPTIONS(.reverse = true));
		}
		assert_int_equal(tracerun_check(trace, TRACERUN_CHECK_RECORDS, NULL), 0);
		assert_true(tracerun_header(trace)->complete);
	}
}

static struct tracerun_options options_pick(GRand *random, struct tracerun_trace *trace, const GArray *events)
{
	static const enum tracerun_event_type types[] = {TRACERUN_EVENT_alloc, TRACERUN_EVENT_process_exec,
							 TRACERUN_EVENT_mpi_send, 0};
	int choice = (int)g_rand_int(random);
	struct tracerun_options options = *TRACERUN_OPTIONS(.reverse = choice & 1, .types = choice & 2 ? types : NULL,
							    .keep_thread = choice & 4 && choice & 8 ? is_odd : NULL);

	options.from_ns = choice & 16 ? time_pick(random, events) : 0;
	options.to_ns = choice & 32 ? time_pick(random, events) : 0;
	if (choice & 64 && choice & 128)
		options.process = tracerun_process(trace, g_rand_int_range(random, 0, 4));
	if (choice & 256 && choice & 512)
		options.thread = tracerun_thread(trace, g_rand_int_range(random, 1, 9));
	return options;
}

static void filters_and_seeks_give_exactly_the_chosen_events(void **state)
{
	(void)state;
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	g_autoptr(generator_t) generator = generator_new();
	g_autoptr(GArray) events = scramble_trace(generator, random, 9, 3000);
	struct tracerun_trace *trace = generator_open(generator);

	for (int round = 0; round < 200; round++) {
		struct tracerun_options options = options_pick(random, trace, events);
		struct tracerun_cursor *cursor;

		tracerun_set_buffer_size(trace, TRACERUN_BUFFER_MIN << round % 4, NULL);
		assert_cursor(trace, events, &options);
		assert_int_equal(tracerun_cursor_open(&cursor, trace, &options, NULL), 0);
		for (int seek = 0; seek < 4; seek++) {
			uint64_t ns = time_pick(random, events);

			tracerun_seek(cursor, ns);
			assert_reads(trace, cursor, events, &options, ns, 40);
		}
		tracerun_cursor_close(cursor);
	}
}

struct reading {
	struct tracerun_trace *trace;
	uint64_t sum;
};

static void *times_sum(void *data)
{
	struct reading *reading = data;
	const struct tracerun_event *event;
	struct tracerun_cursor *cursor;

	if (tracerun_cursor_open(&cursor, reading->trace, NULL, NULL) == 0)
		while (tracerun_next(cursor, &event, NULL) > 0)
			reading->sum += event->time_ns;
	tracerun_cursor_close(cursor);
	return NULL;
}

static void threads_read_one_trace_with_a_cursor_each(void **state)
{
	(void)state;
	g_autoptr(GRand) random = g_rand_new_with_seed(8);
	g_autoptr(generator_t) generator = generator_new();
	g_autoptr(GArray) events = scramble_trace(generator, random, 5, 5000);
	struct reading mine = {generator_open(generator), 0}, other = mine;
	GThread *thread = g_thread_new("other", times_sum, &other);
	uint64_t sum = 0;

	times_sum(&mine);
	g_thread_join(thread);
	for (guint i = 0; i < events->len; i++)
		sum += g_array_index(events, struct expected_event, i).time_ns;
	assert_int_equal(mine.sum, sum);
	assert_int_equal(other.sum, sum);
}

static void in_one_tick_a_release_comes_before_the_acquisition(void **state)
{
	(void)state;
	g_autoptr(generator_t) generator = generator_new();
	uint32_t process = GENERATE_PROCESS(generator, .pid = 1);
	struct stream_writer *taker = generate_thread(generator, process, 1),
			     *giver = generate_thread(generator, process, 2);
	const struct tracerun_event *event;
	struct tracerun_cursor *cursor;

	WRITE_EVENT(taker, 10, lock_acquire, .lock = 8);
	WRITE_EVENT(giver, 10, lock_release, .lock = 8);
	for (int reverse = 0; reverse < 2; reverse++) {
		tracerun_cursor_open(&cursor, generator_open(generator), TRACERUN_OPTIONS(.reverse = reverse), NULL);
		assert_int_equal(tracerun_next(cursor, &event, NULL), 1);
		assert_int_equal(event->type, reverse ? TRACERUN_EVENT_lock_acquire : TRACERUN_EVENT_lock_release);
		tracerun_cursor_close(cursor);
	}
}

static void errors_are_values(void **state)
{
	(void)state;
	g_autoptr(generator_t) generator = generator_new();
	struct {
		struct tracerun_options known;
		uint64_t newer;
	} options = {.known.size = sizeof(options), .newer = 1};
	const struct tracerun_event *event;
	struct tracerun_cursor *cursor;
	struct tracerun_trace *trace;
	struct tracerun_error error;
	struct rlimit files;

	assert_int_equal(tracerun_open(&trace, "/nonexistent/x.trace", &error), -ENOENT);
	assert_null(trace);
	assert_non_null(strstr(error.message, "/nonexistent/x.trace"));
	assert_int_equal(tracerun_open(&trace, "/dev/null", NULL), -ENOTDIR);
	WRITE_EVENT(generate_thread(generator, GENERATE_PROCESS(generator, .pid = 1), 1), 10, process_exit);
	trace = generator_open(generator);
	assert_int_equal(tracerun_set_buffer_size(trace, 4096, &error), -EINVAL);
	assert_int_equal(tracerun_cursor_open(&cursor, trace, &(struct tracerun_options){0}, &error), -EINVAL);
	assert_int_equal(tracerun_cursor_open(&cursor, trace, &options.known, &error), -E2BIG);
	options.newer = 0;
	assert_int_equal(tracerun_cursor_open(&cursor, trace, &options.known, &error), 0);

	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, files.rlim_max});

	int starved = tracerun_next(cursor, &event, &error);

	setrlimit(RLIMIT_NOFILE, &files);
	assert_int_equal(starved, -EMFILE);
	assert_false(tracerun_header(trace)->damaged);
	tracerun_seek(cursor, 0);
	assert_int_equal(tracerun_next(cursor, &event, &error), 1);
	tracerun_cursor_close(cursor);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_event_comes_in_time_order_both_ways_with_any_buffer),
		cmocka_unit_test(filters_and_seeks_give_exactly_the_chosen_events),
		cmocka_unit_test(threads_read_one_trace_with_a_cursor_each),
		cmocka_unit_test(in_one_tick_a_release_comes_before_the_acquisition),
		cmocka_unit_test(errors_are_values),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
