/* Regions of every paradigm, and spans, markers, counters, frames and links. */
#include "cli/export/keys.h"
#include "cli/export/timeline.h"

/* At least this many of the latest links are remembered, and at most twice as many. */
enum { LINKS_LIMIT = 1 << 18 };
/* The bytes of metadata that a zone collects. */
enum { DETAILS_LIMIT = 4096 };

struct span {
	struct pair key; /* the process and the program's id */
	const struct tracerun_thread *thread;
	struct slice slice;
};

/* Where a link was last seen. */
struct link {
	struct pair key;
	const struct tracerun_thread *thread;
	uint64_t time_ns;
};

static void link_follow(struct timeline *timeline, const struct tracerun_event *event, uint64_t id)
{
	uint32_t process = event->thread->process->index;

	if (!id || !canvas_shows(timeline->canvas, event->thread, event->time_ns, event->time_ns))
		return;

	const struct link *last =
		pairs_find(timeline->links[0], process, id) ?: pairs_find(timeline->links[1], process, id);
	struct slice arrival = {
		"link", "link", event->time_ns, .is_instant = true,
		.details = detail_add(timeline_details(timeline, false), "link", TRACERUN_ARG_UNSIGNED, id)};

	if (last) {
		struct slice departure = arrival;

		departure.begin_ns = last->time_ns;
		canvas_draw_cause(timeline->canvas, last->thread, departure, event->thread, &arrival);
		canvas_draw(timeline->canvas, event->thread, arrival);
	}
	if (g_hash_table_size(timeline->links[0]) == LINKS_LIMIT) {
		timeline->has_forgotten_links |= g_hash_table_size(timeline->links[1]) > 0;
		g_hash_table_unref(timeline->links[1]);
		timeline->links[1] = timeline->links[0];
		timeline->links[0] = pairs_new(g_free);
	}
	*(struct link *)pairs_get(timeline->links[0], process, id, sizeof(*last)) =
		(struct link){{process, id}, event->thread, event->time_ns};
}

static struct slice zone_slice(const struct timeline *timeline, const struct tracerun_event *event, uint64_t id,
			       const char *args, uint64_t link)
{
	const struct tracerun_region *region = tracerun_region(timeline->exporter->trace, id);
	GString *details = details_add_args(g_string_new(NULL), args);

	return (struct slice){region ? region->name : "unknown",
			      (region ? tracerun_paradigm_name(region->paradigm) : NULL) ?: "unknown",
			      event->time_ns,
			      .stack = event_stack(event),
			      .shows_callers = region && region->paradigm == TRACERUN_PARADIGM_MPI,
			      .details = detail_add_text(details, "domain", region ? region->domain : NULL),
			      .link = link};
}

static void on_visit_begin(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_event *event = tracerun_replay_event(replay);
	const struct tracerun_ev_enter *enter = &event->as.enter;
	struct timeline *timeline = data;

	(void)payload;
	if (!exporter_covers(timeline->exporter, event->thread))
		return;
	canvas_push(timeline->canvas, event->thread,
		    zone_slice(timeline, event, enter->region, enter->args, enter->link));
	link_follow(timeline, event, enter->link);
}

static void on_visit(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_visit *visit = payload;
	struct timeline *timeline = data;
	struct slice *slice = canvas_top(timeline->canvas, visit->thread);

	(void)replay;
	if (!slice)
		return;
	detail_add_text(slice->details, "outcome", visit->has_left ? NULL : "unfinished");
	canvas_pop(timeline->canvas, visit->thread, visit->leave_ns);
}

static void span_draw(struct timeline *timeline, struct span *span, uint64_t end_ns)
{
	span->slice.end_ns = end_ns;
	canvas_draw_aside(timeline->canvas, span->thread->process, NULL, "spans", span->slice);
}

static void on_span_begin(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	const struct tracerun_ev_span_begin *begin = &event->as.span_begin;
	struct timeline *timeline = data;

	(void)replay;
	if (!exporter_covers(timeline->exporter, event->thread))
		return;

	struct span *span = pairs_get(timeline->spans, event->thread->process->index, begin->span, sizeof(*span));

	if (span->thread) {
		span->slice.is_instant = true;
		canvas_draw(timeline->canvas, span->thread, span->slice);
		g_string_free(span->slice.details, true);
	}
	span->thread = event->thread;
	span->slice = zone_slice(timeline, event, begin->region, begin->args, begin->link);
	link_follow(timeline, event, begin->link);
}

static void on_span_end(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	struct timeline *timeline = data;
	struct span *span = pairs_find(timeline->spans, event->thread->process->index, event->as.span_end.span);

	(void)replay;
	if (span) {
		span_draw(timeline, span, event->time_ns);
		g_hash_table_remove(timeline->spans, span);
	}
}

static void spans_finish(struct tracerun_replay *replay, void *data)
{
	struct timeline *timeline = data;
	GHashTableIter each;
	struct span *span;

	for (g_hash_table_iter_init(&each, timeline->spans); g_hash_table_iter_next(&each, (void **)&span, NULL);) {
		detail_add_text(span->slice.details, "outcome", "unfinished");
		span_draw(timeline, span, MIN(tracerun_replay_time(replay), span->thread->process->end_ns));
	}
}

static void span_free(void *span)
{
	g_string_free(((struct span *)span)->slice.details, true);
	g_free(span);
}

static const char *name_of(const struct timeline *timeline, const struct tracerun_event *event)
{
	return tracerun_string(timeline->exporter->trace, event->as.values[0]) ?: tracerun_event_name(event->type);
}

static void on_marker(struct tracerun_replay *replay, const struct tracerun_event *event, void *timeline)
{
	(void)replay;
	timeline_mark(timeline, event, tracerun_event_name(event->type), name_of(timeline, event));
	if (event->type == TRACERUN_EVENT_marker)
		link_follow(timeline, event, event->as.marker.link);
}

static void on_counter(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	struct timeline *timeline = data;
	const struct tracerun_metric *metric = tracerun_metric_of(replay, event);

	canvas_count(timeline->canvas, event->thread->process, TRACK_COUNTER,
		     metric->domain ? canvas_phrase(timeline->canvas, metric->domain, metric->name) : metric->name,
		     event->time_ns, event->as.counter.value);
}

static void on_frame(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	const struct tracerun_ev_frame *frame = &event->as.frame;
	struct timeline *timeline = data;
	const char *name = name_of(timeline, event);
	uint64_t end_ns = event->time_ns - MIN(frame->since_end_ns, event->time_ns);

	(void)replay;
	if (frame->duration_ns && exporter_covers(timeline->exporter, event->thread))
		canvas_draw_aside(timeline->canvas, event->thread->process, NULL,
				  canvas_phrase(timeline->canvas, "frames:", name),
				  (struct slice){name, "frame", end_ns - MIN(frame->duration_ns, end_ns), end_ns});
}

/* What is not about the innermost zone becomes an instant. */
static void on_metadata(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	const struct tracerun_ev_metadata *metadata = &event->as.metadata;
	struct timeline *timeline = data;
	struct slice *zone = canvas_top(timeline->canvas, event->thread);

	(void)replay;
	if (zone && (metadata->link ? metadata->link == zone->link : !metadata->scope) &&
	    zone->details->len < DETAILS_LIMIT)
		details_add_args(zone->details, metadata->args);
	else
		timeline_mark(timeline, event, "metadata", NULL);
}

static void on_link(struct tracerun_replay *replay, const struct tracerun_event *event, void *timeline)
{
	(void)replay;
	if (event->as.link.subject)
		timeline_mark(timeline, event, "link", "relation");
	else
		link_follow(timeline, event, event->as.link.link);
}

void timeline_zones_attach(struct timeline *timeline, struct tracerun_replay *replay)
{
	timeline->spans = pairs_new(span_free);
	timeline->links[0] = pairs_new(g_free);
	timeline->links[1] = pairs_new(g_free);
	if (timeline->exporter->wants[TRACERUN_EVENT_enter]) {
		tracerun_on_raised(replay, &tracerun_visit_begins, on_visit_begin, timeline);
		tracerun_on_raised(replay, &tracerun_visits, on_visit, timeline);
	}
	tracerun_require(replay, &tracerun_metrics);
	timeline_on(timeline, replay, TRACERUN_EVENT_span_begin, on_span_begin);
	tracerun_on(replay, TRACERUN_EVENT_span_end, on_span_end, timeline);
	timeline_on(timeline, replay, TRACERUN_EVENT_marker, on_marker);
	timeline_on(timeline, replay, TRACERUN_EVENT_histogram, on_marker);
	timeline_on(timeline, replay, TRACERUN_EVENT_counter, on_counter);
	timeline_on(timeline, replay, TRACERUN_EVENT_frame, on_frame);
	timeline_on(timeline, replay, TRACERUN_EVENT_metadata, on_metadata);
	timeline_on(timeline, replay, TRACERUN_EVENT_link, on_link);
	tracerun_on_finish(replay, spans_finish, timeline);
}
