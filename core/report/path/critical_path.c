/* The critical path by thread and by activity, and how much of it better balance could remove. */
#include "core/report/activities.h"
#include "core/report/path/path_findings.h"

enum { THREAD_RANK, THREAD_PID, THREAD_TID, THREAD_NAME, THREAD_TIME, THREAD_COMMAND };
static const struct layout threads = {
	.sort_by = THREAD_TIME,
	.columns = COLUMNS([THREAD_RANK] = {"rank", UNIT_ID, "rank", COLUMN_KEY | COLUMN_OPTIONAL},
			   [THREAD_PID] = {"pid", UNIT_ID}, [THREAD_TID] = {"tid", UNIT_ID, "thread"},
			   [THREAD_NAME] = {"name", UNIT_TEXT, "name", COLUMN_KEY | COLUMN_OPTIONAL},
			   [THREAD_TIME] = {"time_ns", UNIT_NS, "on the path", COLUMN_BAR},
			   [THREAD_COMMAND] = {"command", UNIT_TEXT, "command", COLUMN_OPTIONAL}),
};

enum { TIME, IMBALANCE, KIND, REGION, STACK, FROM_STACK, ACTIVITY, DURING, DURING_VIEW };
static const struct layout sites = {
	.sort_by = TIME,
	.columns = COLUMNS(
		[TIME] = {"time_ns", UNIT_NS, "on the path"}, [IMBALANCE] = {"imbalance_ns", UNIT_NS, "imbalance"},
		[KIND] = {"kind", UNIT_TEXT, NULL, COLUMN_KEY}, [REGION] = {"region", UNIT_TEXT, NULL, COLUMN_KEY},
		[STACK] = {"stack", UNIT_STACK, NULL, COLUMN_KEY},
		[FROM_STACK] = {"from_stack", UNIT_STACK, NULL, COLUMN_KEY},
		[ACTIVITY] = {"activity", UNIT_TEXT, "activity"}, DURING_COLUMNS(DURING, DURING_VIEW)),
};

enum { SEGMENT_THREAD, SEGMENT_BEGIN, SEGMENT_END };
static const struct layout segments = {
	.shape = SHAPE_LIST,
	.columns = COLUMNS([SEGMENT_THREAD] = {"thread", UNIT_ID}, [SEGMENT_BEGIN] = {"begin_ns", UNIT_MOMENT},
			   [SEGMENT_END] = {"end_ns", UNIT_MOMENT}),
};

enum { LENGTH, ALL_IMBALANCE, THREADS, SITES, SEGMENTS };
static const struct layout path = {
	.key = "critical_path",
	.title = "Critical path",
	.shape = SHAPE_RECORD,
	.columns = COLUMNS([LENGTH] = {"length_ns", UNIT_NS, "length"},
			   [ALL_IMBALANCE] = {"imbalance_ns", UNIT_NS, "imbalance"},
			   [THREADS] = {"threads", UNIT_TABLE, "By thread", 0, &threads},
			   [SITES] = {"sites", UNIT_TABLE, "By activity", 0, &sites},
			   [SEGMENTS] = {"segments", UNIT_TABLE, NULL, 0, &segments}),
};

static void activity_add(struct report *report, struct row *record, const struct activity *activity)
{
	const struct tracerun_thread *thread = activity_thread(report, activity);
	struct row *row = table_row(row_table(record, THREADS), activity->thread),
		   *site = table_row(row_table(record, SITES), activity->id);

	row_add(record, LENGTH, activity->path_ns);
	row_set(row, THREAD_RANK, thread->process->rank);
	row_set(row, THREAD_PID, thread->process->pid);
	row_set(row, THREAD_TID, thread->tid);
	row_set_text(row, THREAD_NAME, thread->name);
	row_set_text(row, THREAD_COMMAND, thread->process->command);
	row_add(row, THREAD_TIME, activity->path_ns);
	if (!row_get(site, TIME)) {
		g_autofree char *phrase = activity_phrase(report, activity);

		row_set_text(site, KIND, activity_kind_name(activity));
		row_set_text(site, REGION, region_name(report, activity->key.region));
		row_set(site, STACK, activity->key.stack);
		row_set(site, FROM_STACK, activity_is_work(activity) ? activity->key.from_stack : 0);
		row_set_text(site, ACTIVITY, phrase);
	}
	row_add(site, TIME, activity->path_ns);
	activity_during_add(report, activity, true, site, DURING);
}

/* An activity's imbalance is its time on the path, less what the average thread spends on it. */
static void imbalances_find(struct report *report, struct row *record)
{
	const struct table *table = row_table(record, SITES);

	EACH_ACTIVITY (report, activity)
		if (table_find(table, activity->id))
			row_add(table_find(table, activity->id), IMBALANCE, activity->ns);
	for (guint i = 0; i < table_length(table); i++) {
		struct row *site = table_at(table, i);
		uint64_t time_ns = row_get(site, TIME),
			 mean_ns = (uint64_t)row_get(site, IMBALANCE) / MAX(report->graph->participants, 1);

		during_settle(report, site, DURING, time_ns);
		row_set(site, IMBALANCE, time_ns - MIN(mean_ns, time_ns));
		row_add(record, ALL_IMBALANCE, row_get(site, IMBALANCE));
	}
}

static void finish(struct report *report, void *state)
{
	struct row *record = table_row(report_table(report, path.key), 0);

	(void)state;
	path_findings_add(report, record);
	if (report->settings->is_brief)
		return;
	EACH_ACTIVITY (report, activity)
		if (activity->path_ns)
			activity_add(report, record, activity);
	ARRAY_EACH (const struct path_segment, segment, report->graph->segments) {
		struct row *row = table_append(row_table(record, SEGMENTS));

		row_set(row, SEGMENT_THREAD, segment->thread);
		row_set(row, SEGMENT_BEGIN, segment->begin_ns);
		row_set(row, SEGMENT_END, segment->end_ns);
	}
	imbalances_find(report, record);
}

ANALYSIS(critical_path, .section = SECTION_PATH, .layouts = LAYOUTS(&path), .begin = graph_begin, .finish = finish);
