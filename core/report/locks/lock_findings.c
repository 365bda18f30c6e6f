/* Words the findings on the locks that were waited for most. */
#include "core/report/activities.h"
#include "core/report/locks/locks.h"
#include "core/report/sync_words.h"
#include "core/report/time/budget.h"

enum { FINDINGS_LIMIT = 3 };

static struct phrase share_of_that(double share)
{
	struct phrase phrase;

	g_snprintf(phrase.text, sizeof(phrase.text), "%s of that", human_share(share).text);
	return phrase;
}

/* Rows that were gathered from shards have other keys. */
static struct row *holder_row(const struct row *lock, uint32_t stack)
{
	guint at = 0;

	while (row_get(table_at(lock->cells[HOLDERS].table, at), HOLDER_STACK) != stack)
		at++;
	return table_at(lock->cells[HOLDERS].table, at);
}

static void holder_explain(struct report *report, struct finding *finding, struct row *holder, double share)
{
	holder_settle(report, holder);

	g_auto(doing_t) doing = during_doing(report, holder, DURING);

	finding_explain(finding, "Held%s%s by %s%s%s.", share < 0.9 ? " for " : "",
			share < 0.9 ? share_of_that(share).text : "",
			report_place(report, row_get(holder, HOLDER_STACK)), doing.phrase ? ", which spent " : "",
			doing.phrase ?: "");
	finding->stack = row_get(holder, HOLDER_STACK);
	finding->culprit = doing.culprit;
	/* A holder that had no CPU is not to blame. */
	finding->cost *= 1 - doing.ready_share;
}

static void wait_report(struct report *report, const struct row *lock, const struct lock_class *class)
{
	uint64_t wait_ns = row_get(lock, WAIT), handoff_ns = row_get(lock, HANDOFF), caused_ns, waiter_ns;
	uint32_t holder = sync_top_place(report, lock->cells[HOLDERS].table, HOLDER_STACK, HOLDER_CAUSED, &caused_ns);
	uint32_t waiter = sync_top_place(report, lock->cells[WAITERS].table, WAITER_STACK, WAITER_WAIT, &waiter_ns);
	/* Hand-offs are slow where cores are few, which no line of the program causes. */
	uint64_t blamed_ns = wait_ns - (report_has_finding(report, FINDING_CPU_SHORTAGE) ? handoff_ns : handoff_ns / 2);
	g_autofree char *name = lock_class_phrase(class);
	g_autoptr(GString) place = g_string_new(NULL);

	sync_place_append(report, place, class, waiter, (double)waiter_ns / (double)wait_ns);

	struct finding *finding = report_finding(report, FINDING_CONTENTION, busy_share(report, blamed_ns), waiter,
						 "Lock contention: threads waited %s for %s%s",
						 busy_time(report, wait_ns).text, name, place->str);

	finding->row = lock;
	if (report->graph)
		finding->worst = longest_wait_at(report, 0, lock->key + 1);
	if (holder && caused_ns >= wait_ns / 10)
		holder_explain(report, finding, holder_row(lock, holder), (double)caused_ns / (double)wait_ns);
	if (handoff_ns > wait_ns / 2)
		finding_explain(finding, "For %s it was free, and the waiter had yet to get a core.",
				share_of_that((double)handoff_ns / (double)wait_ns).text);
}

static void retake_report(struct report *report, const struct row *lock, const struct lock_class *class)
{
	uint64_t caused_ns, retake_ns = row_get(lock, RETAKE);
	uint32_t holder = sync_top_place(report, lock->cells[HOLDERS].table, HOLDER_STACK, HOLDER_RETAKE, &caused_ns);
	g_autofree char *name = lock_class_phrase(class);
	/* Many that a broadcast wakes find nothing to do, so this matters less than as much waiting for the lock. */
	struct finding *finding =
		report_finding(report, FINDING_CONTENTION, busy_share(report, retake_ns) / 4, holder,
			       "Lock contention: threads that a condition variable had woken waited %s to get back %s.",
			       busy_time(report, retake_ns).text, name);

	finding->row = lock;
	if (holder)
		holder_explain(report, finding, holder_row(lock, holder), (double)caused_ns / (double)retake_ns);
}

/* Tells of the few locks with the most time in that column. */
static void top_report(struct report *report, struct table *table, unsigned column,
		       void (*tell)(struct report *, const struct row *, const struct lock_class *))
{
	table_sort_by(table, column);
	for (guint i = 0; i < MIN(table_length(table), FINDINGS_LIMIT); i++) {
		uint64_t ns = row_get(table_at(table, i), column);

		if (ns >= WAIT_MIN_NS)
			tell(report, table_at(table, i), lock_class_at(report->classes, table_at(table, i)->key));
	}
}

void lock_findings_add(struct report *report, struct table *table)
{
	top_report(report, table, RETAKE, retake_report);
	top_report(report, table, WAIT, wait_report);
}
