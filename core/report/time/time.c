/* All of every thread's time: its four states, the functions that ran, and the calls that blocked. */
#include "core/report/time/time.h"

#include "core/report/activities.h"
#include "core/report/sync_words.h"
#include "core/report/time/budget.h"

/* CPU time that goes this long without a sample was not being sampled. */
enum { UNSAMPLED_NS = 200000000 };

enum { PID, TID, RANK, NAME, WALL, FIRST_STATE, COMMAND = FIRST_STATE + STATES, THREAD_SAMPLES };
static const struct layout threads = {
	.sort_by = FIRST_STATE + STATE_RUNNING,
	.columns = COLUMNS([PID] = {"pid", UNIT_ID}, [TID] = {"tid", UNIT_ID, "thread"},
			   [RANK] = {"rank", UNIT_ID, "rank", COLUMN_KEY | COLUMN_OPTIONAL},
			   [NAME] = {"name", UNIT_TEXT, "name", COLUMN_KEY | COLUMN_OPTIONAL},
			   [WALL] = {"wall_ns", UNIT_NS, "wall"},
			   [FIRST_STATE + STATE_RUNNING] = {"running_ns", UNIT_NS, "running"},
			   [FIRST_STATE + STATE_RUNNABLE] = {"runnable_ns", UNIT_NS, "runnable"},
			   [FIRST_STATE + STATE_BLOCKED] = {"blocked_ns", UNIT_NS, "blocked"},
			   [FIRST_STATE + STATE_UNKNOWN] = {"unknown_ns", UNIT_NS, "unknown", COLUMN_OPTIONAL},
			   [COMMAND] = {"command", UNIT_TEXT, "command", COLUMN_KEY},
			   [THREAD_SAMPLES] = {"samples", UNIT_COUNT}),
};

enum { HOT_TIME, HOT_SAMPLES, HOT_FUNCTION, HOT_STACK };
static const struct layout functions = {
	.sort_by = HOT_TIME,
	.columns = COLUMNS([HOT_TIME] = {"time_ns", UNIT_NS, "running", COLUMN_BAR},
			   [HOT_SAMPLES] = {"samples", UNIT_COUNT, "samples"},
			   [HOT_FUNCTION] = {"function", UNIT_TEXT, "function", COLUMN_KEY},
			   [HOT_STACK] = {"stack", UNIT_STACK, "most often at"}),
};

static const struct layout cpu = {
	.sort_by = CPU_TIME,
	.columns = COLUMNS([CPU_STACK] = {"stack", UNIT_STACK, NULL, COLUMN_KEY}, [CPU_TIME] = {"time_ns", UNIT_NS},
			   [CPU_SAMPLES] = {"samples", UNIT_COUNT}),
};

static const struct layout blocking = {
	.sort_by = WAIT,
	.columns = COLUMNS([WAIT] = {"wait_ns", UNIT_NS, "blocked"},
			   [IN_KERNEL] = {"running_ns", UNIT_NS, "running", COLUMN_OPTIONAL},
			   [COUNT] = {"count", UNIT_COUNT, "times"},
			   [BYTES] = {"bytes", UNIT_BYTES, "bytes", COLUMN_OPTIONAL},
			   [FUNCTION] = {"function", UNIT_TEXT, "call", COLUMN_KEY},
			   [OBJECT] = {"object", UNIT_TEXT, "on", COLUMN_KEY | COLUMN_OPTIONAL},
			   [STACK] = {"stack", UNIT_STACK, "in", COLUMN_KEY}, [IS_FILE] = {"file_io", UNIT_FLAG}),
};

static const struct layout time_layout = {
	.key = "time",
	.title = "Where the threads' time went",
	.shape = SHAPE_RECORD,
	.columns = COLUMNS([ALL_WALL] = {"wall_ns", UNIT_NS, "all threads"},
			   [ALL_FIRST_STATE + STATE_RUNNING] = {"running_ns", UNIT_NS, "running"},
			   [ALL_FIRST_STATE + STATE_RUNNABLE] = {"runnable_ns", UNIT_NS, "runnable"},
			   [ALL_FIRST_STATE + STATE_BLOCKED] = {"blocked_ns", UNIT_NS, "blocked"},
			   [ALL_FIRST_STATE + STATE_UNKNOWN] = {"unknown_ns", UNIT_NS, "unknown"},
			   [ALL_SAMPLES] = {"samples", UNIT_COUNT, "samples"},
			   [THREADS] = {"threads", UNIT_TABLE, "By thread", 0, &threads},
			   [FUNCTIONS] = {"functions", UNIT_TABLE, "Running, by function", 0, &functions},
			   [BLOCKING] = {"blocking", UNIT_TABLE, "Blocked, by call", 0, &blocking},
			   [CPU] = {"cpu", UNIT_TABLE, NULL, 0, &cpu}),
};

struct file_wait {
	struct row *row;
	uint64_t ns;
};

/* A thread's CPU time is shared equally among its samples, when it ends. */
struct sampled_thread {
	struct row *row;
	struct table *scratch; /* has the row, if no table will be shown: there may be very many threads */
	GHashTable *counts;    /* by stack */
	uint64_t sampled_ns, since_sample_ns;
	GArray *file_waits; /* since its last slice; null before the first */
};

struct state {
	struct report *report;
	struct lock_classes *classes;
	GHashTable *live; /* by thread id */
	struct table *threads, *cpu, *blocking;
	GHashTable *class_of_row;
};

static void sampled_free(void *data)
{
	struct sampled_thread *thread = data;

	g_hash_table_unref(thread->counts);
	g_clear_pointer(&thread->file_waits, g_array_unref);
	table_free(thread->scratch);
	g_free(thread);
}

static struct sampled_thread *sampled_of(struct state *state, const struct tracerun_thread *thread)
{
	struct sampled_thread *sampled = g_hash_table_lookup(state->live, GUINT_TO_POINTER(thread->id));

	if (sampled)
		return sampled;
	sampled = g_new(struct sampled_thread, 1);
	*sampled = (struct sampled_thread){
		.scratch = state->report->settings->is_brief ? table_new(&threads, state->report->trace) : NULL,
		.counts = g_hash_table_new(NULL, NULL)};
	sampled->row = table_append(sampled->scratch ?: state->threads);
	g_hash_table_insert(state->live, GUINT_TO_POINTER(thread->id), sampled);
	row_set(sampled->row, PID, thread->process->pid);
	row_set(sampled->row, TID, thread->tid);
	row_set(sampled->row, RANK, thread->process->rank);
	row_set_text(sampled->row, NAME, thread->name);
	row_set_text(sampled->row, COMMAND, thread->process->command);
	return sampled;
}

static void cpu_add(struct state *state, uint32_t stack, uint64_t ns, uint64_t samples)
{
	struct row *row = ns ? table_row(state->cpu, stack) : NULL;

	if (row) {
		row_set(row, CPU_STACK, stack);
		row_add(row, CPU_TIME, ns);
		row_add(row, CPU_SAMPLES, samples);
	}
}

static void samples_weigh(struct state *state, struct sampled_thread *thread)
{
	uint64_t samples = row_get(thread->row, THREAD_SAMPLES), given_ns = 0;
	GHashTableIter each;
	void *stack, *count;

	thread->sampled_ns += thread->since_sample_ns < UNSAMPLED_NS ? thread->since_sample_ns : 0;
	for (g_hash_table_iter_init(&each, thread->counts); samples && g_hash_table_iter_next(&each, &stack, &count);) {
		uint64_t ns = thread->sampled_ns / samples * GPOINTER_TO_SIZE(count);

		cpu_add(state, GPOINTER_TO_UINT(stack), ns, GPOINTER_TO_SIZE(count));
		given_ns += ns;
	}
	/* Less than that is only rounding. */
	if (row_get(thread->row, FIRST_STATE + STATE_RUNNING) - given_ns >= samples)
		cpu_add(state, 0, row_get(thread->row, FIRST_STATE + STATE_RUNNING) - given_ns, 0);
}

/* Only in file I/O does the kernel compute for long in a call that also sleeps. */
static void file_waits_divide(GArray *waits, uint64_t running_ns)
{
	const struct file_wait *first = (struct file_wait *)waits->data, *end = first + waits->len;
	uint64_t all_ns = 0;

	for (const struct file_wait *wait = first; wait < end; wait++)
		all_ns += wait->ns;
	for (const struct file_wait *wait = first; wait < end; wait++) {
		uint64_t ns = (unsigned __int128)wait->ns * MIN(running_ns, all_ns) / all_ns;

		row_add(wait->row, WAIT, -(int64_t)ns);
		row_add(wait->row, IN_KERNEL, ns);
	}
	g_array_set_size(waits, 0);
}

static void slice_add(struct state *state, struct sampled_thread *thread, const struct time_slice *slice,
		      uint64_t parts[STATES])
{
	uint64_t blocked_ns = row_get(thread->row, FIRST_STATE + STATE_BLOCKED);
	uint64_t waking_ns = MIN(slice->waking_ns, blocked_ns + parts[STATE_BLOCKED]);

	parts[STATE_RUNNABLE] += waking_ns;
	parts[STATE_BLOCKED] -= waking_ns;
	for (enum time_state i = 0; i < STATES; i++) {
		row_add(thread->row, WALL, parts[i]);
		row_add(thread->row, FIRST_STATE + i, parts[i]);
	}
	if (thread->file_waits && thread->file_waits->len)
		file_waits_divide(thread->file_waits, MIN(slice->ran_in_waits_ns, parts[STATE_RUNNING]));
	thread->since_sample_ns += parts[STATE_RUNNING];
	if (tracerun_header(state->report->trace)->samples_user_time_only)
		thread->since_sample_ns -= MIN(slice->system_ns, parts[STATE_RUNNING]);
	if (slice->is_sampled && slice->end_ns < state->report->to_ns + 1) {
		void *stack = GUINT_TO_POINTER(slice->stack);

		g_hash_table_insert(thread->counts, stack, (char *)g_hash_table_lookup(thread->counts, stack) + 1);
		row_add(thread->row, THREAD_SAMPLES, 1);
		thread->sampled_ns += thread->since_sample_ns < UNSAMPLED_NS ? thread->since_sample_ns : 0;
		thread->since_sample_ns = 0;
	}
}

static void on_slice(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct time_slice *slice = payload;
	struct state *state = data;
	uint64_t parts[STATES];
	void *id = GUINT_TO_POINTER(slice->thread->id);

	(void)replay;
	if (slice_divide(state->report, slice, parts))
		slice_add(state, sampled_of(state, slice->thread), slice, parts);
	if (slice->is_last && g_hash_table_contains(state->live, id)) {
		samples_weigh(state, g_hash_table_lookup(state->live, id));
		g_hash_table_remove(state->live, id);
	}
}

static void on_wait(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_wait *wait = payload;
	struct state *state = data;
	struct report *report = state->report;
	uint64_t begin_ns = MAX(wait->begin_ns, sync_scope_start(report, wait->thread)),
		 end_ns = MIN(wait->end_ns, report->to_ns);

	(void)replay;
	if (begin_ns >= end_ns || !wait_blocks(wait) || !report_covers(report, wait->thread))
		return;

	const struct lock_class *class = wait->object ? lock_class_of(state->classes, wait->object) : NULL;
	uint64_t key = hash_mix(hash_mix(wait->kind, (uint64_t)wait->stack << 32 | wait->function),
				(uint64_t)wait->name << 32 | (class ? class->index + 1 : 0));
	struct row *row = table_row(state->blocking, key);

	if (!row_get(row, COUNT)) {
		row_set_text(row, FUNCTION,
			     tracerun_string(report->trace, wait->function) ?: tracerun_wait_kind_name(wait->kind));
		row_set_text(row, OBJECT, tracerun_string(report->trace, wait->name));
		row_set(row, STACK, wait->stack);
		row_set(row, IS_FILE, wait_is(wait, WAIT_OWN) && wait->name);
		if (class)
			g_hash_table_insert(state->class_of_row, row, GUINT_TO_POINTER(class->index));
	}
	row_add(row, COUNT, 1);
	row_add(row, WAIT, end_ns - begin_ns);
	row_add(row, BYTES, wait->bytes);
	if (row_get(row, IS_FILE) && wait->outcome != TRACERUN_OUTCOME_OPEN) {
		struct sampled_thread *thread = sampled_of(state, wait->thread);

		thread->file_waits = thread->file_waits ?: g_array_new(false, false, sizeof(struct file_wait));
		g_array_append_vals(thread->file_waits, (&(struct file_wait){row, end_ns - begin_ns}), 1);
	}
}

static void *begin(struct report *report, struct tracerun_replay *replay)
{
	struct state *state = g_new(struct state, 1);

	*state = (struct state){report,
				lock_classes_of(report, replay),
				g_hash_table_new_full(NULL, NULL, NULL, sampled_free),
				table_new(&threads, report->trace),
				table_new(&cpu, report->trace),
				table_new(&blocking, report->trace),
				g_hash_table_new(NULL, NULL)};
	report_needs_budget(report, replay);
	tracerun_on_raised(replay, &time_slices, on_slice, state);
	tracerun_on_raised(replay, &tracerun_waits, on_wait, state);
	return state;
}

static void gather(struct report *report, void *data)
{
	struct state *state = data;
	GHashTableIter each;
	void *row, *index;

	for (g_hash_table_iter_init(&each, state->class_of_row); g_hash_table_iter_next(&each, &row, &index);)
		row_set_text(row, OBJECT,
			     lock_class_at(state->classes, lock_class_renumber(state->classes, GPOINTER_TO_UINT(index)))
				     ->name);
	table_gather(report, state->threads);
	table_gather(report, state->cpu);
	table_gather(report, state->blocking);
}

static uint64_t text_key(const struct row *row, unsigned column)
{
	return g_str_hash(row->cells[column].text ?: "");
}

static int thread_order(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return ORDER(row_get(a, RANK), row_get(b, RANK)) ?: ORDER(row_get(a, TID), row_get(b, TID))
		       ?: ORDER(row_get(a, WALL), row_get(b, WALL));
}

static void functions_fill(struct report *report, const struct table *stacks, struct table *table)
{
	for (guint i = 0; i < table_length(stacks); i++) {
		const struct row *stack = table_at(stacks, i);
		const char *function = running_function(report, row_get(stack, CPU_STACK));
		struct row *row = table_row(table, (uintptr_t)function);

		if (!row_get(row, HOT_TIME)) {
			row_set_text(row, HOT_FUNCTION, function ?: "(not sampled)");
			row_set(row, HOT_STACK, row_get(stack, CPU_STACK));
		}
		row_add(row, HOT_TIME, row_get(stack, CPU_TIME));
		row_add(row, HOT_SAMPLES, row_get(stack, CPU_SAMPLES));
	}
}

static void doubts_tell(struct report *report, const struct row *record)
{
	double unknown =
		(double)row_get(record, ALL_FIRST_STATE + STATE_UNKNOWN) / (double)MAX(row_get(record, ALL_WALL), 1);

	if (report->settings->sections == 1U << SECTION_TIME && unknown >= NOTABLE_SHARE)
		report_caveat(report, "Of the threads' time, %s is unknown: %s.", human_share(unknown).text,
			      row_get(record, ALL_FIRST_STATE + STATE_RUNNING)
				      ? "it lies in gaps, or after a thread was last seen"
				      : "the class cpu was not recorded");
	if (tracerun_header(report->trace)->samples_user_time_only)
		report_caveat(
			report,
			"On this kernel only time outside system calls can be sampled, so the rest has no stacks.");
}

/* The rows are put in an order that does not depend on the shards, which the ranking keeps among equals. */
static void finish(struct report *report, void *data)
{
	struct state *state = data;
	struct row *record = table_row(report_table(report, time_layout.key), 0);

	g_ptr_array_sort(state->threads->rows, thread_order);
	for (guint i = 0; i < table_length(state->threads); i++) {
		const struct row *thread = table_at(state->threads, i);

		row_merge(table_append(row_table(record, THREADS)), thread);
		for (unsigned part = 0; part <= STATES; part++)
			row_add(record, ALL_WALL + part, row_get(thread, WALL + part));
		row_add(record, ALL_SAMPLES, row_get(thread, THREAD_SAMPLES));
	}
	for (guint i = 0; i < table_length(state->cpu); i++)
		row_merge(table_row(row_table(record, CPU), row_get(table_at(state->cpu, i), CPU_STACK)),
			  table_at(state->cpu, i));
	for (guint i = 0; i < table_length(state->blocking); i++) {
		const struct row *row = table_at(state->blocking, i);

		row_merge(table_row(row_table(record, BLOCKING),
				    hash_mix(hash_mix(row_get(row, STACK), text_key(row, FUNCTION)),
					     text_key(row, OBJECT))),
			  row);
	}
	table_sort_by_key(row_table(record, BLOCKING));
	table_sort_by_key(row_table(record, CPU));
	table_sort(row_table(record, CPU));
	functions_fill(report, row_table(record, CPU), row_table(record, FUNCTIONS));
	table_sort(row_table(record, BLOCKING));
	time_findings_add(report, record);
	doubts_tell(report, record);
}

static void release(void *data)
{
	struct state *state = data;

	g_hash_table_unref(state->live);
	g_hash_table_unref(state->class_of_row);
	table_free(state->threads);
	table_free(state->cpu);
	table_free(state->blocking);
	g_free(state);
}

ANALYSIS(time, .section = SECTION_TIME, .layouts = LAYOUTS(&time_layout), .begin = begin, .gather = gather,
	 .finish = finish, .release = release);
