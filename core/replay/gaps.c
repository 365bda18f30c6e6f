/* Raises the beginnings and ends of the gaps in each process's recording. */
#include <glib.h>
#include <tracerun/replay.h>

/* A process has one timer at a time, so memory does not follow the number of gaps. */
struct gap_walk {
	struct tracerun_gap_edge edge;
	bool is_inside;
};

static void walk_resume(struct tracerun_replay *replay, struct gap_walk *walk);

static void gap_end(struct tracerun_replay *replay, void *data)
{
	struct gap_walk *walk = data;

	walk->is_inside = false;
	tracerun_raise(replay, &tracerun_gap_ends, &walk->edge);
	walk->edge.gap++;
	walk_resume(replay, walk);
}

static void gap_begin(struct tracerun_replay *replay, void *data)
{
	struct gap_walk *walk = data;

	walk->is_inside = true;
	tracerun_raise(replay, &tracerun_gap_begins, &walk->edge);
	tracerun_at(replay, walk->edge.gap->end_ns, gap_end, walk);
}

static void walk_resume(struct tracerun_replay *replay, struct gap_walk *walk)
{
	const struct tracerun_process *process = walk->edge.process;
	const struct tracerun_gap *end = process->gaps + process->gap_count;
	bool has_known_end = process->ending == TRACERUN_ENDING_EXIT || process->ending == TRACERUN_ENDING_EXEC;

	while (walk->edge.gap < end && walk->edge.gap->end_ns <= process->begin_ns)
		walk->edge.gap++;
	if (walk->edge.gap < end && !(has_known_end && walk->edge.gap->begin_ns > process->end_ns))
		tracerun_at(replay, walk->edge.gap->begin_ns, gap_begin, walk);
}

static void gaps_start(struct tracerun_replay *replay, void *walks)
{
	const struct tracerun_process *process;

	for (uint32_t i = 0; !tracerun_replay_is_backward(replay) && (process = tracerun_replay_process(replay, i));
	     i++) {
		if (!process->gap_count)
			continue;

		struct gap_walk *walk = g_new0(struct gap_walk, 1);

		walk->edge = (struct tracerun_gap_edge){process, process->gaps};
		g_ptr_array_add(walks, walk);
		walk_resume(replay, walk);
	}
}

static void gaps_finish(struct tracerun_replay *replay, void *data)
{
	const GPtrArray *walks = data;

	for (guint i = 0; i < walks->len; i++) {
		const struct gap_walk *walk = walks->pdata[i];

		if (walk->is_inside)
			tracerun_raise(replay, &tracerun_gap_ends, &walk->edge);
	}
}

static void *gaps_attach(struct tracerun_replay *replay)
{
	GPtrArray *walks = g_ptr_array_new_with_free_func(g_free);

	tracerun_on_start(replay, gaps_start, walks);
	tracerun_on_finish(replay, gaps_finish, walks);
	return walks;
}

static const struct tracerun_pass gaps_pass = {gaps_attach, (GDestroyNotify)g_ptr_array_unref};
const struct tracerun_topic tracerun_gap_begins = {&gaps_pass}, tracerun_gap_ends = {&gaps_pass};
