/* Serves a shard's groups of ranks in turns of many events each. */
#include "core/base/each.h"
#include "core/base/min_heap.h"
#include "core/base/numbers.h"
#include "core/replay/replay_private.h"
#include "format/read/cursor.h"

enum { TURN_EVENTS = 1 << 9 };
enum { PREFETCHED_BYTES = 512 }; /* of the next group's events, which have left the cache since its last turn */

struct turns {
	GPtrArray *cursors;   /* by group */
	struct min_heap next; /* each group's next event, by its time */
	uint64_t served;
	int result;
	struct tracerun_error *error;
};

static void turn_queue(struct turns *turns, uint64_t group, const struct tracerun_event *event)
{
	if (event)
		min_heap_push(&turns->next, (struct min_heap_entry){event->time_ns, group, (void *)event});
}

static const struct tracerun_event *group_next(struct turns *turns, uint64_t group)
{
	const struct tracerun_event *event = NULL;

	if (turns->result >= 0)
		turns->result = tracerun_next(turns->cursors->pdata[group], &event, turns->error);
	return turns->result > 0 ? event : NULL;
}

/* Serves the group up to that time, or a timer, or that many events. Returns how far it got. */
static uint64_t turn_serve(struct tracerun_replay *replay, struct turns *turns, struct min_heap_entry turn,
			   uint64_t until_ns, unsigned most)
{
	const struct tracerun_event *event = turn.item;

	for (; event && most-- && event->time_ns < MIN(until_ns, replay->due_ns); event = group_next(turns, turn.tie)) {
		event_serve(replay, event);
		turns->served++;
	}
	turn_queue(turns, turn.tie, event);
	return event ? event->time_ns : until_ns;
}

static int group_order(const void *a, const void *b)
{
	return ORDER(((const struct min_heap_entry *)a)->tie, ((const struct min_heap_entry *)b)->tie);
}

/* The group that is furthest behind leads. The others catch up in their order, since neighbours talk most. */
static void round_serve(struct tracerun_replay *replay, struct turns *turns, GArray *followers)
{
	struct min_heap_entry leader = turns->next.entries[0];

	min_heap_pop(&turns->next);
	if (leader.key >= replay->due_ns)
		timers_fire(replay, leader.key);

	uint64_t until_ns = turn_serve(replay, turns, leader, UINT64_MAX, TURN_EVENTS);

	until_ns = MIN(until_ns, replay->due_ns);
	for (g_array_set_size(followers, 0); turns->next.size && turns->next.entries->key < until_ns;
	     min_heap_pop(&turns->next))
		g_array_append_vals(followers, turns->next.entries, 1);
	g_array_sort(followers, group_order);
	ARRAY_EACH (const struct min_heap_entry, follower, followers) {
		for (size_t i = 0; follower + 1 < follower_end && i < PREFETCHED_BYTES; i += 64)
			__builtin_prefetch((const char *)follower[1].item + i);
		turn_serve(replay, turns, *follower, until_ns, 2 * TURN_EVENTS);
	}
}

int turns_serve(struct tracerun_replay *replay, struct tracerun_cursor *cursor, struct tracerun_error *error)
{
	const struct job *job = &replay->shard->job;
	g_autoptr(GPtrArray) cursors = cursor_split(cursor, job->groups, job->group_count);
	g_autoptr(GArray) followers = array_new(sizeof(struct min_heap_entry));
	struct min_heap_entry *entries = g_new(struct min_heap_entry, job->group_count);
	struct turns turns = {cursors, {entries, 0}, .error = error};

	for (uint32_t group = 0; group < job->group_count; group++)
		turn_queue(&turns, group, group_next(&turns, group));
	while (turns.next.size && turns.result >= 0 && !replay->stopped) {
		round_serve(replay, &turns, followers);
		replay->time_ns = turns.next.size ? MIN(entries->key, replay->due_ns) : replay->time_ns;
		if (turns.served >= PROGRESS_EVENTS) {
			turns.served = 0;
			hooks_call(replay, &replay->watchers);
		}
	}
	g_free(entries);
	return MIN(turns.result, 0);
}
