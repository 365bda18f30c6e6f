/* A user of the reader library, in C that is also C++. It counts the events by thread, by process and all together. */
#include <stdio.h>
#include <string.h>
#include <tracerun/read.h>

static struct tracerun_error error;

static long events_count(struct tracerun_trace *trace, const struct tracerun_process *process,
			 const struct tracerun_thread *thread)
{
	const struct tracerun_event *event;
	struct tracerun_options options;
	struct tracerun_cursor *cursor;
	long count = 0;

	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.process = process;
	options.thread = thread;
	if (tracerun_cursor_open(&cursor, trace, &options, &error) < 0)
		return -1;
	while (tracerun_next(cursor, &event, &error) > 0)
		count++;
	tracerun_cursor_close(cursor);
	return count;
}

int main(int argc, char **argv)
{
	const struct tracerun_process *process;
	struct tracerun_trace *trace;
	long by_process = 0, by_thread = 0;

	if (argc != 2 || tracerun_open(&trace, argv[1], &error) < 0 || tracerun_init_processes(trace, &error) < 0 ||
	    tracerun_set_buffer_size(trace, 1 << 20, &error) < 0) {
		printf("failed: %s\n", error.message);
		return 3;
	}
	for (uint32_t i = 0; (process = tracerun_process(trace, i)); i++) {
		by_process += events_count(trace, process, NULL);
		for (uint32_t j = 0; j < process->thread_count; j++)
			by_thread += events_count(trace, NULL, process->threads[j]);
	}
	printf("format %u, buffer %zu, events %ld %ld %ld\n", tracerun_header(trace)->format_version,
	       tracerun_get_buffer_size(trace), events_count(trace, NULL, NULL), by_process, by_thread);
	tracerun_close(trace);
	return 0;
}
