/* Cuts each thread's time into steps: calls that can block, and the work between the events that have a stack. */
#include "core/causality/lane.h"
#include "core/model/regions.h"
#include "core/trace/open.h"

enum { EXACT_STEPS = 1 << 17 };
/* A loop that polls this often does nothing else. */
enum { SPIN_PERIOD_NS = 20000 };

/* An open region, and what it says about the time that is spent in it. */
struct level {
	struct open_region at;
	struct surroundings surroundings;
};

static void step_add(struct graph_builder *builder, struct lane *lane, struct activity_key key, uint64_t end_ns)
{
	end_ns = MIN(end_ns, builder->graph->end_ns);
	if (end_ns > lane->timeline.end_ns)
		timeline_extend(&lane->timeline, timeline_activity(&lane->timeline, key), end_ns);
}

static inline struct lane *lane_of(struct graph_builder *builder, const struct tracerun_thread *thread)
{
	struct lane *lane = builder->by_thread[thread->id];

	if (unlikely(!lane->has_begun)) {
		lane->has_begun = true;
		step_add(builder, lane, (struct activity_key){.kind = ACTIVITY_NOT_STARTED}, thread->begin_ns);
	}
	return lane;
}

/* Past many steps, short work joins the step after it. That samples it by time, and keeps the timeline short. */
static bool work_is_too_short(const struct lane *lane, uint64_t end_ns)
{
	const struct tracerun_thread *thread = lane->thread;

	return lane->timeline.steps.array.length >= EXACT_STEPS && thread->process->rank < 0 &&
	       end_ns < lane->timeline.end_ns + (thread->end_ns - thread->begin_ns) / EXACT_STEPS;
}

static void work_add(struct graph_builder *builder, struct lane *lane, enum activity_kind kind, uint32_t stack,
		     uint64_t end_ns)
{
	if (work_is_too_short(lane, end_ns))
		return;
	/* Work in a team and work between two teams can have the same stack at both ends. */
	step_add(builder, lane,
		 (struct activity_key){kind == ACTIVITY_WORK && lane->in.is_parallel ? ACTIVITY_PARALLEL_WORK : kind,
				       .region = lane->in.zone, .stack = stack ?: lane->last_stack,
				       .from_stack = lane->last_stack},
		 end_ns);
}

static __attribute__((noinline)) void step_end_in_full(struct graph_builder *builder, struct lane *lane,
						       enum activity_kind kind, uint32_t stack, uint64_t time_ns)
{
	const struct tracerun_process *process = lane->thread->process;

	if (lane->is_locking || lane->in.call)
		step_add(builder, lane,
			 (struct activity_key){ACTIVITY_CALL, .region = lane_call(lane),
					       .stack = lane->is_locking ? lane->lock_stack : lane->in.stack},
			 time_ns);
	for (; lane->next_gap < process->gap_count && process->gaps[lane->next_gap].begin_ns < time_ns;
	     lane->next_gap++) {
		const struct tracerun_gap *gap = &process->gaps[lane->next_gap];

		if (process->rank >= 0 ? gap->mpi : gap->locks) {
			work_add(builder, lane, ACTIVITY_WORK, 0, gap->begin_ns);
			step_add(builder, lane, (struct activity_key){.kind = ACTIVITY_NOT_RECORDED},
				 MIN(gap->end_ns, time_ns));
		}
		if (gap->end_ns > time_ns)
			break;
	}
	if (time_ns > lane->timeline.end_ns)
		work_add(builder, lane, kind, stack, time_ns);
}

/* Ends the current step at an event with this stack, or with none. */
static inline void step_end_as(struct graph_builder *builder, struct lane *lane, enum activity_kind kind,
			       uint32_t stack, uint64_t time_ns)
{
	if (lane->is_locking || lane->in.call || lane->next_gap < lane->thread->process->gap_count ||
	    !work_is_too_short(lane, time_ns))
		step_end_in_full(builder, lane, kind, stack, time_ns);
	lane->last_stack = stack ?: lane->last_stack;
}

static void step_end(struct graph_builder *builder, struct lane *lane, uint32_t stack, uint64_t time_ns)
{
	step_end_as(builder, lane, ACTIVITY_WORK, stack, time_ns);
}

static void calls_count(struct lane *lane, uint32_t region, uint32_t stack, uint64_t count, uint64_t ns)
{
	struct activity_timeline *timeline = &lane->timeline;
	const struct activity_key *latest = timeline->count ? &timeline->activities[timeline->latest].key : NULL;
	uint32_t index = latest && latest->kind == ACTIVITY_CALL && latest->region == region && latest->stack == stack
				 ? timeline->latest
				 : timeline_activity(timeline, (struct activity_key){ACTIVITY_CALL, .region = region,
										     .stack = stack});

	timeline->activities[index].count += count;
	timeline->activities[index].call_ns += ns;
}

static void level_begin(void *inner, void *outer, void *data)
{
	struct level *level = inner;
	struct graph_builder *builder = data;
	const struct tracerun_region *region = tracerun_region(builder->trace, level->at.region);
	struct lane *lane = lane_of(builder, level->at.thread);
	struct surroundings *in = &lane->in;

	(void)outer;
	step_end(builder, lane, level->at.stack, level->at.enter_ns);
	*in = (struct surroundings){.zone = in->zone, .stack = level->at.stack, .is_parallel = in->is_parallel};
	if (region && (region->paradigm == TRACERUN_PARADIGM_USER || region->paradigm == TRACERUN_PARADIGM_ITT)) {
		in->zone = level->at.region;
	} else if (region) {
		bool is_call = region->paradigm != TRACERUN_PARADIGM_OMP || region->role == TRACERUN_ROLE_BARRIER ||
			       region->role == TRACERUN_ROLE_IMPLICIT_BARRIER ||
			       region->role == TRACERUN_ROLE_TASK_WAIT;

		in->call = is_call ? level->at.region : 0;
		in->is_mpi = region->paradigm == TRACERUN_PARADIGM_MPI && lane->thread->process->rank >= 0;
		in->is_parallel |= region->paradigm == TRACERUN_PARADIGM_OMP;
		lane->calls_mpi |= in->is_mpi;
		lane->has_been_in_team |=
			region->paradigm == TRACERUN_PARADIGM_OMP && region->role == TRACERUN_ROLE_PARALLEL;
		/* A session's end is the rank's own only if no other call follows. */
		if (in->is_mpi)
			lane->finish_ns =
				region->role == TRACERUN_ROLE_FINALIZE ? lane->finish_ns ?: level->at.enter_ns : 0;
	}
	level->surroundings = *in;
	lane->is_locking = false;
	lane->takes_part |= in->is_mpi || in->is_parallel;
}

static void level_end(void *inner, void *outer, void *data)
{
	const struct open_region *at = inner;
	struct graph_builder *builder = data;
	const struct wait_graph *graph = builder->graph;
	struct lane *lane = lane_of(builder, at->thread);

	step_end(builder, lane, at->stack, at->leave_ns);
	if (lane->in.is_mpi && at->leave_ns >= graph->begin_ns && at->enter_ns <= graph->end_ns)
		calls_count(lane, at->region, at->stack, 1,
			    MIN(at->leave_ns, graph->end_ns) - MAX(at->enter_ns, graph->begin_ns));
	if (lane->in.is_mpi && !lane->start_ns &&
	    tracerun_region(builder->trace, at->region)->role == TRACERUN_ROLE_INIT)
		lane->start_ns = at->leave_ns;
	lane->in = outer ? ((struct level *)outer)->surroundings : (struct surroundings){0};
}

/* A lock call has no region. A runtime's own lock is part of the work around it, unless it has to be waited for. */
static void on_lock(struct tracerun_replay *replay, const struct tracerun_event *event, void *builder)
{
	struct lane *lane = lane_of(builder, event->thread);
	uint32_t stack = event->type == TRACERUN_EVENT_lock_wait      ? event->as.lock_wait.stack
			 : event->type == TRACERUN_EVENT_lock_acquire ? event->as.lock_acquire.stack
								      : 0;

	if (event->type == TRACERUN_EVENT_lock_acquire && !lane->is_locking &&
	    stack_is_runtimes(tracerun_replay_trace(replay), stack))
		return;
	step_end(builder, lane, stack, event->time_ns);
	lane->is_locking = event->type == TRACERUN_EVENT_lock_wait;
	lane->lock_stack = stack;
}

/* A release has no stack, so it goes by its acquisition's. */
static void on_hold(struct tracerun_replay *replay, const void *payload, void *builder)
{
	const struct tracerun_hold *hold = payload;

	if (hold->outcome == TRACERUN_OUTCOME_DONE && !stack_is_runtimes(tracerun_replay_trace(replay), hold->stack))
		step_end_as(builder, lane_of(builder, hold->thread), ACTIVITY_LOCK_HELD, hold->stack, hold->end_ns);
}

static void on_boundary(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	struct graph_builder *builder = data;

	(void)replay;
	step_end(builder, lane_of(builder, event->thread), event->as.values[builder->stack_fields[event->type]],
		 event->time_ns);
}

/* A sleep or a file's I/O is part of the step that it lies in. */
static void on_call_begin(struct tracerun_replay *replay, const void *payload, void *builder)
{
	const struct tracerun_wait *wait = payload;

	(void)replay;
	if (wait->function && !wait_is(wait, WAIT_OWN))
		step_end(builder, lane_of(builder, wait->thread), wait->stack, wait->begin_ns);
}

/* Every event with a stack ends a step, except for these, which keep no other thread waiting or are followed above. */
static bool is_boundary(enum tracerun_event_type type)
{
	static const bool excluded[TRACERUN_EVENT_LIMIT] = {
#define T(name) [TRACERUN_EVENT_##name] = true
		T(commit),	 T(alloc),	 T(map),       T(lock_init),	     T(lock_held), T(barrier_init),
		T(sem_init),	 T(span_begin),	 T(mpi_polls), T(mpi_file_transfer), T(enter),	   T(lock_wait),
		T(lock_acquire), T(block_begin), T(holding),   T(cpu_sample),
	};

	return !excluded[type];
}

static void on_polls(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	const struct tracerun_ev_mpi_polls *polls = &event->as.mpi_polls;
	struct graph_builder *builder = data;
	uint64_t idle_ns = polls->since_first_ns - MIN(polls->since_first_ns, polls->work_ns);
	uint64_t ns =
		idle_ns / MAX(polls->calls, 1) < SPIN_PERIOD_NS ? MAX(idle_ns, polls->inside_ns) : polls->inside_ns;
	struct lane *lane = lane_of(builder, event->thread);

	(void)replay;
	/* The polls' own times are not recorded, so they are put together at the end of their run. */
	if (polls->region && polls->calls > 1 && !lane->in.call) {
		step_end(builder, lane, polls->stack, event->time_ns - MIN(ns, event->time_ns));
		step_add(builder, lane,
			 (struct activity_key){ACTIVITY_CALL, .region = polls->region, .stack = polls->stack},
			 event->time_ns);
	}
	if (polls->region && event->time_ns >= builder->graph->begin_ns && event->time_ns <= builder->graph->end_ns)
		calls_count(lane, polls->region, polls->stack, polls->calls, polls->inside_ns);
}

static void on_lost(struct tracerun_replay *replay, const struct tracerun_event *event, void *builder)
{
	struct lane *lane = lane_of(builder, event->thread);

	(void)replay;
	step_add(builder, lane, (struct activity_key){.kind = ACTIVITY_NOT_RECORDED}, event->time_ns);
	lane->last_stack = 0;
	lane->is_locking = false;
}

static void on_thread_end(struct tracerun_replay *replay, const struct tracerun_event *event, void *builder)
{
	(void)replay;
	lane_of(builder, event->thread)->has_ended = true;
}

void steps_finish(struct graph_builder *builder, struct lane *lane)
{
	lane_of(builder, lane->thread);
	step_end(builder, lane, 0, lane->has_ended ? lane->thread->end_ns : lane->thread->process->end_ns);
	step_add(builder, lane, (struct activity_key){.kind = ACTIVITY_ENDED}, UINT64_MAX);
}

void steps_attach(struct graph_builder *builder)
{
	static const struct region_follower follower = {sizeof(struct level), NULL, level_begin, level_end, NULL};
	struct tracerun_replay *replay = builder->replay;
	enum tracerun_field_kind kind;

	builder->regions = regions_follow(replay, &follower, builder);
	tracerun_on(replay, TRACERUN_EVENT_mpi_polls, on_polls, builder);
	tracerun_on(replay, TRACERUN_EVENT_lost, on_lost, builder);
	tracerun_on(replay, TRACERUN_EVENT_thread_end, on_thread_end, builder);
	if (!builder->settings.finds_causes)
		return;
	tracerun_on(replay, TRACERUN_EVENT_lock_wait, on_lock, builder);
	tracerun_on(replay, TRACERUN_EVENT_lock_acquire, on_lock, builder);
	tracerun_on(replay, TRACERUN_EVENT_lock_wait_failed, on_lock, builder);
	tracerun_on_raised(replay, &tracerun_holds, on_hold, builder);
	tracerun_on_raised(replay, &tracerun_wait_begins, on_call_begin, builder);
	for (unsigned type = 0; type < TRACERUN_EVENT_LIMIT; type++) {
		for (unsigned i = 0; is_boundary(type) && tracerun_field(type, i, &kind); i++) {
			if (kind == TRACERUN_FIELD_STACK) {
				builder->stack_fields[type] = i;
				tracerun_on(replay, type, on_boundary, builder);
			}
		}
	}
}
