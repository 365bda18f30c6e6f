/* Prints the most heap that a cursor with the given buffer uses, forwards and backwards. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracerun/read.h>

static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

int main(int argc, char **argv)
{
	const struct tracerun_event *event;
	struct tracerun_cursor *cursor;
	struct tracerun_trace *trace;

	if (argc != 3 || tracerun_open(&trace, argv[1], NULL) < 0 || tracerun_init_processes(trace, NULL) < 0 ||
	    tracerun_set_buffer_size(trace, strtoul(argv[2], NULL, 10), NULL) < 0)
		return 1;

	size_t before = heap_in_use(), most = before;

	for (int reverse = 0; reverse < 2; reverse++) {
		tracerun_cursor_open(&cursor, trace, TRACERUN_OPTIONS(.reverse = reverse), NULL);
		for (unsigned count = 0; tracerun_next(cursor, &event, NULL) > 0; count++)
			if (count % 1000 == 0 && heap_in_use() > most)
				most = heap_in_use();
		tracerun_cursor_close(cursor);
	}
	printf("%zu\n", most - before);
	tracerun_close(trace);
	return 0;
}
