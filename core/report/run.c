/* Makes a report in one read of the events. A large MPI job is divided among shards, which each read their own ranks.
 */
#include "core/report/run.h"

#include "core/base/each.h"
#include "core/causality/graph.h"
#include "core/model/lifetimes.h"
#include "core/model/mpi/topics.h"
#include "core/replay/advance.h"
#include "core/replay/sharding.h"
#include "core/report/lock_classes.h"
#include "core/report/missing_names.h"
#include "core/report/time/budget.h"
#include "core/trace/open.h"
#include "format/error.h"

#include <sched.h>

/* With fewer, a thread would spend more on rounds than it saves, and a read in order of time still fits the cache. */
enum { RANKS_PER_THREAD_MIN = 16, DIVIDED_RANKS_MIN = 32 };

/* What a shard may keep of each thread's events, and of all. A large job's wait graph makes better use of the memory.
 */
#define WINDOW_BYTES (12ULL << 10)
#define BUFFER_BYTES_MIN (16ULL << 20)

/* An event is stamped before it is published, so the last moments of a running trace may have more to come. */
enum { UNSETTLED_NS = 250000000 };

#define SECTIONS_OF_WAITS                                                                                              \
	(1U << SECTION_HANGS | 1U << SECTION_EFFICIENCY | 1U << SECTION_PATH | 1U << SECTION_WAITS | 1U << SECTION_MPI)

struct run {
	struct tracerun_trace *trace;
	const struct report_settings *settings;
	bool skims;	       /* until that turns out not to do */
	struct report *report; /* these three are the first shard's */
	int result;
	struct tracerun_error error;
};

/* One replay, and the analyses that have begun on it. */
struct reading {
	struct report *report;
	struct tracerun_replay *replay;
	void *states[ANALYSES_LIMIT];
	bool has_begun[ANALYSES_LIMIT];
	uint64_t unknown_messages;
	uint64_t seen_ns; /* past the last event at the last refresh */
};

static void on_progress(struct tracerun_replay *replay, void *data)
{
	const struct report *report = data;

	report->settings->progress((double)tracerun_replay_time(replay) / (double)report->to_ns);
}

static void on_unmatched(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct unmatched_endpoint *unmatched = payload;
	struct reading *reading = data;

	(void)replay;
	reading->unknown_messages +=
		!unmatched->is_certain && unmatched->endpoint->start.begin_ns >= reading->report->from_ns;
}

static void analyses_begin(struct reading *reading)
{
	const struct analysis *analysis;

	for (unsigned i = 0; (analysis = analysis_at(i)); i++) {
		reading->has_begun[i] = analysis_is_chosen(analysis, reading->report->settings);
		if (reading->has_begun[i] && analysis->begin)
			reading->states[i] = analysis->begin(reading->report, reading->replay);
	}
}

static int reading_run(struct reading *reading, bool shows_progress, struct tracerun_error *error)
{
	if (shows_progress && reading->report->settings->progress)
		tracerun_on_progress(reading->replay, on_progress, reading->report);
	return tracerun_replay_run(reading->replay, TRACERUN_OPTIONS(.to_ns = reading->report->settings->scope.to_ns),
				   error);
}

static void analyses_gather(struct reading *reading)
{
	if (reading->report->classes)
		lock_classes_gather(reading->report->classes);
	if (reading->report->graph)
		wait_graph_solve(reading->report->graph);
	if (reading->report->budget)
		budget_gather(reading->report);
	for (unsigned i = 0; analysis_at(i); i++)
		if (reading->has_begun[i] && analysis_at(i)->gather)
			analysis_at(i)->gather(reading->report, reading->states[i]);
}

static void analyses_finish(struct reading *reading)
{
	const struct analysis *analysis;

	for (unsigned i = 0; (analysis = analysis_at(i)); i++) {
		reading->report->section = analysis->section;
		if (reading->has_begun[i] && analysis->finish)
			analysis->finish(reading->report, reading->states[i]);
	}
	for (guint i = 0; i < reading->report->tables->len; i++)
		table_sort(reading->report->tables->pdata[i]);
	report_rank_findings(reading->report);
	missing_names_tell(reading->report);
}

static void reading_close(struct reading *reading)
{
	for (unsigned i = 0; analysis_at(i); i++)
		if (reading->has_begun[i] && analysis_at(i)->release)
			analysis_at(i)->release(reading->states[i]);
	tracerun_replay_close(reading->replay);
}

static void messages_doubt(const struct reading *reading)
{
	struct report *report = reading->report;
	uint64_t unknown = reading->unknown_messages;

	shard_sum(report->shard, &unknown, sizeof(unknown));
	if (report->shard->job.has_holes || tracerun_header(report->trace)->damaged)
		report_caveat(report,
			      "MPI events may be missing. Past a gap or a loss, messages were paired by their times, "
			      "and only the collective operations in which all wait for all were analysed.");
	if (unknown)
		report_caveat(report, "The other end of %s message%s may be in what was not recorded, or not read.",
			      human_count(unknown).text, PLURAL(unknown, "s"));
}

/* Damage shows only to the process that reads it, and a failure only to its shard. */
static int troubles_gather(struct shard *shard, struct tracerun_trace *trace, uint32_t known, int result,
			   struct tracerun_error *error)
{
	struct failure {
		int result;
		struct tracerun_error error;
	} own = {result, *error};
	g_autoptr(GArray) failures = g_array_append_vals(array_new(sizeof(own)), &own, result < 0);
	g_autoptr(GArray) warnings = array_new(1);

	shard_gather_all(shard, failures);
	for (const char *warning; shard->index && (warning = tracerun_warning(trace, known)); known++)
		g_array_append_vals(warnings, warning, strlen(warning) + 1);
	shard_gather(shard, warnings);
	for (guint at = 0; at < warnings->len; at += strlen(warnings->data + at) + 1)
		trace_damage_adopt(trace, warnings->data + at);
	if (!failures->len)
		return 0;
	*error = g_array_index(failures, struct failure, 0).error;
	return g_array_index(failures, struct failure, 0).result;
}

/*
 * A lone thread's locks give no finding unless it waits for one. So its first screen is tried without them, and made
 * again if it does wait on any object.
 */
static bool may_skim(const struct tracerun_trace *trace, const struct report_settings *settings)
{
	const struct tracerun_process *process, *before = NULL;

	for (uint32_t i = 0; (process = tracerun_process(trace, i)); i++, before = process)
		if (process->thread_count != 1 || process->rank >= 0 || !process_ended_well(process) ||
		    (before && (before->pid != process->pid || before->end_ns > process->begin_ns)))
			return false;
	return settings->is_brief && !settings->transport;
}

static void on_skimmed_wait(struct tracerun_replay *replay, const void *wait, void *run)
{
	if (!((const struct tracerun_wait *)wait)->object)
		return;
	((struct run *)run)->skims = false;
	tracerun_replay_stop(replay);
}

static void skimming_begin(struct run *run, struct tracerun_replay *replay)
{
	replay_skip(replay, TRACERUN_EVENT_lock_acquire);
	replay_skip(replay, TRACERUN_EVENT_lock_release);
	tracerun_on_raised(replay, &tracerun_wait_begins, on_skimmed_wait, run);
	tracerun_on_raised(replay, &tracerun_waits, on_skimmed_wait, run);
}

static void shard_run(struct transport *transport, void *data)
{
	struct run *run = data;
	struct report *report = report_new(run->trace, run->settings);
	struct shard *shard = report->shard = shard_new(run->trace, transport);
	struct reading reading = {report};
	struct tracerun_error error = {0};
	bool is_divided = shard->count > 1 || shard->job.group_count > DIVIDED_RANKS_MIN;
	bool follows_mpi =
		shard->job.rank_count && (run->settings->sections & SECTIONS_OF_WAITS || run->settings->draws);
	uint32_t warnings = 0;

	while (tracerun_warning(run->trace, warnings))
		warnings++;
	/* Reading can find damage, which must not reach a shard that has yet to ask whether there is any. */
	shard_exchange(shard, 0);
	tracerun_replay_open(&reading.replay, run->trace, NULL);
	if (is_divided)
		replay_divide(reading.replay, shard);
	report->skims = run->skims;
	analyses_begin(&reading);
	if (report->skims)
		skimming_begin(run, reading.replay);
	if (follows_mpi)
		tracerun_on_raised(reading.replay, &mpi_unmatched, on_unmatched, &reading);

	int result = troubles_gather(shard, run->trace, warnings, reading_run(&reading, !shard->index, &error), &error);

	if (report->skims != run->skims)
		result = -EAGAIN;
	if (result == 0 && follows_mpi)
		messages_doubt(&reading);
	if (result == 0)
		analyses_gather(&reading);
	if (result == 0 && !shard->index)
		analyses_finish(&reading);
	reading_close(&reading);
	report->shard = NULL;
	if (!shard->index || run->settings->transport) {
		run->report = g_steal_pointer(&report);
		run->result = result;
		run->error = error;
	}
	report_free(report);
	shard_free(shard);
}

static void lone_thread_run(struct run *run)
{
	run->skims = true;
	shard_run(NULL, run);
	if (run->skims)
		return;
	report_free(run->report);
	shard_run(NULL, run);
}

static unsigned threads_count(const struct job *job)
{
	cpu_set_t allowed;
	unsigned cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? (guint)CPU_COUNT(&allowed)
									      : g_get_num_processors();

	return CLAMP(job->group_count / RANKS_PER_THREAD_MIN, 1, cores);
}

/* A trace that is still being written looks different to each process. */
static bool processes_agree(struct tracerun_trace *trace, struct transport *transport)
{
	const struct tracerun_header *header = tracerun_header(trace);
	uint64_t hash =
		hash_mix(hash_mix(hash_mix(header->events, header->stacks), header->threads), header->duration_ns);
	struct shard *shard = shard_new(trace, transport);
	uint64_t least = shard_exchange(shard, hash), most = ~shard_exchange(shard, ~hash);

	shard_free(shard);
	return least == most;
}

int report_make(struct report **out, struct tracerun_trace *trace, const struct report_settings *settings,
		struct tracerun_error *error)
{
	struct run run = {.trace = trace, .settings = settings, .result = tracerun_init_processes(trace, error)};
	struct transport *transport = settings->transport;
	struct job job;

	*out = NULL;
	if (run.result < 0)
		return run.result;
	job_init(&job, trace);

	unsigned shards = job.group_count <= 1 ? 1 : transport ? transport->count : settings->threads ?: threads_count(&job);

	if (job.rank_count > DIVIDED_RANKS_MIN)
		tracerun_set_buffer_size(
			trace, MAX(tracerun_header(trace)->threads * WINDOW_BYTES / shards, BUFFER_BYTES_MIN), NULL);
	if (may_skim(trace, settings))
		lone_thread_run(&run);
	else if (!transport)
		transport_run_threads(shards, shard_run, &run);
	else if (processes_agree(trace, transport) && job.group_count > 1)
		shard_run(transport, &run);
	else if (transport->index == 0)
		shard_run(NULL, &run);
	else
		run.report = report_new(trace, settings);
	job_clear(&job);
	if (run.result < 0) {
		report_free(run.report);
		return fail(error, run.result, "%s", run.error.message);
	}
	*out = run.report;
	return 0;
}

int reading_follow(struct reading **out, struct tracerun_trace *trace, const struct report_settings *settings,
		   struct tracerun_error *error)
{
	struct tracerun_replay *replay;
	int result = tracerun_replay_open(&replay, trace, error);

	if (result < 0)
		return result;
	trace_reserve(trace);
	*out = g_new(struct reading, 1);
	**out = (struct reading){.report = report_new(trace, settings), .replay = replay};
	(*out)->report->shard = replay_shard(replay);
	analyses_begin(*out);
	return 0;
}

int reading_advance(struct reading *reading, struct tracerun_error *error)
{
	struct report *report = reading->report;
	const struct tracerun_thread *thread;
	uint64_t last_ns = 0;

	for (uint32_t id = 1; (thread = tracerun_thread(report->trace, id)); id++)
		last_ns = MAX(last_ns, thread->end_ns);
	report->to_ns = report_end(report->trace, report->settings);

	uint64_t settled_ns = MAX(last_ns - MIN(last_ns, UNSETTLED_NS), reading->seen_ns);

	reading->seen_ns = last_ns + 1;
	return replay_advance(reading->replay, MIN(settled_ns, report->to_ns), error);
}

struct report *reading_finish(struct reading *reading, struct tracerun_error *error)
{
	if (reading_run(reading, false, error) < 0)
		return NULL;
	analyses_gather(reading);
	analyses_finish(reading);
	return reading->report;
}

void reading_free(struct reading *reading)
{
	reading_close(reading);
	report_free(reading->report);
	g_free(reading);
}
