/* What the replay needs of a cursor, beyond the public interface. */
#pragma once

#include <glib.h>
#include <tracerun/read.h>

/* After tracerun_next: takes the events that follow that one both in order and in memory, and returns the last. */
const struct tracerun_event *cursor_take_run(struct tracerun_cursor *cursor);

/*
 * One cursor for each group of processes, in place of this unread one, whose buffer they share. `groups` is by process
 * index. Free the array before closing the cursor.
 */
GPtrArray *cursor_split(struct tracerun_cursor *cursor, const uint32_t *groups, uint32_t group_count);
