/* Threads, processes and gaps: when waits and holds end without an event of their own. */
#include "core/model/sync.h"

#include "core/trace/open.h"

const struct tracerun_topic tracerun_object_ends = {&sync_pass}, tracerun_wait_begins = {&sync_pass},
			    tracerun_hold_begins = {&sync_pass}, tracerun_holds = {&sync_pass};

const struct tracerun_hold *tracerun_held(struct tracerun_replay *replay, const struct tracerun_thread *thread)
{
	const struct sync *sync = tracerun_require(replay, &sync_pass);
	const struct sync_thread *state = sync->threads[thread->id];

	return state && state->held ? &state->held->public : NULL;
}

struct sync_thread *sync_thread_of(struct sync *sync, const struct tracerun_thread *public)
{
	struct sync_thread *thread = sync->threads[public->id];

	if (!thread) {
		thread = sync->threads[public->id] = g_new0(struct sync_thread, 1);
		thread->public = public;
		thread->process = sync_process_of(sync, public->process);
		thread->link.data = thread->process_link.data = thread;
		g_queue_push_tail_link(&thread->process->threads, &thread->process_link);
		if (sync->header->contended_only) {
			thread->process->by_tid = thread->process->by_tid ?: g_hash_table_new(NULL, NULL);
			g_hash_table_insert(thread->process->by_tid, SYNC_KEY(public->tid), (void *)public);
		}
	}
	return thread;
}

void sync_thread_settle(struct sync *sync, struct sync_thread *thread)
{
	if (!thread->has_ended || thread->held || thread->wait.thread)
		return;
	g_queue_unlink(&thread->process->threads, &thread->process_link);
	sync->threads[thread->public->id] = NULL;
	g_free(thread);
}

void sync_blocker_add(struct sync *sync, struct tracerun_wait *wait, struct tracerun_blocker blocker)
{
	g_array_set_size(sync->blockers, wait->blocker_count++);
	wait->blockers = (struct tracerun_blocker *)g_array_append_val(sync->blockers, blocker)->data;
}

static void wait_end_at(struct sync *sync, struct sync_thread *thread, enum tracerun_outcome outcome, uint64_t end_ns)
{
	struct tracerun_wait *wait = &thread->wait;

	if (!wait->thread)
		return;
	wait->outcome = outcome;
	wait->end_ns = MAX(end_ns, wait->begin_ns);
	if (wait->kind == TRACERUN_WAIT_LOCK) {
		sync_waiter_leave(sync, thread->object, &thread->waiter, wait);
		sync_raise(sync, &tracerun_waits, wait);
	} else if (thread->object) {
		sync_sleep_end(sync, thread);
	} else {
		sync_life_wait_end(sync, thread);
	}
	if (thread->object)
		sync_object_drop(sync, g_steal_pointer(&thread->object));
	wait->thread = NULL;
}

void sync_wait_end(struct sync *sync, struct sync_thread *thread, enum tracerun_outcome outcome, uint64_t error)
{
	thread->wait.error = (int32_t)error;
	wait_end_at(sync, thread, outcome,
		    outcome == TRACERUN_OUTCOME_UNKNOWN ? thread->seen_ns : tracerun_replay_time(sync->replay));
}

void sync_wait_begin(struct sync *sync, struct sync_thread *thread, struct sync_object *object,
		     struct tracerun_wait wait)
{
	sync_wait_end(sync, thread, TRACERUN_OUTCOME_UNKNOWN, 0);
	wait.thread = thread->public;
	wait.begin_ns = wait.end_ns = tracerun_replay_time(sync->replay);
	wait.outcome = TRACERUN_OUTCOME_OPEN;
	wait.object = object ? &sync_object_keep(object)->public : NULL;
	thread->wait = wait;
	thread->object = object;
	sync_raise(sync, &tracerun_wait_begins, &wait);
}

static void waits_close(struct sync *sync, struct sync_process *process)
{
	for (GList *link = process->threads.head; link; link = link->next)
		wait_end_at(sync, link->data, TRACERUN_OUTCOME_OPEN, process_end_by(sync->replay, process->public));
}

/* The objects of a process outlive it for its forked children, which inherit their names and may share them. */
static void process_drop(struct sync *sync, struct sync_process *process)
{
	for (; process && --process->keepers == 0; process = process->parent)
		sync_objects_retire(sync, process);
}

void sync_process_end(struct sync *sync, struct sync_process *process)
{
	if (process->has_ended)
		return;
	process->has_ended = true;
	waits_close(sync, process);
	for (GList *link = process->threads.head, *next; link; link = next) {
		struct sync_thread *thread = link->data;

		next = link->next;
		for (struct sync_hold *hold = thread->held, *outer; hold; hold = outer) {
			outer = (struct sync_hold *)hold->public.outer;
			if (!hold->public.lock->process_shared)
				sync_hold_end(sync, hold, TRACERUN_OUTCOME_OPEN,
					      process_end_by(sync->replay, process->public));
		}
		thread->has_ended = true;
		sync_thread_settle(sync, thread);
	}
	sync_heap_forget(process);
	g_clear_pointer(&process->names, g_hash_table_unref);
	g_clear_pointer(&process->handles, g_hash_table_unref);
	g_clear_pointer(&process->by_tid, g_hash_table_unref);
	g_clear_pointer(&process->inherited, g_hash_table_unref);
	process_drop(sync, process);
}

static void process_expire(struct tracerun_replay *replay, void *data)
{
	struct sync_process *process = data;

	(void)replay;
	sync_process_end(process->sync, process);
}

/* Every wait is closed before any hold, so that waits across processes still see their blockers. */
static void sync_finish(struct tracerun_replay *replay, void *data)
{
	struct sync *sync = data;

	(void)replay;
	for (uint32_t i = 0; i < sync->process_count; i++)
		waits_close(sync, &sync->processes[i]);
	for (uint32_t i = 0; i < sync->process_count; i++)
		sync_process_end(sync, &sync->processes[i]);
}

/* A thread that waits can release nothing, so its holds outlast a pause for as long as its wait does. */
static void pause_apply(struct sync *sync, struct sync_thread *thread)
{
	if (!thread->wait.thread)
		sync_holds_forget(sync, thread, thread->process->paused, tracerun_replay_time(sync->replay));
}

static void on_gap_begin(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_gap_edge *edge = payload;
	struct sync *sync = data;
	struct sync_process *process = sync_process_of(sync, edge->process);

	(void)replay;
	if (edge->gap->cause != TRACERUN_GAP_PAUSED)
		return;
	process->paused = (edge->gap->locks ? ~0U : 0) | edge->gap->openmp << TRACERUN_LOCK_OMP |
			  edge->gap->annotations << TRACERUN_LOCK_ITT | edge->gap->annotations << TRACERUN_LOCK_USER;
	for (GList *link = process->threads.head; link && process->paused; link = link->next)
		if (!((struct sync_thread *)link->data)->has_ended)
			pause_apply(sync, link->data);
}

static void on_gap_end(struct tracerun_replay *replay, const void *payload, void *data)
{
	const struct tracerun_gap_edge *edge = payload;
	struct sync *sync = data;
	struct sync_process *process = sync_process_of(sync, edge->process);

	if (process->paused)
		process->resumed_ns = tracerun_replay_time(replay);
	process->paused = 0;
	if (edge->gap->heap)
		sync_heap_forget(process);
}

struct subscription {
	struct sync *sync;
	sync_handler *handler;
};

static void on_event(struct tracerun_replay *replay, const struct tracerun_event *event, void *data)
{
	const struct subscription *subscription = data;
	struct sync *sync = subscription->sync;
	uint32_t id = event->thread->id;
	struct sync_thread *thread = sync->threads[id];

	(void)replay;
	if ((thread ? thread->process : sync_process_of(sync, event->thread->process))->has_ended)
		return;
	thread = thread ?: sync_thread_of(sync, event->thread);
	/* The C library frees memory, and takes locks, after a thread's last destructor. */
	thread->has_ended = false;
	subscription->handler(sync, thread, event);
	thread->seen_ns = event->time_ns;
	if (thread->process->paused)
		pause_apply(sync, thread);
	if (event->type == TRACERUN_EVENT_thread_end)
		sync->has_ended[id] = true;
	if ((thread->has_ended = sync->has_ended[id]))
		sync_thread_settle(sync, thread);
}

static void processes_prepare(struct sync *sync)
{
	while (tracerun_replay_process(sync->replay, sync->process_count))
		sync->process_count++;
	sync->first_index = sync->process_count ? tracerun_replay_process(sync->replay, 0)->index : 0;
	sync->processes = g_new0(struct sync_process, sync->process_count);
	for (uint32_t i = 0; i < sync->process_count; i++) {
		struct sync_process *process = &sync->processes[i];
		const struct tracerun_process *public = process->public = tracerun_replay_process(sync->replay, i);

		process->sync = sync;
		process->keepers++;
		process->parent = public->forked_from ? sync_process_of(sync, public->forked_from) : NULL;
		if (process->parent) {
			process->parent->keepers++;
			tracerun_at(sync->replay, public->fork_ns + 1, sync_holds_inherit, process);
		}
		if (process_ended_well(public))
			tracerun_at(sync->replay, public->end_ns + 1, process_expire, process);
	}
	for (uint32_t i = 0; i < sync->process_count; i++) {
		struct sync_process *root = &sync->processes[i];

		while (root->parent)
			root = root->root ?: root->parent;
		sync->processes[i].root = root;
	}
}

static void sync_start(struct tracerun_replay *replay, void *data)
{
	struct sync *sync = data;

	processes_prepare(sync);
	for (uint32_t i = 0; tracerun_replay_is_backward(replay) && i < sync->process_count; i++)
		sync->processes[i].has_ended = true;
}

static void *sync_attach(struct tracerun_replay *replay)
{
	sync_handler *const *const tables[] = {sync_object_handlers, sync_lock_handlers, sync_signal_handlers,
					       sync_life_handlers};
	struct sync *sync = g_new0(struct sync, 1);

	sync->replay = replay;
	sync->header = tracerun_header(tracerun_replay_trace(replay));
	sync->threads = g_new0(struct sync_thread *, trace_id_limits(tracerun_replay_trace(replay)).threads + 1);
	sync->has_ended = g_new0(bool, trace_id_limits(tracerun_replay_trace(replay)).threads + 1);
	sync->subscriptions = g_new0(struct subscription, TRACERUN_EVENT_LIMIT);
	sync->free_slots = g_array_new(false, false, sizeof(uint32_t));
	sync->blames = g_array_new(false, false, sizeof(struct tracerun_blame));
	sync->blockers = g_array_new(false, false, sizeof(struct tracerun_blocker));
	sync->launches = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	sync->shells = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	sync->children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	for (unsigned type = 0; type < TRACERUN_EVENT_LIMIT; type++) {
		for (unsigned i = 0; i < G_N_ELEMENTS(tables); i++) {
			if (tables[i][type]) {
				sync->subscriptions[type] = (struct subscription){sync, tables[i][type]};
				tracerun_on(replay, type, on_event, &sync->subscriptions[type]);
			}
		}
	}
	tracerun_on_start(replay, sync_start, sync);
	tracerun_on_raised(replay, &tracerun_gap_begins, on_gap_begin, sync);
	tracerun_on_raised(replay, &tracerun_gap_ends, on_gap_end, sync);
	tracerun_on_finish(replay, sync_finish, sync);
	return sync;
}

static void sync_release(void *state)
{
	struct sync *sync = state;

	sync->is_releasing = true;
	sync_finish(sync->replay, sync);
	for (struct sync_hold *hold = sync->spare_holds, *next; hold; hold = next) {
		next = hold->inner;
		g_free(hold);
	}
	g_hash_table_unref(sync->launches);
	g_hash_table_unref(sync->shells);
	g_hash_table_unref(sync->children);
	g_array_unref(sync->free_slots);
	for (struct sync_users *users = sync->spare_users, *next; users; users = next) {
		next = users->next_spare;
		g_free(users);
	}
	g_array_unref(sync->blames);
	g_array_unref(sync->blockers);
	g_free(sync->subscriptions);
	g_free(sync->processes);
	g_free(sync->has_ended);
	g_free(sync->threads);
	g_free(sync);
}

const struct tracerun_pass sync_pass = {sync_attach, sync_release};
