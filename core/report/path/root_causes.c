/* The code that began each chain of waits, with all the waiting that it led to. */
#include "core/base/numbers.h"
#include "core/report/path/wait_findings.h"

enum { CHAIN_LIMIT = 6 };
/* A chain goes on from a wait that passed on at least one in this many of its length. */
enum { PASSED_SHARE_MIN = 4 };

enum { LINK_RANK, LINK_TID, LINK_PATTERN, LINK_WAIT, LINK_CALL, LINK_OBJECT, LINK_PLACE, LINK_STACK };
static const struct layout links = {
	.shape = SHAPE_SERIES,
	.columns = COLUMNS(
		[LINK_RANK] = {"rank", UNIT_ID, "rank", COLUMN_KEY | COLUMN_OPTIONAL},
		[LINK_TID] = {"tid", UNIT_ID, "thread"}, [LINK_PATTERN] = {"pattern", UNIT_TEXT, "pattern", COLUMN_KEY},
		[LINK_WAIT] = {"wait_ns", UNIT_NS, "waited"},
		[LINK_CALL] = {"call", UNIT_TEXT, "call", COLUMN_OPTIONAL},
		[LINK_OBJECT] = {"object", UNIT_TEXT, "for", COLUMN_OPTIONAL},
		[LINK_PLACE] = {"place", UNIT_TEXT, "in"}, [LINK_STACK] = {"stack", UNIT_STACK, NULL, COLUMN_KEY}),
};

enum {
	COST,
	SHORT_TERM,
	LONG_TERM,
	SAVING,
	IS_ESTIMATED,
	RANK,
	TID,
	KIND,
	REGION,
	STACK,
	FROM_STACK,
	ACTIVITY,
	CHAIN,
	DURING,
	DURING_VIEW
};
static const struct layout causes = {
	.key = "root_causes",
	.title = "Root causes of waiting",
	.if_empty = "No thread waited for another.",
	.sort_by = COST,
	.columns = COLUMNS(
		[COST] = {"cost_ns", UNIT_NS, "cost"}, [SHORT_TERM] = {"short_term_ns", UNIT_NS, "direct"},
		[LONG_TERM] = {"long_term_ns", UNIT_NS, "indirect"},
		[SAVING] = {"estimated_saving_ns", UNIT_NS, "est. saving", COLUMN_OPTIONAL},
		[IS_ESTIMATED] = {"has_estimate", UNIT_FLAG},
		[RANK] = {"rank", UNIT_ID, "rank", COLUMN_KEY | COLUMN_OPTIONAL}, [TID] = {"tid", UNIT_ID},
		[KIND] = {"kind", UNIT_TEXT, NULL, COLUMN_KEY}, [REGION] = {"region", UNIT_TEXT, NULL, COLUMN_KEY},
		[STACK] = {"stack", UNIT_STACK, NULL, COLUMN_KEY},
		[FROM_STACK] = {"from_stack", UNIT_STACK, NULL, COLUMN_KEY},
		[ACTIVITY] = {"activity", UNIT_TEXT, "cause"},
		[CHAIN] = {"chain", UNIT_TABLE, "It held up, in turn", 0, &links}, DURING_COLUMNS(DURING, DURING_VIEW)),
};

/* The waits that a cause led to, its own victim first. */
static unsigned chain_follow(const struct report *report, const struct activity *activity,
			     const struct activity **chain)
{
	unsigned count = 0;

	while (count < CHAIN_LIMIT &&
	       (activity = wait_graph_find(report->graph, activity->victim.thread, activity->victim.id))) {
		for (unsigned i = 0; i < count; i++)
			if (chain[i] == activity)
				return count;
		chain[count++] = activity;
		if (activity->passed_ns < activity->wait_ns / PASSED_SHARE_MIN)
			break;
	}
	return count;
}

static void row_fill(struct report *report, struct row *row, const struct activity *activity)
{
	g_autofree char *phrase = activity_phrase(report, activity);
	const struct activity *chain[CHAIN_LIMIT];

	row_set(row, RANK, activity_thread(report, activity)->process->rank);
	row_set(row, TID, activity_thread(report, activity)->tid);
	row_set_text(row, KIND, activity_kind_name(activity));
	row_set_text(row, REGION, region_name(report, activity->key.region));
	row_set(row, STACK, activity->key.stack);
	row_set(row, FROM_STACK, activity_is_work(activity) ? activity->key.from_stack : 0);
	row_set_text(row, ACTIVITY, phrase);
	for (unsigned i = 0, count = chain_follow(report, activity, chain); i < count; i++) {
		struct row *link = table_append(row_table(row, CHAIN));

		row_set(link, LINK_RANK, activity_thread(report, chain[i])->process->rank);
		row_set(link, LINK_TID, activity_thread(report, chain[i])->tid);
		row_set_text(link, LINK_PATTERN, activity_kind_name(chain[i]));
		row_set(link, LINK_WAIT, chain[i]->wait_ns ?: chain[i]->passed_ns);
		row_set_text(link, LINK_CALL, activity_call(report, chain[i]));
		row_set_text(link, LINK_OBJECT, activity_object(report, chain[i]));
		row_set_text(link, LINK_PLACE, report_place(report, chain[i]->key.stack));
		row_set(link, LINK_STACK, chain[i]->key.stack);
	}
}

static uint64_t row_key(int64_t rank, uint64_t id)
{
	return hash_mix(id, rank);
}

static void finish(struct report *report, void *state)
{
	struct table *table = report_table(report, causes.key);
	g_autoptr(GHashTable) heaviest = g_hash_table_new(NULL, NULL); /* a row's costliest activity */
	g_autoptr(GArray) roots = g_array_new(false, false, sizeof(struct root_cause));

	(void)state;
	EACH_ACTIVITY (report, activity) {
		if (!activity_cost(activity))
			continue;

		struct row *row =
			table_row(table, row_key(activity_thread(report, activity)->process->rank, activity->id));

		g_array_append_vals(roots, (&(struct root_cause){activity, row}), 1);
		row_add(row, COST, activity_cost(activity));
		row_add(row, SHORT_TERM, activity->short_term_ns);
		row_add(row, LONG_TERM, activity->long_term_ns);
		if (report->settings->is_brief)
			continue;

		const struct activity *other = g_hash_table_lookup(heaviest, row);

		activity_during_add(report, activity, false, row, DURING);
		if (!other || activity_cost(activity) > activity_cost(other))
			g_hash_table_insert(heaviest, row, (void *)activity);
	}
	/* They are sorted, and the least that any thread allows is the one that holds. */
	ARRAY_EACH (const struct saving, saving, report->graph->savings) {
		struct row *row = table_find(table, row_key((int64_t)saving->rank, saving->id));

		if (row && !row_get(row, IS_ESTIMATED)) {
			row_set(row, SAVING, saving->ns);
			row_set(row, IS_ESTIMATED, true);
		}
	}
	for (guint i = 0; i < table_length(table) && !report->settings->is_brief; i++) {
		struct row *row = table_at(table, i);

		row_fill(report, row, g_hash_table_lookup(heaviest, row));
		during_settle(report, row, DURING, row_get(row, COST));
	}
	ARRAY_EACH (struct root_cause, root, roots)
		root->saving_ns = row_get(root->row, SAVING);
	wait_findings_add(report, roots);
}

ANALYSIS(root_causes, .section = SECTION_PATH, .order = -1, .layouts = LAYOUTS(&causes), .begin = graph_begin,
	 .finish = finish);
