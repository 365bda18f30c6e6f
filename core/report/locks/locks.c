/* Locks, by the time that threads waited for them, and whose holding that time went to. */
#include "core/report/locks/locks.h"

#include "core/base/numbers.h"
#include "core/report/activities.h"
#include "core/report/histogram.h"
#include "core/report/locks/helpers.h"
#include "core/report/sync_words.h"
#include "core/report/time/budget.h"

#define SHARE_MIN 0.005 /* of the run, for a caveat */

static const struct layout holders = {
	.sort_by = HOLDER_CAUSED,
	.columns = COLUMNS(
		[HOLDER_CAUSED] = {"caused_wait_ns", UNIT_NS, "caused"},
		[HOLDER_RETAKE] = {"caused_retake_ns", UNIT_NS, "retakes", COLUMN_OPTIONAL},
		[HOLDER_COUNT] = {"acquisitions", UNIT_COUNT, "taken"}, [HOLDER_HOLD] = {"hold_ns", UNIT_NS, "held"},
		[HOLDER_LONGEST] = {"hold_max_ns", UNIT_NS, NULL, COLUMN_MAXIMUM},
		[HOLDER_SHARED] = {"shared", UNIT_FLAG, "reader", COLUMN_OPTIONAL},
		[HOLDER_STACK] = {"stack", UNIT_STACK, "in", COLUMN_KEY}, DURING_COLUMNS(DURING, DURING_VIEW)),
};

static const struct layout waiters = {
	.sort_by = WAITER_WAIT,
	.columns =
		COLUMNS([WAITER_WAIT] = {"wait_ns", UNIT_NS, "waited"}, [WAITER_COUNT] = {"waits", UNIT_COUNT, "times"},
			[WAITER_LONGEST] = {"wait_max_ns", UNIT_NS, "longest", COLUMN_MAXIMUM},
			[WAITER_SHARED] = {"shared", UNIT_FLAG, "reader", COLUMN_OPTIONAL},
			[WAITER_STACK] = {"stack", UNIT_STACK, "in", COLUMN_KEY}),
};

enum {
	PERCENTILE_OF,
	PERCENTILE_COUNT,
	PERCENTILE_TOTAL,
	PERCENTILE_P50,
	PERCENTILE_P90,
	PERCENTILE_P99,
	PERCENTILE_MAX
};
static const struct layout percentiles = {
	.shape = SHAPE_SERIES,
	.columns = COLUMNS([PERCENTILE_OF] = {"of", UNIT_TEXT, "of", COLUMN_KEY},
			   [PERCENTILE_COUNT] = {"count", UNIT_COUNT, "count"},
			   [PERCENTILE_TOTAL] = {"total_ns", UNIT_NS, "total"},
			   [PERCENTILE_P50] = {"p50_ns", UNIT_NS, "median", COLUMN_MAXIMUM},
			   [PERCENTILE_P90] = {"p90_ns", UNIT_NS, "90%", COLUMN_MAXIMUM},
			   [PERCENTILE_P99] = {"p99_ns", UNIT_NS, "99%", COLUMN_MAXIMUM},
			   [PERCENTILE_MAX] = {"max_ns", UNIT_NS, "longest", COLUMN_MAXIMUM}),
};

static const struct layout locks = {
	.key = "locks",
	.title = "Locks, by the time that threads waited for them",
	.if_empty = "No lock was recorded.",
	.sort_by = WAIT,
	.columns = COLUMNS([NAME] = {"name", UNIT_TEXT, "lock", COLUMN_KEY},
			   [KIND] = {"kind", UNIT_TEXT, "kind", COLUMN_KEY}, [WAIT] = {"wait_ns", UNIT_NS, "waited"},
			   [HANDOFF] = {"handoff_ns", UNIT_NS, "hand-off"}, [HOLD] = {"hold_ns", UNIT_NS, "held"},
			   [ACQUISITIONS] = {"acquisitions", UNIT_COUNT, "taken"},
			   [CONTENDED] = {"contended", UNIT_COUNT, "contended"},
			   [FAILED] = {"failed", UNIT_COUNT, "failed", COLUMN_OPTIONAL},
			   [INSTANCES] = {"instances", UNIT_COUNT, "locks"},
			   [RETAKE] = {"retake_ns", UNIT_NS, "retakes", COLUMN_OPTIONAL},
			   [SHARED_ACQUISITIONS] = {"shared_acquisitions", UNIT_COUNT},
			   [SHARED_WAIT] = {"shared_wait_ns", UNIT_NS}, [MADE] = {"stack", UNIT_STACK},
			   [HOLDERS] = {"holders", UNIT_TABLE, "Holders, by the waiting they caused", 0, &holders},
			   [WAITERS] = {"waiters", UNIT_TABLE, "Waiters", 0, &waiters},
			   [PERCENTILES] = {"percentiles", UNIT_TABLE, "Percentiles", 0, &percentiles}),
};

/* Each is followed by its twin for readers. */
enum measure { WAITS, READ_WAITS, HOLDS, READ_HOLDS, MEASURES };

struct lock_stats {
	struct row *row;
	struct histogram histograms[MEASURES];
};

enum { RECENT_HOLDERS = 1024 };

struct holder_rows {
	const struct row *lock;
	struct row *holder;
};

struct state {
	struct report *report;
	struct lock_classes *classes;
	struct table *parts;			  /* the rows of `sums` */
	GArray *sums;				  /* of struct lock_stats, by class as the run found them */
	struct histogram (*histograms)[MEASURES]; /* by final class */
	uint64_t unknown_ns;
	struct trails *trails;			   /* null while following: they live in a file */
	struct holder_rows recent[RECENT_HOLDERS]; /* a cache, by stack */
};

static struct lock_stats *stats_of(struct state *state, const struct tracerun_object *lock)
{
	const struct lock_class *class = lock_class_of(state->classes, lock);

	if (class->index >= state->sums->len)
		g_array_set_size(state->sums, class->index + 1);

	struct lock_stats *stats = &g_array_index(state->sums, struct lock_stats, class->index);

	if (!stats->row)
		stats->row = table_row(state->parts, class->index);
	return stats;
}

static struct row *stack_row(struct row *lock, unsigned table, unsigned column, uint32_t stack)
{
	struct row *row = table_row(row_table(lock, table), stack);

	row_set(row, column, stack);
	return row;
}

static struct row *holder_of(struct state *state, struct row *lock, uint32_t stack)
{
	struct holder_rows *recent = &state->recent[stack % RECENT_HOLDERS];

	if (recent->lock != lock || recent->holder->key != stack)
		*recent = (struct holder_rows){lock, stack_row(lock, HOLDERS, HOLDER_STACK, stack)};
	return recent->holder;
}

static void row_raise(struct row *row, unsigned column, uint64_t value)
{
	row_set(row, column, MAX((uint64_t)row_get(row, column), value));
}

static void on_hold(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_hold *hold = payload;
	struct state *state = data;
	uint64_t start_ns = sync_scope_start(state->report, hold->thread);

	(void)replay;
	if (hold->end_ns < start_ns || !hold->acquisitions || !report_covers(state->report, hold->thread))
		return;

	uint64_t ns = hold->end_ns - MAX(hold->begin_ns, start_ns);
	uint64_t count = hold->begin_ns >= start_ns ? hold->acquisitions : 0;
	struct lock_stats *stats = stats_of(state, hold->lock);
	struct row *holder = holder_of(state, stats->row, hold->stack);

	row_add(stats->row, HOLD, ns);
	row_add(stats->row, ACQUISITIONS, count);
	row_add(stats->row, SHARED_ACQUISITIONS, hold->shared ? count : 0);
	row_add(holder, HOLDER_HOLD, ns);
	row_add(holder, HOLDER_COUNT, count);
	row_raise(holder, HOLDER_LONGEST, ns);
	row_set(holder, HOLDER_SHARED, hold->shared);
	if (hold->outcome != TRACERUN_OUTCOME_UNKNOWN)
		histogram_add(&stats->histograms[HOLDS + hold->shared], ns);
}

/* Returns their sum. */
static uint64_t blames_add(struct state *state, struct row *lock, const struct tracerun_wait *wait, uint64_t start_ns)
{
	uint64_t sum = 0;

	for (const struct tracerun_blame *blame = wait->blames; blame < wait->blames + wait->blame_count; blame++) {
		uint64_t ns = blame->ns;

		if (blame->to_ns <= start_ns)
			continue;
		if (blame->from_ns < start_ns)
			ns = (unsigned __int128)ns * (blame->to_ns - start_ns) / (blame->to_ns - blame->from_ns);

		struct row *holder = holder_of(state, lock, blame->stack);
		/* Where only contention is recorded, a hold is not known while it lasts. */
		uint32_t hold_stack = tracerun_header(state->report->trace)->contended_only ? 0 : blame->stack;

		row_add(holder, wait->retake ? HOLDER_RETAKE : HOLDER_CAUSED, ns);
		if (state->trails)
			during_add_interval(holder, DURING, state->trails,
					    &(struct tracerun_blame){blame->thread, blame->stack, ns,
								     MAX(blame->from_ns, start_ns), blame->to_ns},
					    hold_stack);
		state->unknown_ns += blame->thread ? 0 : ns;
		sum += ns;
	}
	return sum;
}

static void on_wait(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_wait *wait = payload;
	struct state *state = data;
	uint64_t start_ns = sync_scope_start(state->report, wait->thread);

	(void)replay;
	if (wait->kind != TRACERUN_WAIT_LOCK || !wait->object || wait->end_ns < start_ns ||
	    !report_covers(state->report, wait->thread))
		return;

	struct lock_stats *stats = stats_of(state, wait->object);
	uint64_t ns = wait->end_ns - MAX(wait->begin_ns, start_ns);
	uint64_t held_ns = blames_add(state, stats->row, wait, start_ns);

	if (wait->retake) {
		row_add(stats->row, RETAKE, held_ns);
		return;
	}

	struct row *waiter = stack_row(stats->row, WAITERS, WAITER_STACK, wait->stack);

	row_add(stats->row, WAIT, ns);
	row_add(stats->row, SHARED_WAIT, wait->shared ? ns : 0);
	row_add(stats->row, HANDOFF, ns - MIN(held_ns, ns));
	row_add(stats->row, CONTENDED,
		wait->outcome == TRACERUN_OUTCOME_DONE || wait->outcome == TRACERUN_OUTCOME_OPEN);
	row_add(stats->row, FAILED, wait->outcome == TRACERUN_OUTCOME_FAILED);
	row_add(waiter, WAITER_WAIT, ns);
	row_add(waiter, WAITER_COUNT, 1);
	row_raise(waiter, WAITER_LONGEST, ns);
	row_set(waiter, WAITER_SHARED, wait->shared);
	if (wait->outcome != TRACERUN_OUTCOME_UNKNOWN)
		histogram_add(&stats->histograms[WAITS + wait->shared], ns);
}

static void stats_clear(void *stats)
{
	for (enum measure measure = 0; measure < MEASURES; measure++)
		histogram_clear(&((struct lock_stats *)stats)->histograms[measure]);
}

static void *begin(struct report *report, struct tracerun_replay *replay)
{
	struct state *state = g_new(struct state, 1);

	*state = (struct state){report, lock_classes_of(report, replay), table_new(&locks, report->trace),
				array_new(sizeof(struct lock_stats)),
				.trails = report->settings->follows ? NULL : tracerun_require(replay, &trails_pass)};
	g_array_set_clear_func(state->sums, stats_clear);
	report_needs_budget(report, replay);
	tracerun_on_raised(replay, &tracerun_holds, on_hold, state);
	tracerun_on_raised(replay, &tracerun_waits, on_wait, state);
	return state;
}

static int column_order(const void *left, const void *right, void *column)
{
	int64_t a = row_get(*(struct row *const *)left, GPOINTER_TO_UINT(column));
	int64_t b = row_get(*(struct row *const *)right, GPOINTER_TO_UINT(column));

	return ORDER(b, a);
}

void table_sort_by(struct table *table, unsigned column)
{
	if (table)
		g_ptr_array_sort_with_data(table->rows, column_order, GUINT_TO_POINTER(column));
}

/* A settled one has its view. */
void holder_settle(struct report *report, struct row *holder)
{
	if (!report->settings->follows && !holder->cells[DURING_VIEW].table)
		during_settle(report, holder, DURING, row_get(holder, HOLDER_CAUSED) + row_get(holder, HOLDER_RETAKE));
}

static void row_finish(struct report *report, struct row *lock, const struct lock_class *class,
		       const struct histogram *histograms)
{
	static const char *const names[2][MEASURES] = {{"wait", "read wait", "hold", "read hold"},
						       {"write wait", "read wait", "write hold", "read hold"}};

	row_set_text(lock, NAME, class->name);
	row_set_text(lock, KIND, class->kind_name);
	row_set(lock, INSTANCES, class->instances);
	row_set(lock, MADE, class->first.stack);
	table_sort_by(lock->cells[HOLDERS].table, HOLDER_HOLD);
	for (guint i = 0; !report->settings->is_brief && i < table_length(lock->cells[HOLDERS].table); i++)
		holder_settle(report, table_at(lock->cells[HOLDERS].table, i));
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		const struct histogram *histogram = &histograms[measure];

		if (!histogram->count)
			continue;

		struct row *row = table_append(row_table(lock, PERCENTILES));

		row_set_text(row, PERCENTILE_OF, names[class->first.lock_kind == TRACERUN_LOCK_RWLOCK][measure]);
		row_set(row, PERCENTILE_COUNT, histogram->count);
		row_set(row, PERCENTILE_TOTAL, histogram->sum);
		percentiles_set(row, PERCENTILE_P50, histogram);
	}
}

static void helpers_learn(struct report *report, const struct table *table)
{
	g_autoptr(GArray) holdings = g_array_new(false, false, sizeof(struct holding));

	for (guint i = 0; i < table_length(table); i++) {
		const struct table *rows = table_at(table, i)->cells[HOLDERS].table;

		for (guint j = 0; j < table_length(rows); j++) {
			const struct row *row = table_at(rows, j);
			struct holding holding = {i, row_get(row, HOLDER_STACK), row_get(row, HOLDER_COUNT),
						  row_get(row, HOLDER_CAUSED)};

			g_array_append_val(holdings, holding);
		}
	}
	lock_helpers_learn(report, holdings);
}

/* The helpers are learnt here, so that every section's findings pass over them. */
static void gather(struct report *report, void *data)
{
	struct state *state = data;
	struct table *table = report_table(report, locks.key);

	state->histograms = g_malloc0_n(lock_classes_count(state->classes), sizeof(*state->histograms));
	for (guint i = 0; i < table_length(state->parts); i++) {
		const struct row *part = table_at(state->parts, i);
		uint32_t final = lock_class_renumber(state->classes, part->key);

		row_merge(table_row(table, final), part);
		for (enum measure measure = 0; measure < MEASURES; measure++)
			histogram_merge(&state->histograms[final][measure],
					&g_array_index(state->sums, struct lock_stats, part->key).histograms[measure]);
	}
	table_gather_sums(report, table);
	helpers_learn(report, table);
	histograms_gather(report->shard, (struct histogram *)state->histograms,
			  (size_t)lock_classes_count(state->classes) * MEASURES);
	shard_sum(report->shard, &state->unknown_ns, sizeof(state->unknown_ns));
}

static void finish(struct report *report, void *data)
{
	struct state *state = data;
	struct table *table = report_table(report, locks.key);

	for (guint i = 0; i < table_length(table); i++) {
		struct row *lock = table_at(table, i);

		row_finish(report, lock, lock_class_at(state->classes, lock->key), state->histograms[lock->key]);
	}
	table_sort_by(table, HOLD);
	lock_findings_add(report, table);
	if (tracerun_header(report->trace)->contended_only && table_length(table))
		report_caveat(report,
			      "Only contended locks were recorded, so acquisitions and hold times are lower bounds, "
			      "and a holder that did not have to wait is named by where it unlocked.");
	if (state->unknown_ns >= WAIT_MIN_NS && report_share(report, state->unknown_ns) >= SHARE_MIN)
		report_caveat(report, "For %s of the waiting for locks, the holder is not in the trace.",
			      human_time(state->unknown_ns).text);
}

static void release(void *data)
{
	struct state *state = data;

	table_free(state->parts);
	g_array_unref(state->sums);
	for (size_t i = 0; state->histograms && i < (size_t)lock_classes_count(state->classes) * MEASURES; i++)
		histogram_clear(&state->histograms[i / MEASURES][i % MEASURES]);
	g_free(state->histograms);
	g_free(state);
}

ANALYSIS(locks, .section = SECTION_LOCKS, .layouts = LAYOUTS(&locks), .can_follow = true, .begin = begin,
	 .gather = gather, .finish = finish, .release = release);
