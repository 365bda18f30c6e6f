/* Waiting by pattern, thread and call site. */
#include "core/report/activities.h"
#include "core/report/time/budget.h"

enum { TOTAL_PATTERN, TOTAL_WAIT, TOTAL_COUNT };
static const struct layout patterns = {
	.key = "wait_patterns",
	.title = "Waiting by pattern",
	.if_empty = "No thread waited for another.",
	.sort_by = TOTAL_WAIT,
	.columns = COLUMNS([TOTAL_PATTERN] = {"pattern", UNIT_TEXT, "pattern", COLUMN_KEY},
			   [TOTAL_WAIT] = {"wait_ns", UNIT_NS, "waited", COLUMN_BAR},
			   [TOTAL_COUNT] = {"count", UNIT_COUNT, "times"}),
};

enum { PATTERN, RANK, PID, TID, WAIT, COUNT, CALL, OBJECT, STACK };
#define STATE_COLUMNS(heading)                                                                                         \
	COLUMNS([PATTERN] = {"pattern", UNIT_TEXT, "pattern", COLUMN_KEY},                                             \
		[RANK] = {"rank", UNIT_ID, "rank", COLUMN_KEY | COLUMN_OPTIONAL}, [PID] = {"pid", UNIT_ID},            \
		[TID] = {"tid", UNIT_ID, "thread"}, [WAIT] = {"wait_ns", UNIT_NS, heading},                            \
		[COUNT] = {"count", UNIT_COUNT, "times"},                                                              \
		[CALL] = {"call", UNIT_TEXT, "call", COLUMN_KEY | COLUMN_OPTIONAL},                                    \
		[OBJECT] = {"object", UNIT_TEXT, "for", COLUMN_KEY | COLUMN_OPTIONAL},                                 \
		[STACK] = {"stack", UNIT_STACK, "in", COLUMN_KEY})

static const struct layout states = {
	.key = "wait_states", .title = "Wait states", .sort_by = WAIT, .columns = STATE_COLUMNS("waited")};

static const struct layout details = {
	.key = "wait_details",
	.title = "Parts of those waits, completion times and OpenMP's upkeep",
	.sort_by = WAIT,
	.columns = STATE_COLUMNS("time"),
};

static void state_add(struct report *report, const struct layout *layout, const struct activity *activity, uint64_t ns)
{
	const struct tracerun_thread *thread = activity_thread(report, activity);
	uint64_t key =
		hash_mix(hash_mix(hash_mix(1, activity->thread << 8 | activity->key.wait_kind), activity->key.region),
			 activity->key.stack);
	const char *object = activity_object(report, activity);
	struct row *row = table_row(report_table(report, layout->key),
				    hash_mix(hash_mix(key, activity->key.subject),
					     (uint64_t)activity->key.name << 32 | activity->key.function));

	row_set_text(row, PATTERN, activity_kind_name(activity));
	row_set(row, RANK, thread->process->rank);
	row_set(row, PID, thread->process->pid);
	row_set(row, TID, thread->tid);
	row_add(row, WAIT, ns);
	row_add(row, COUNT, activity->count);
	row_set_text(row, CALL, activity_call(report, activity));
	row_set_text(row, OBJECT, object);
	row_set(row, STACK, activity->key.stack);
}

static void finish(struct report *report, void *state)
{
	(void)state;
	if (report->settings->is_brief)
		return;
	EACH_ACTIVITY (report, activity) {
		if (activity->key.kind == ACTIVITY_WAIT && activity->key.wait_kind == TRACERUN_WAIT_OMP_IDLE &&
		    activity->ns && report_covers(report, activity_thread(report, activity)))
			state_add(report, &details, activity, activity->ns);
		if (!activity->wait_ns)
			continue;
		state_add(report, activity_has(activity, WAIT_DETAIL) ? &details : &states, activity,
			  activity->wait_ns);
		if (activity_has(activity, WAIT_DETAIL))
			continue;

		struct row *total =
			table_row(report_table(report, patterns.key), g_str_hash(activity_kind_name(activity)));

		row_set_text(total, TOTAL_PATTERN, activity_kind_name(activity));
		row_add(total, TOTAL_WAIT, activity->wait_ns);
		row_add(total, TOTAL_COUNT, activity->count);
	}

	const struct table *totals = report_table(report, patterns.key);
	const struct row *top = NULL;

	for (guint i = 0; i < table_length(totals); i++)
		if (!top || row_get(table_at(totals, i), TOTAL_WAIT) > row_get(top, TOTAL_WAIT))
			top = table_at(totals, i);
	/* The causes say more, where they are shown. */
	if (top && !(report->settings->sections & 1U << SECTION_PATH))
		report_finding(report, FINDING_WAIT, busy_share(report, row_get(top, TOTAL_WAIT)), 0,
			       "Waiting: the costliest pattern is %s, with %s. tracereport --path says who caused it.",
			       top->cells[TOTAL_PATTERN].text, busy_time(report, row_get(top, TOTAL_WAIT)).text)
			->row = top;
}

ANALYSIS(wait_states, .section = SECTION_WAITS, .layouts = LAYOUTS(&patterns, &states, &details), .begin = graph_begin,
	 .finish = finish);
