#include "cli/dump/events.h"
#include "cli/dump/info.h"
#include "tests/fuzz/common/input.h"

static void cursor_exercise(struct tracerun_trace *trace, bool reverse)
{
	const struct tracerun_event *event;
	struct tracerun_cursor *cursor;

	g_assert_true(tracerun_cursor_open(&cursor, trace, TRACERUN_OPTIONS(.reverse = reverse), NULL) == 0);
	for (uint64_t start = reverse ? UINT64_MAX : 0, pass = 0; pass < 2; pass++) {
		for (uint64_t last = start; tracerun_next(cursor, &event, NULL) > 0; last = event->time_ns) {
			g_assert_true(reverse ? event->time_ns <= last : event->time_ns >= last);
			g_assert_true(event->time_ns >= event->thread->begin_ns &&
				      event->time_ns <= event->thread->end_ns);
			g_assert_true(event->time_ns <= tracerun_header(trace)->duration_ns);
			g_assert_nonnull(tracerun_event_name(event->type));
		}
		tracerun_seek(cursor, start = tracerun_header(trace)->duration_ns / 2);
	}
	tracerun_cursor_close(cursor);
}

void trace_exercise(const char *path)
{
	struct tracerun_trace *trace;

	if (tracerun_open(&trace, path, NULL) == 0 && tracerun_init_processes(trace, NULL) == 0) {
		bool json = tracerun_header(trace)->events % 2;

		events_print(trace, NULL, (struct dump_style){.json = json, .stacks = true}, NULL);
		(json ? info_print_json : info_print)(trace);
		gaps_say(trace);
		tracerun_set_buffer_size(trace, TRACERUN_BUFFER_MIN, NULL);
		cursor_exercise(trace, false);
		cursor_exercise(trace, true);
		tracerun_check(trace, TRACERUN_CHECK_RECORDS, NULL);
	}
	tracerun_close(trace);
}
