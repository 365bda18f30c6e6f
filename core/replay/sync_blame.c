#include "core/replay/sync_blame.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

enum { MERGE_SLACK = 8 };

static int holder_order(const void *left, const void *right)
{
	const struct tracerun_blame *a = left, *b = right;

	return ORDER(a->thread ? a->thread->id : 0, b->thread ? b->thread->id : 0) ?: ORDER(a->stack, b->stack);
}

static int time_order(const void *left, const void *right)
{
	const struct tracerun_blame *a = left, *b = right;

	return ORDER(a->from_ns, b->from_ns) ?: holder_order(a, b);
}

/* Leaves one entry for each thread and stack. */
static void blames_merge(GArray *blames)
{
	struct tracerun_blame *items = (struct tracerun_blame *)blames->data;
	guint last = 0;

	if (blames->len < 2)
		return;
	g_array_sort(blames, holder_order);
	for (guint i = 1; i < blames->len; i++) {
		if (holder_order(&items[last], &items[i])) {
			items[++last] = items[i];
			continue;
		}
		items[last].ns += items[i].ns;
		items[last].from_ns = MIN(items[last].from_ns, items[i].from_ns);
		items[last].to_ns = MAX(items[last].to_ns, items[i].to_ns);
	}
	g_array_set_size(blames, last + 1);
}

static void turn_add(struct turn *turn, const void *blames, guint count)
{
	if (!turn->blames)
		turn->blames = g_array_new(false, false, sizeof(struct tracerun_blame));
	g_array_append_vals(turn->blames, blames, count);
	if (turn->blames->len > 2 * turn->merged_length + MERGE_SLACK) {
		blames_merge(turn->blames);
		turn->merged_length = turn->blames->len;
	}
}

void turn_join(struct turns *turns, struct turn *turn, uint64_t now_ns)
{
	*turn = (struct turn){.earlier = turns->last, .begin_ns = now_ns};
	*(turns->last ? &turns->last->later : &turns->first) = turn;
	turns->last = turn;
}

void turn_blames(const struct turn *turn, uint64_t end_ns, GArray *blames)
{
	g_array_set_size(blames, 0);
	for (; turn; turn = turn->later) {
		for (guint i = 0; turn->blames && i < turn->blames->len; i++) {
			struct tracerun_blame blame = g_array_index(turn->blames, struct tracerun_blame, i);

			/* A wait for a shared lock can turn out to have ended early, when its process was killed. */
			if (blame.from_ns >= end_ns)
				continue;
			if (blame.to_ns > end_ns) {
				blame.ns = (unsigned __int128)blame.ns * (end_ns - blame.from_ns) /
					   (blame.to_ns - blame.from_ns);
				blame.to_ns = end_ns;
			}
			g_array_append_val(blames, blame);
		}
	}
	blames_merge(blames);
	if (blames->len > 1)
		g_array_sort(blames, time_order);
}

void turn_leave(struct turns *turns, struct turn *turn)
{
	if (turn->earlier && turn->blames)
		turn_add(turn->earlier, turn->blames->data, turn->blames->len);
	g_clear_pointer(&turn->blames, g_array_unref);
	*(turn->earlier ? &turn->earlier->later : &turns->first) = turn->later;
	*(turn->later ? &turn->later->earlier : &turns->last) = turn->earlier;
}

void turns_charge(struct turns *turns, struct tracerun_blame holder, uint32_t sharers)
{
	for (struct turn *turn = turns->last; turn && holder.from_ns < holder.to_ns; turn = turn->earlier) {
		struct tracerun_blame part = holder;

		part.from_ns = MAX(holder.from_ns, turn->begin_ns);
		if (part.from_ns >= part.to_ns)
			continue;
		part.ns = (part.to_ns - part.from_ns) / sharers;
		turn_add(turn, &part, 1);
		holder.to_ns = part.from_ns;
	}
}
