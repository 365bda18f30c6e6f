/* Finds the computing and the file I/O that stand out in the threads' time. */
#include "core/report/activities.h"
#include "core/report/hot_spot.h"
#include "core/report/time/budget.h"
#include "core/report/time/cpu_findings.h"
#include "core/report/time/time.h"

enum { SLOW_IO_MIN_NS = 100000000 };
enum { LIBC_FRAMES = 3 }; /* that a sample may have beyond the stack of its call */
#define SLOW_IO_SHARE 0.1

/* What the kernel computed in calls that blocked is part of their I/O, and no finding of its own. */
static uint64_t io_time_take(struct report *report, GHashTable *left_by_stack, uint32_t stack, uint64_t most_ns)
{
	for (unsigned i = 0; i <= LIBC_FRAMES && stack; i++, stack = tracerun_stack_caller(report->trace, stack)) {
		char *left = g_hash_table_lookup(left_by_stack, GUINT_TO_POINTER(stack));
		uint64_t ns = MIN(GPOINTER_TO_SIZE(left), most_ns);

		if (ns) {
			g_hash_table_insert(left_by_stack, GUINT_TO_POINTER(stack), left - ns);
			return ns;
		}
	}
	return 0;
}

static void computing_report(struct report *report, const struct row *record)
{
	const struct table *stacks = record->cells[CPU].table, *calls = record->cells[BLOCKING].table;
	g_autoptr(GHashTable) io_ns = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) sampled = g_array_new(false, false, sizeof(struct sampled_stack));

	for (guint i = 0; i < table_length(calls); i++) {
		const struct row *row = table_at(calls, i);
		void *stack = GUINT_TO_POINTER(row_get(row, STACK));

		if (row_get(row, IN_KERNEL))
			g_hash_table_insert(io_ns, stack,
					    (char *)g_hash_table_lookup(io_ns, stack) + row_get(row, IN_KERNEL));
	}
	for (guint i = 0; i < table_length(stacks); i++) {
		const struct row *row = table_at(stacks, i);
		uint64_t stack = row_get(row, CPU_STACK), all_ns = row_get(row, CPU_TIME);
		uint64_t ns = all_ns - io_time_take(report, io_ns, stack, all_ns);

		g_array_append_vals(sampled,
				    (&(struct sampled_stack){stack, ns, row_get(row, CPU_SAMPLES) * ns / all_ns}),
				    stack && ns);
	}

	struct finding *finding = hot_function_report(report, sampled);

	if (finding)
		finding->row =
			table_find(record->cells[FUNCTIONS].table, (uintptr_t)running_function(report, finding->stack));
}

/* A log may go through many files, so the calls from one place count together, under the file that took longest. */
static void slow_io_report(struct report *report, const struct table *calls)
{
	g_autoptr(GHashTable) by_site = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const struct io_site {
		const struct row *top;
		uint64_t ns, running_ns, count;
		bool has_other_files;
	} *worst = NULL;

	for (guint i = 0; i < table_length(calls); i++) {
		const struct row *row = table_at(calls, i);
		void *key =
			row_get(row, IS_FILE) ? GSIZE_TO_POINTER(call_site_culprit(report, row_get(row, STACK))) : NULL;
		struct io_site *site = g_hash_table_lookup(by_site, key);

		if (!row_get(row, IS_FILE))
			continue;
		if (!site)
			g_hash_table_insert(by_site, key, site = g_memdup(&(struct io_site){row}, sizeof(*site)));
		site->ns += row_get(row, WAIT) + row_get(row, IN_KERNEL);
		site->running_ns += row_get(row, IN_KERNEL);
		site->count += row_get(row, COUNT);
		site->has_other_files |= g_strcmp0(row->cells[OBJECT].text, site->top->cells[OBJECT].text) != 0;
		worst = !worst || site->ns > worst->ns ? site : worst;
	}
	if (!worst || worst->ns < SLOW_IO_MIN_NS || busy_share(report, worst->ns) < SLOW_IO_SHARE)
		return;

	g_autofree char *where = call_site_phrase(report, row_get(worst->top, STACK));
	struct finding *finding = report_finding(
		report, FINDING_IO, busy_share(report, worst->ns), row_get(worst->top, STACK),
		"Slow I/O: %s on %s%s took %s.", worst->top->cells[FUNCTION].text, worst->top->cells[OBJECT].text,
		worst->has_other_files ? " and other files" : "", busy_time(report, worst->ns).text);

	finding_explain(finding, "That was %s call%s from %s.", human_count(worst->count).text,
			PLURAL(worst->count, "s"), where);
	if ((double)worst->running_ns >= NOTABLE_SHARE * (double)worst->ns)
		finding_explain(finding, "The kernel computed for %s of that time.",
				human_share((double)worst->running_ns / (double)worst->ns).text);
	finding->culprit = call_site_culprit(report, finding->stack);
	finding->row = worst->top;
	if (report->graph)
		finding->worst = longest_wait_at(report, finding->stack, 0);
}

void time_findings_add(struct report *report, struct row *record)
{
	cpu_shortage_report(report);
	computing_report(report, record);
	slow_io_report(report, row_table(record, BLOCKING));
}
