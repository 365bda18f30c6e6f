#include "core/report/report.h"

#include "core/base/numbers.h"
#include "core/causality/graph.h"
#include "core/report/places.h"
#include "core/report/run.h"

static const struct analysis *analyses[ANALYSES_LIMIT + 1];

static bool analysis_precedes(const struct analysis *a, const struct analysis *b)
{
	if (a->section != b->section)
		return a->section < b->section;
	return a->order != b->order ? a->order < b->order : strcmp(a->name, b->name) < 0;
}

void analysis_register(const struct analysis *analysis)
{
	static unsigned count;
	unsigned at = count++;

	g_assert(count <= ANALYSES_LIMIT);
	for (; at && analysis_precedes(analysis, analyses[at - 1]); at--)
		analyses[at] = analyses[at - 1];
	analyses[at] = analysis;
}

const struct analysis *analysis_at(unsigned index)
{
	return index < ANALYSES_LIMIT ? analyses[index] : NULL;
}

const char *section_name(enum section section)
{
#define X(id, name, help) name,
	return (const char *const[]){SECTIONS(X)}[section];
#undef X
}

bool analysis_is_chosen(const struct analysis *analysis, const struct report_settings *settings)
{
	if ((settings->follows && !analysis->can_follow) || (analysis->only_scales && !settings->scales))
		return false;
	return analysis->only_draws ? settings->draws : settings->sections >> analysis->section & 1;
}

static void any_table_free(void *table)
{
	table_free(table);
}

static uint64_t window_start(const struct tracerun_trace *trace)
{
	const struct tracerun_process *process;
	uint64_t start_ns = tracerun_header(trace)->duration_ns;

	for (uint32_t i = 0; (process = tracerun_process(trace, i)); i++)
		start_ns = MIN(start_ns, process_window_start(process));
	return start_ns;
}

static void pauses_report(struct report *report)
{
	const struct tracerun_process *process;
	uint64_t most_ns = 0;
	bool is_partial = false;

	for (uint32_t i = 0; (process = tracerun_process(report->trace, i)); i++) {
		uint64_t ns = 0;

		for (const struct tracerun_gap *gap = process->gaps; gap && gap < process->gaps + process->gap_count;
		     gap++) {
			if (gap->cause != TRACERUN_GAP_PAUSED)
				continue;
			ns += CLAMP(gap->end_ns, report->from_ns, report->to_ns) -
			      CLAMP(gap->begin_ns, report->from_ns, report->to_ns);
			is_partial |= !(gap->locks && gap->heap && gap->mpi && gap->openmp && gap->annotations);
		}
		most_ns = MAX(most_ns, ns);
	}
	if (most_ns)
		report_caveat(report, "Recording was %spaused for %s (%s). tracedump --info says when.",
			      is_partial ? "partly " : "", human_time(most_ns).text,
			      human_share(report_share(report, most_ns)).text);
}

uint64_t report_end(const struct tracerun_trace *trace, const struct report_settings *settings)
{
	return MIN(settings->scope.to_ns - 1, MIN(tracerun_header(trace)->duration_ns, INT64_MAX - 1)) + 1;
}

struct report *report_new(struct tracerun_trace *trace, const struct report_settings *settings)
{
	struct report *report = g_new(struct report, 1);

	*report = (struct report){.trace = trace,
				  .settings = settings,
				  .tables = g_ptr_array_new_with_free_func(any_table_free),
				  .findings = g_ptr_array_new_with_free_func(finding_free),
				  .caveats = g_ptr_array_new_with_free_func(g_free),
				  .places = places_new(trace, settings->wrappers)};
	report->to_ns = report_end(trace, settings);
	report->from_ns = MIN(MAX(settings->scope.from_ns, window_start(trace)), report->to_ns - 1);
	for (unsigned i = 0; analyses[i]; i++)
		for (const struct layout *const *layout = analyses[i]->layouts;
		     layout && *layout && analysis_is_chosen(analyses[i], settings); layout++)
			g_ptr_array_add(report->tables, table_new(*layout, trace));
	if (strcmp(tracerun_header(trace)->capture, "all") != 0)
		report_caveat(report, "Only this was recorded: %s.", tracerun_header(trace)->capture);
	pauses_report(report);
	return report;
}

void report_free(struct report *report)
{
	if (!report)
		return;
	g_ptr_array_unref(report->tables);
	g_ptr_array_unref(report->findings);
	g_ptr_array_unref(report->caveats);
	g_clear_pointer(&report->routines, g_hash_table_unref);
	places_free(report->places);
	wait_graph_free(report->graph);
	g_free(report->budget);
	g_free(report);
}

struct table *report_table(const struct report *report, const char *key)
{
	for (guint i = 0; i < report->tables->len; i++)
		if (strcmp(((struct table *)report->tables->pdata[i])->layout->key, key) == 0)
			return report->tables->pdata[i];
	return NULL;
}

void report_caveat(struct report *report, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(report->caveats, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

double report_share(const struct report *report, uint64_t ns)
{
	return (double)ns / (double)(report->to_ns - report->from_ns);
}

uint64_t report_moment(const struct report *report, unsigned step, unsigned steps)
{
	uint64_t length = report->to_ns - report->from_ns;

	return report->from_ns + length / steps * step + length % steps * step / steps;
}

bool report_includes(const struct report *report, const struct tracerun_thread *thread, uint64_t time_ns)
{
	return time_ns >= report->settings->scope.from_ns && time_ns < report->to_ns && report_covers(report, thread);
}

const char *report_place(struct report *report, uint64_t stack)
{
	return place_text(report->places, place_of(report->places, stack));
}
