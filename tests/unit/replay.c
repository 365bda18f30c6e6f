/* Subscriptions, directions, ranges and passes. */
#include "tests/support/generate.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <tracerun/replay.h>

#include <cmocka.h>

/* Thread 1 has events at 10, 30 and 50, and thread 2, on another host, at 20 and 40. */
static struct tracerun_trace *two_threads(struct generator *generator)
{
	struct stream_writer *first = generate_thread(generator, GENERATE_PROCESS(generator, .pid = 1), 1);

	WRITE_EVENT(first, 10, alloc, .address = 16, .size = 1, .stack = generate_stack(generator, "main>make"));
	WRITE_EVENT(first, 30, free, 16);
	WRITE_EVENT(first, 50, process_exit);
	generate_part(generator, "other");

	struct stream_writer *second = generate_thread(generator, GENERATE_PROCESS(generator, .pid = 2), 2);

	generate_stack(generator, "shifts>the>ids");
	WRITE_EVENT(second, 20, alloc, .address = 32, .size = 2, .stack = generate_stack(generator, "main>make"));
	WRITE_EVENT(second, 40, free, 32);
	return generator_open(generator);
}

static void log_event(struct tracerun_replay *replay, const struct tracerun_event *event, void *log)
{
	assert_int_equal(tracerun_replay_time(replay), event->time_ns);
	g_string_append_printf(log, "%s@%d ", tracerun_event_name(event->type), (int)event->time_ns);
}

static void log_finish(struct tracerun_replay *replay, void *log)
{
	g_string_append_printf(log, "end@%d", (int)tracerun_replay_time(replay));
}

static struct tracerun_replay *replay_of(struct tracerun_trace *trace)
{
	struct tracerun_replay *replay;

	assert_int_equal(tracerun_replay_open(&replay, trace, NULL), 0);
	return replay;
}

static void assert_run(struct tracerun_replay *replay, const struct tracerun_options *options, GString *log,
		       const char *wanted)
{
	tracerun_on_finish(replay, log_finish, log);
	assert_int_equal(tracerun_replay_run(replay, options, NULL), 0);
	assert_string_equal(log->str, wanted);
	tracerun_replay_close(replay);
}

static void assert_heap_events(struct tracerun_trace *trace, const struct tracerun_options *options, const char *wanted)
{
	g_autoptr(GString) log = g_string_new(NULL);
	struct tracerun_replay *replay = replay_of(trace);

	tracerun_on(replay, TRACERUN_EVENT_alloc, log_event, log);
	tracerun_on(replay, TRACERUN_EVENT_free, log_event, log);
	assert_run(replay, options, log, wanted);
}

static void runs_either_way_over_a_thread_or_a_range(void **state)
{
	g_autoptr(generator_t) generator = generator_new();
	struct tracerun_trace *trace = two_threads(generator);

	(void)state;
	assert_true(tracerun_header(trace)->complete);
	assert_heap_events(trace, NULL, "alloc@10 alloc@20 free@30 free@40 end@50");
	assert_heap_events(trace, TRACERUN_OPTIONS(.reverse = true), "free@40 free@30 alloc@20 alloc@10 end@0");
	assert_heap_events(trace, TRACERUN_OPTIONS(.thread = tracerun_thread(trace, 2)), "alloc@20 free@40 end@50");
	assert_heap_events(trace, TRACERUN_OPTIONS(.from_ns = 20, .to_ns = 40), "alloc@20 free@30 end@40");
}

static void log_stack(struct tracerun_replay *replay, const struct tracerun_event *event, void *log)
{
	g_autofree char *text = generated_stack_text(tracerun_replay_trace(replay), event->as.alloc.stack);

	g_string_append_printf(log, "%s=%d ", text, (int)event->as.alloc.stack);
}

static void processes_share_one_call_tree(void **state)
{
	g_autoptr(generator_t) generator = generator_new();
	g_autoptr(GString) log = g_string_new(NULL);
	struct tracerun_replay *replay = replay_of(two_threads(generator));

	(void)state;
	tracerun_on(replay, TRACERUN_EVENT_alloc, log_stack, log);
	assert_run(replay, NULL, log, "main>make=2 main>make=2 end@50");
}

static const struct tracerun_pass summing;
static const struct tracerun_topic sums = {&summing};

static void sum_add(struct tracerun_replay *replay, const struct tracerun_event *event, void *sum)
{
	*(uint64_t *)sum += event->as.alloc.size;
	tracerun_raise(replay, &sums, sum);
}

static void *summing_attach(struct tracerun_replay *replay)
{
	uint64_t *sum = g_new0(uint64_t, 1);

	tracerun_on(replay, TRACERUN_EVENT_alloc, sum_add, sum);
	return sum;
}

static const struct tracerun_pass summing = {.attach = summing_attach, .release = g_free};

static void log_sum(struct tracerun_replay *replay, const void *sum, void *log)
{
	(void)replay;
	g_string_append_printf(log, "sum=%d ", (int)*(const uint64_t *)sum);
}

static void listeners_share_one_pass(void **state)
{
	g_autoptr(generator_t) generator = generator_new();
	g_autoptr(GString) log = g_string_new(NULL);
	struct tracerun_replay *replay = replay_of(two_threads(generator));

	(void)state;
	assert_false(tracerun_has_listeners(replay, &sums));
	tracerun_on_raised(replay, &sums, log_sum, log);
	tracerun_on_raised(replay, &sums, log_sum, log);
	tracerun_on(replay, TRACERUN_EVENT_alloc, log_event, log);
	assert_run(replay, NULL, log, "sum=1 sum=1 alloc@10 sum=3 sum=3 alloc@20 end@50");
}

static void stop(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	(void)event, (void)data;
	tracerun_replay_stop(replay);
}

static void stops_when_asked_and_runs_only_once(void **state)
{
	g_autoptr(generator_t) generator = generator_new();
	struct tracerun_replay *replay = replay_of(two_threads(generator));

	(void)state;
	tracerun_on(replay, TRACERUN_EVENT_free, stop, NULL);
	assert_int_equal(tracerun_replay_run(replay, &(struct tracerun_options){0}, NULL), -EINVAL);
	assert_int_equal(tracerun_replay_run(replay, NULL, NULL), 0);
	assert_int_equal(tracerun_replay_time(replay), 30);
	assert_int_equal(tracerun_replay_run(replay, NULL, NULL), -EALREADY);
	tracerun_replay_close(replay);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runs_either_way_over_a_thread_or_a_range),
		cmocka_unit_test(processes_share_one_call_tree),
		cmocka_unit_test(listeners_share_one_pass),
		cmocka_unit_test(stops_when_asked_and_runs_only_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
