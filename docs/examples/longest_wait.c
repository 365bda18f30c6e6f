/* Prints a trace's longest wait for a lock. Build: cc longest_wait.c $(pkg-config --cflags --libs tracerun) */
#include <inttypes.h>
#include <stdio.h>
#include <tracerun/replay.h>

struct longest {
	uint64_t ns;
	uint32_t waiter, holder; /* stacks */
};

static void on_wait(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_wait *wait = payload;
	struct longest *longest = data;

	(void)replay;
	if (wait->kind == TRACERUN_WAIT_LOCK && wait->end_ns - wait->begin_ns > longest->ns)
		*longest = (struct longest){wait->end_ns - wait->begin_ns, wait->stack, wait->cause.stack};
}

static const char *function_at(const struct tracerun_trace *trace, uint32_t stack)
{
	const struct tracerun_frame *frame = tracerun_location(trace, stack);

	return frame && frame->function ? frame->function : "?";
}

int main(int argc, char **argv)
{
	struct tracerun_error error = {"usage: longest_wait TRACE"};
	struct tracerun_trace *trace;
	struct tracerun_replay *replay;
	struct longest longest = {0};

	if (argc != 2 || tracerun_open(&trace, argv[1], &error) < 0 || tracerun_replay_open(&replay, trace, &error) < 0)
		return fprintf(stderr, "%s\n", error.message), 2;
	tracerun_on_raised(replay, &tracerun_waits, on_wait, &longest);
	if (tracerun_replay_run(replay, NULL, &error) < 0)
		return fprintf(stderr, "%s\n", error.message), 2;
	printf("%s waited %" PRIu64 " us for a lock that %s held\n", function_at(trace, longest.waiter),
	       longest.ns / 1000, function_at(trace, longest.holder));
	tracerun_replay_close(replay);
	tracerun_close(trace);
	return 0;
}
