/* The timeline as a whole, with the heap, the life of processes, and what the trace lacks. */
#include "cli/export/timeline.h"

#include "cli/export/heap_curve.h"

void timeline_on(struct timeline *timeline, struct tracerun_replay *replay, enum tracerun_event_type type,
		 tracerun_callback *callback)
{
	if (timeline->exporter->wants[type])
		tracerun_on(replay, type, callback, timeline);
}

void timeline_mark(struct timeline *timeline, const struct tracerun_event *event, const char *category,
		   const char *name)
{
	if (canvas_shows(timeline->canvas, event->thread, event->time_ns, event->time_ns))
		canvas_draw(timeline->canvas, event->thread,
			    (struct slice){name ?: tracerun_event_name(event->type), category, event->time_ns,
					   .is_instant = true, .stack = event_stack(event), .shows_callers = !name,
					   .details = details_add_event(timeline_details(timeline, false),
									timeline->exporter->trace, event)});
}

static void on_block(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	struct timeline *timeline = data;

	(void)replay;
	if (timeline->exporter->request->keeps_all)
		timeline_mark(timeline, event, "heap", NULL);
	else if (event->type == TRACERUN_EVENT_alloc || event->type == TRACERUN_EVENT_map)
		timeline->blocks += canvas_shows(timeline->canvas, event->thread, event->time_ns, event->time_ns);
}

static void on_heap_point(const struct tracerun_process *process, uint64_t time_ns, uint64_t bytes, void *canvas)
{
	canvas_count(canvas, process, TRACK_BYTES, "heap", time_ns, (double)bytes);
}

static void on_life(struct tracerun_replay *replay, const struct tracerun_event *event, void *timeline)
{
	(void)replay;
	timeline_mark(timeline, event, "process", NULL);
}

static void on_lost(struct tracerun_replay *replay, const struct tracerun_event *event, void *timeline)
{
	(void)replay;
	timeline_mark(timeline, event, "missing", "events lost");
}

static void on_gap(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_gap_edge *edge = payload;
	struct timeline *timeline = data;
	g_autofree char *title = gap_title(edge->gap);

	canvas_draw_aside(
		timeline->canvas, edge->process, NULL, "not recorded",
		(struct slice){g_intern_string(title), "missing", edge->gap->begin_ns, tracerun_replay_time(replay)});
}

static void residents_draw(struct timeline *timeline)
{
	const struct exporter *exporter = timeline->exporter;
	const struct tracerun_process *process;

	for (uint32_t i = 0; exporter->wants[TRACERUN_EVENT_alloc] && (process = tracerun_process(exporter->trace, i));
	     i++)
		for (uint32_t j = 0; j < process->resident_count; j++)
			canvas_count(timeline->canvas, process, TRACK_BYTES, "resident", process->resident[j].time_ns,
				     (double)process->resident[j].bytes);
}

static void omissions_note(const struct timeline *timeline)
{
	struct exporter *exporter = timeline->exporter;

	if (timeline->brief_holds)
		exporter_note(exporter, "Left out: %s uncontended hold%s of a lock, shorter than %s. --all keeps them.",
			      human_count(timeline->brief_holds).text, PLURAL(timeline->brief_holds, "s"),
			      human_time(exporter->request->min_hold_ns).text);
	if (timeline->blocks)
		exporter_note(exporter, "Left out: %s single allocation%s; a counter shows the heap. --all keeps them.",
			      human_count(timeline->blocks).text, PLURAL(timeline->blocks, "s"));
	if (timeline->has_forgotten_links)
		exporter_note(exporter, "The program has so many links that one unused for long may lack its arrow.");
}

int timeline_write(struct exporter *exporter, const struct painter *painter)
{
	struct tracerun_replay *replay;
	int result = tracerun_replay_open(&replay, exporter->trace, exporter->error);

	if (result < 0)
		return result;

	struct timeline timeline = {exporter, canvas_new(exporter, painter), {g_string_new(NULL), g_string_new(NULL)}};

	timeline_waits_attach(&timeline, replay);
	timeline_zones_attach(&timeline, replay);
	timeline_mpi_attach(&timeline, replay);
	heap_curve_follow(exporter, replay, on_heap_point, timeline.canvas);
	for (enum tracerun_event_type type = TRACERUN_EVENT_alloc; type <= TRACERUN_EVENT_unmap; type++)
		timeline_on(&timeline, replay, type, on_block);
	for (enum tracerun_event_type type = TRACERUN_EVENT_process_exec; type <= TRACERUN_EVENT_process_exit; type++)
		timeline_on(&timeline, replay, type, on_life);
	tracerun_on(replay, TRACERUN_EVENT_lost, on_lost, &timeline);
	tracerun_on_raised(replay, &tracerun_gap_ends, on_gap, &timeline);
	result = exporter_replay(exporter, replay, NULL);
	residents_draw(&timeline);
	omissions_note(&timeline);
	canvas_close(timeline.canvas);
	tracerun_replay_close(replay);
	g_string_free(timeline.details[0], true);
	g_string_free(timeline.details[1], true);
	g_array_unref(timeline.demands);
	g_hash_table_unref(timeline.spans);
	g_hash_table_unref(timeline.links[0]);
	g_hash_table_unref(timeline.links[1]);
	return result;
}
