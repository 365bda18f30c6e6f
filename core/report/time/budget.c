#include "core/report/time/budget.h"

#include "core/report/activities.h"
#include "core/report/sync_words.h"
#include "core/shard/shard.h"

bool slice_divide(const struct report *report, const struct time_slice *slice, uint64_t parts[STATES])
{
	uint64_t begin_ns = MAX(slice->begin_ns, sync_scope_start(report, slice->thread));
	uint64_t end_ns = MIN(slice->end_ns, report->to_ns), length_ns = slice->end_ns - slice->begin_ns;

	if (begin_ns >= end_ns || !report_covers(report, slice->thread))
		return false;
	parts[STATE_UNKNOWN] = end_ns - begin_ns;
	for (enum time_state i = 0; i < STATE_UNKNOWN; i++) {
		parts[i] = slice->ns[i] + (i == STATE_BLOCKED ? slice->in_waits_ns : 0);
		if (end_ns - begin_ns < length_ns)
			parts[i] = (unsigned __int128)parts[i] * (end_ns - begin_ns) / length_ns;
		parts[STATE_UNKNOWN] -= parts[i];
	}
	return true;
}

/* The blocked time may pass below 0 here, and is put right when all is in. */
static void on_slice(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct time_slice *slice = payload;
	struct report *report = data;
	uint64_t parts[STATES];

	(void)replay;
	if (!slice_divide(report, slice, parts))
		return;
	parts[STATE_RUNNABLE] += slice->waking_ns;
	parts[STATE_BLOCKED] -= slice->waking_ns;
	words_add(report->budget->ns, parts, sizeof(parts));
	report->budget->ran_in_waits_ns += MIN(slice->ran_in_waits_ns, parts[STATE_RUNNING]);
	report->budget->processes[slice->thread->process->index].running_ns += parts[STATE_RUNNING];
	report->budget->processes[slice->thread->process->index].runnable_ns += parts[STATE_RUNNABLE];
}

static void on_wait(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_wait *wait = payload;
	struct report *report = data;

	(void)replay;
	if (wait_is(wait, WAIT_PASSIVE | WAIT_TIMER) || !wait_blocks(wait) || !report_covers(report, wait->thread))
		return;

	uint64_t begin_ns = MAX(wait->begin_ns, sync_scope_start(report, wait->thread));

	report->budget->waiting_ns += MAX(MIN(wait->end_ns, report->to_ns), begin_ns) - begin_ns;
}

static size_t budget_size(const struct report *report)
{
	return sizeof(struct budget) + tracerun_header(report->trace)->processes * sizeof(*report->budget->processes);
}

void report_needs_budget(struct report *report, struct tracerun_replay *replay)
{
	if (report->budget || report->settings->follows)
		return;
	report->budget = g_malloc0(budget_size(report));
	tracerun_on_raised(replay, &time_slices, on_slice, report);
	tracerun_on_raised(replay, &tracerun_waits, on_wait, report);
}

void budget_gather(struct report *report)
{
	struct budget *budget = report->budget;

	shard_sum(report->shard, budget, budget_size(report));
	if ((int64_t)budget->ns[STATE_BLOCKED] < 0) {
		budget->ns[STATE_RUNNABLE] += budget->ns[STATE_BLOCKED];
		budget->ns[STATE_BLOCKED] = 0;
	}
	if (report->graph) {
		EACH_ACTIVITY (report, activity) {
			budget->waiting_ns +=
				activity_has(activity, WAIT_SLEEPS) && activity_is_blocked(report, activity)
					? activity->wait_ns
					: 0;
			budget->spinning_ns +=
				activity_spins(activity) && !activity_has(activity, WAIT_DETAIL) ? activity->ns : 0;
		}
	}
	budget->waiting_ns -= MIN(budget->ran_in_waits_ns, budget->waiting_ns);
	budget->waiting_ns = MIN(budget->waiting_ns, budget->ns[STATE_BLOCKED]);
}

static uint64_t busy_ns(const struct budget *budget)
{
	return budget ? budget->ns[STATE_RUNNING] + budget->ns[STATE_RUNNABLE] + budget->ns[STATE_UNKNOWN] +
				budget->waiting_ns
		      : 0;
}

double busy_share(const struct report *report, uint64_t ns)
{
	return (double)ns / (double)MAX(MAX(busy_ns(report->budget), report->to_ns - report->from_ns), ns);
}

struct phrase run_time(const struct report *report, uint64_t ns)
{
	struct phrase phrase;

	if (report_share(report, ns) > 1)
		g_snprintf(phrase.text, sizeof(phrase.text), "%s (%.1f times the run's length)", human_time(ns).text,
			   report_share(report, ns));
	else
		g_snprintf(phrase.text, sizeof(phrase.text), "%s (%s of the run)", human_time(ns).text,
			   human_share(report_share(report, ns)).text);
	return phrase;
}

struct phrase busy_time(const struct report *report, uint64_t ns)
{
	struct phrase phrase;

	if (busy_ns(report->budget) <= report->to_ns - report->from_ns)
		return run_time(report, ns);
	g_snprintf(phrase.text, sizeof(phrase.text), "%s (%s of the threads' busy time)", human_time(ns).text,
		   human_share(busy_share(report, ns)).text);
	return phrase;
}

char *budget_sentence(const struct report *report)
{
	const struct budget *budget = report->budget;
	uint64_t all_ns = budget ? busy_ns(budget) + budget->ns[STATE_BLOCKED] - budget->waiting_ns : 0;

	/* Only the graph with its causes tells waiting from idleness in full. */
	if (!all_ns || !(report->settings->sections & 1U << SECTION_PATH))
		return NULL;

	const struct {
		uint64_t ns;
		const char *name;
	} parts[] = {{budget->ns[STATE_RUNNING], "running"},
		     {budget->ns[STATE_RUNNABLE], "ready with no CPU free"},
		     {budget->waiting_ns, "waiting"},
		     {budget->ns[STATE_BLOCKED] - budget->waiting_ns, "idle or asleep"},
		     {budget->ns[STATE_UNKNOWN], "unknown"}};
	GString *text = g_string_new(NULL);
	const char *separator = "";

	g_string_printf(text, "In %s, the threads' time was", human_time(report->to_ns - report->from_ns).text);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		if (parts[i].ns < all_ns / 200 + 1)
			continue;
		g_string_append_printf(text, "%s %s %s", separator,
				       human_share((double)parts[i].ns / (double)all_ns).text, parts[i].name);
		separator = ",";
	}
	if (budget->spinning_ns > all_ns / 200)
		g_string_append_printf(text, "; %s of it went to waits in MPI or OpenMP",
				       human_share(MIN((double)budget->spinning_ns / (double)all_ns, 1)).text);
	return g_string_free(g_string_append_c(text, '.'), false);
}
