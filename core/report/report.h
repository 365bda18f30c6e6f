/*
 * An analysis is one file: replay callbacks that fill tables and findings. It never prints.
 *
 *	ANALYSIS(lock_waits, .section = SECTION_LOCKS, .layouts = LAYOUTS(&locks), .begin = begin, .finish = finish);
 */
#pragma once

#include "core/report/finding.h"
#include "core/report/humanize.h"

#include <tracerun/replay.h>

/* In the order of output. A section with an analysis becomes an option of tracereport. */
#define SECTIONS(X)                                                                                                    \
	X(HANGS, "hangs", "Deadlocks, threads blocked at the end, and lock-order inversions")                          \
	X(EFFICIENCY, "efficiency", "A parallel job's POP efficiencies, imbalance by routine, and steps")              \
	X(TIME, "time", "Each thread's time, the hot functions and the calls that blocked")                            \
	X(PATH, "path", "The critical path and the root causes of waiting")                                            \
	X(WAITS, "waits", "Wait states")                                                                               \
	X(LOCKS, "locks", "Who waited for which lock or condition, and who made them wait")                            \
	X(MPI, "mpi", "MPI calls and messages")                                                                        \
	X(ZONES, "zones", "Annotated zones")                                                                           \
	X(HEAP, "heap", "Who holds the memory: the peak, leaks, temporaries and growth")
#define X(id, name, help) SECTION_##id,
enum section { SECTIONS(X) SECTION_COUNT };
#undef X

struct report_settings {
	unsigned sections;		/* a bit for each */
	struct tracerun_options scope;	/* the threads and times to report on */
	GPtrArray *suppressions;	/* of patterns for leaks to leave out; may be null */
	bool shows_runtime_leaks;	/* those of the C library and the like, which are left out by default */
	bool draws;			/* fill the tables that only a picture can show, too */
	bool is_brief;			/* only the findings will be read */
	bool follows;			/* a running trace, with the analyses that can */
	bool scales;			/* it is one of several sizes of a program, which need not use MPI or OpenMP */
	unsigned frames;		/* how many of a stack the reader will see */
	GPtrArray *wrappers;		/* of patterns for further functions that never name a place; may be null */
	void (*progress)(double share); /* may be null */
	struct transport *transport;	/* to the other processes that share the work; may be null */
	unsigned threads;		/* that share it otherwise; 0 for as many as are useful */
};

struct report {
	struct tracerun_trace *trace;
	const struct report_settings *settings;
	uint64_t from_ns, to_ns; /* from <= time < to: the scope, within what the trace still has */
	GPtrArray *tables;	 /* every table of the chosen sections, in order */
	GPtrArray *findings;	 /* the costliest first, once the report is made */
	GPtrArray *caveats;	 /* of sentences on what the analyses could not know */
	struct places *places;
	GHashTable *routines; /* for routine_of; or null */
	struct shard *shard;  /* while the report is being made */
	struct lock_classes *classes;
	struct wait_graph *graph; /* these two if an analysis needs them */
	struct budget *budget;
	bool skims;	      /* the locks are not being read: see run.c */
	enum section section; /* of the analysis that is finishing */
};

struct analysis {
	const char *name;
	enum section section;
	int order;			     /* within the section, lowest first; then by name */
	const struct layout *const *layouts; /* of its tables, which exist before `begin` */
	bool can_follow;  /* its arrays go by trace_id_limits, and it keeps nothing in a file or a thread */
	bool only_scales; /* its tables are filled later, from several reports */
	bool only_draws;  /* runs for pictures, whichever sections are chosen */
	/*
	 * Subscribes, and returns the state; may be null. Analyses share one replay, which has every thread's events up
	 * to the scope's end, so each applies the rest of the scope itself. Of an MPI job, it may have only one shard's
	 * ranks, in turns: see replay_divide.
	 */
	void *(*begin)(struct report *report, struct tracerun_replay *replay);
	/* In every shard, after the run: brings what it has found to the first. May be null. */
	void (*gather)(struct report *report, void *state);
	/* In the first shard, after the replay's finish hooks, and before the replay is closed; may be null. */
	void (*finish)(struct report *report, void *state);
	void (*release)(void *state); /* may be null */
};
#define LAYOUTS(...) ((const struct layout *const[]){__VA_ARGS__, NULL})
#define ANALYSIS(id, ...)                                                                                              \
	static const struct analysis id##_analysis = {.name = #id, __VA_ARGS__};                                       \
	__attribute__((constructor)) static void id##_register(void)                                                   \
	{                                                                                                              \
		analysis_register(&id##_analysis);                                                                     \
	}                                                                                                              \
	struct analysis
void analysis_register(const struct analysis *analysis);
/* Every analysis, in order; null past the end. */
const struct analysis *analysis_at(unsigned index);
const char *section_name(enum section section);

/* Runs the analyses of the chosen sections. The trace and the settings must outlive the report. With a transport, every
 * process must call this, and only the first one's report has rows. */
int report_make(struct report **out, struct tracerun_trace *trace, const struct report_settings *settings,
		struct tracerun_error *error);
/* Where the time reported on ends. */
uint64_t report_end(const struct tracerun_trace *trace, const struct report_settings *settings);
void report_free(struct report *report);
/* The table with this key, such as "locks"; null if its section was not chosen. */
struct table *report_table(const struct report *report, const char *key);

__attribute__((format(printf, 2, 3))) void report_caveat(struct report *report, const char *format, ...);
/* `ns` as a part of the time reported on. Several threads' waiting can exceed 1. */
double report_share(const struct report *report, uint64_t ns);
/* Before this, a flight recorder has overwritten its events. */
static inline uint64_t process_window_start(const struct tracerun_process *process)
{
	return process->gap_count && process->gaps->cause == TRACERUN_GAP_OVERWRITTEN ? process->gaps->end_ns : 0;
}

/* Where the `step`th of `steps` equal parts of the time reported on ends. */
uint64_t report_moment(const struct report *report, unsigned step, unsigned steps);
/* Whether the scope includes the thread. */
static inline bool report_covers(const struct report *report, const struct tracerun_thread *thread)
{
	const struct tracerun_options *scope = &report->settings->scope;

	return (!scope->thread || scope->thread == thread) && (!scope->process || scope->process == thread->process) &&
	       (!scope->keep_thread || scope->keep_thread(thread, scope->data));
}

/* Whether it includes the thread at that time. */
bool report_includes(const struct report *report, const struct tracerun_thread *thread, uint64_t time_ns);
/* From `gather`: appends the rows of the other shards' tables to the first's, in the shards' order. */
void table_gather(struct report *report, struct table *table);
/* The same, but merges rows by their keys, and their tables' rows by their key columns, in an order that is fixed. */
void table_gather_sums(struct report *report, struct table *table);
void table_sort_by_key(struct table *table);
/* "function (file:line)" for the stack's first frame that is no wrapper. It lasts as long as the report. */
const char *report_place(struct report *report, uint64_t stack);
