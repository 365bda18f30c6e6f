/* Holds, and the waits for them. */
#include "core/model/sync.h"

#include "core/base/compiler.h"

/* How long an unlock may take after its stamp, if its thread loses the core in between. */
enum { UNLOCK_NS_MAX = 100000000 };

static uint64_t now_of(const struct sync *sync)
{
	return tracerun_replay_time(sync->replay);
}

static struct sync_object *lock_of(const struct sync_hold *hold)
{
	return (struct sync_object *)hold->public.lock;
}

static void waiters_charge(struct sync_users *users, uint64_t until_ns)
{
	const GList *link = users->holds.head;

	for (guint i = 0; i < users->itemised_holds; i++, link = link->next) {
		const struct tracerun_hold *hold = link->data;

		queue_charge(&users->queue,
			     (struct tracerun_blame){hold->thread, hold->stack, 0, users->charged_ns, until_ns}, 1,
			     users->holds.length);
	}
	for (guint i = 0; i < users->readers.count; i++) {
		const struct holder_group *group = &users->readers.items[i];

		if (group->holders)
			queue_charge(&users->queue,
				     (struct tracerun_blame){group->blame.thread, group->blame.stack, 0,
							     users->charged_ns, until_ns},
				     group->holders, users->holds.length);
	}
}

static inline void holders_charge(struct sync_object *lock, uint64_t until_ns)
{
	struct sync_users *users = lock->users;

	if (!users->holds.head || until_ns <= users->charged_ns)
		return;
	if (users->queue.waiters.length)
		waiters_charge(users, until_ns);
	users->charged_ns = until_ns;
}

/* For the time since the lock seemed to fall free. */
static void unknown_holder_charge(struct sync_object *lock, struct tracerun_blocker holder, uint64_t until_ns)
{
	queue_charge(&lock->users->queue,
		     (struct tracerun_blame){holder.thread, holder.stack, 0, lock->users->charged_ns, until_ns}, 1, 1);
	lock->users->charged_ns = MAX(lock->users->charged_ns, until_ns);
}

/* Each event charges every holder, so readers beyond a few are charged in groups. */
static void hold_join(struct sync *sync, struct sync_users *users, struct sync_hold *hold)
{
	if (likely(!users->holds.head)) {
		users->holds = (GQueue){&hold->link, &hold->link, 1};
		users->itemised_holds = 1;
		return;
	}
	if (users->itemised_holds < ITEMISED_MAX) {
		(users->readers.count ? g_queue_push_head_link : g_queue_push_tail_link)(&users->holds, &hold->link);
		users->itemised_holds++;
		return;
	}

	struct holder_group *group =
		holder_group_of(&users->readers, tracerun_replay_trace(sync->replay),
				(struct tracerun_blame){.thread = hold->public.thread, .stack = hold->public.stack});

	group->holders++;
	hold->group = group - users->readers.items + 1;
	g_queue_push_tail_link(&users->holds, &hold->link);
}

static void hold_leave(struct sync_users *users, struct sync_hold *hold)
{
	if (likely(users->holds.length == 1))
		users->holds = (GQueue)G_QUEUE_INIT;
	else
		g_queue_unlink(&users->holds, &hold->link);
	if (!hold->group)
		users->itemised_holds--;
	else if (users->holds.length == users->itemised_holds)
		holder_groups_clear(&users->readers);
	else
		users->readers.items[hold->group - 1].holders--;
}

/* Inlined, so that `public` is never built in memory and read back. */
ALWAYS_INLINE void hold_begin(struct sync *sync, struct sync_thread *thread, struct sync_object *lock,
			      struct tracerun_hold public)
{
	struct sync_hold *hold = sync->spare_holds;
	uint64_t now_ns = now_of(sync);

	if (hold)
		sync->spare_holds = hold->inner;
	else
		hold = g_new(struct sync_hold, 1);
	if (lock->users->holds.head)
		holders_charge(lock, now_ns);
	lock->users->charged_ns = now_ns;
	lock->users->owner = (struct tracerun_blocker){0};
	hold->public = (struct tracerun_hold){.lock = &lock->public,
					      .thread = thread->public,
					      .begin_ns = public.begin_ns,
					      .end_ns = now_ns,
					      .stack = public.stack,
					      .acquisitions = public.acquisitions,
					      .shared = public.shared,
					      .try_ = public.try_,
					      .contended = public.contended,
					      .outcome = TRACERUN_OUTCOME_OPEN,
					      .outer = (struct tracerun_hold *)thread->held};
	hold->inner = NULL;
	hold->holder = thread;
	hold->depth = 1;
	hold->group = 0;
	hold->link = (GList){.data = hold};
	if (thread->held)
		thread->held->inner = hold;
	thread->held = hold;
	hold_join(sync, lock->users, hold);
	sync_raise(sync, &tracerun_hold_begins, &hold->public);
}

void sync_hold_end(struct sync *sync, struct sync_hold *hold, enum tracerun_outcome outcome, uint64_t end_ns)
{
	struct sync_hold *outer = (struct sync_hold *)hold->public.outer;

	holders_charge(lock_of(hold), end_ns);
	hold->public.outcome = outcome;
	hold->public.end_ns = MAX(end_ns, hold->public.begin_ns);
	sync_raise(sync, &tracerun_holds, &hold->public);
	hold_leave(lock_of(hold)->users, hold);
	if (outer)
		outer->inner = hold->inner;
	if (hold->inner)
		hold->inner->public.outer = hold->public.outer;
	else
		hold->holder->held = outer;
	hold->inner = sync->spare_holds;
	sync->spare_holds = hold;
}

void sync_hold_abandon(struct sync *sync, struct sync_hold *hold, enum tracerun_outcome outcome)
{
	struct sync_thread *holder = hold->holder;

	sync_hold_end(sync, hold, outcome, outcome == TRACERUN_OUTCOME_DONE ? now_of(sync) : holder->seen_ns);
	sync_thread_settle(sync, holder);
}

void sync_holds_forget(struct sync *sync, struct sync_thread *thread, unsigned kinds, uint64_t since_ns)
{
	for (struct sync_hold *hold = thread->held, *outer; hold; hold = outer) {
		outer = (struct sync_hold *)hold->public.outer;
		if (kinds >> hold->public.lock->lock_kind & 1) {
			lock_of(hold)->last.thread = NULL;
			sync_hold_end(sync, hold, TRACERUN_OUTCOME_UNKNOWN, since_ns);
		}
	}
}

void sync_holds_inherit(struct tracerun_replay *replay, void *data)
{
	struct sync_process *child = data;

	(void)replay;
	child->objects_at_fork = child->sync->objects_made;
	for (GList *link = child->parent->threads.head; link && !child->has_ended; link = link->next) {
		const struct sync_thread *thread = link->data;

		for (const struct tracerun_hold *hold = (void *)thread->held; hold; hold = hold->outer) {
			struct tracerun_blocker holder = {hold->thread->process, hold->thread, hold->stack, true};

			if (!child->inherited)
				child->inherited = g_hash_table_new_full(NULL, NULL, NULL, g_free);
			g_hash_table_insert(child->inherited, SYNC_KEY(hold->lock->address),
					    g_memdup(&holder, sizeof(holder)));
		}
	}
}

void sync_waiter_join(struct sync *sync, struct sync_object *lock, struct waiter *waiter)
{
	holders_charge(lock, now_of(sync));
	lock->users->queue.trace = tracerun_replay_trace(sync->replay);
	waiter_join(&lock->users->queue, waiter, now_of(sync));
}

/*
 * A wait on a lock that seems free is a hand-over, since a release is stamped early and an acquisition late: unless
 * the release that would have freed it is missing, or someone may have taken it since without a record.
 */
static bool has_hidden_holder(const struct sync *sync, const struct sync_object *lock, const struct tracerun_wait *wait)
{
	const struct sync_process *process = sync_process_of(sync, wait->thread->process);
	bool saw_release = lock->last.thread && lock->last.time_ns >= wait->begin_ns;

	if (lock->users->holds.head || wait->retake)
		return false;
	if (process->paused >> lock->public.lock_kind & 1 || process->resumed_ns > lock->users->charged_ns ||
	    lock->users->owner.thread || !lock->last.thread)
		return true;
	if (saw_release)
		return false;
	return wait->outcome != TRACERUN_OUTCOME_DONE || sync->header->contended_only ||
	       lock->last.thread == wait->thread || wait->begin_ns - lock->last.time_ns > UNLOCK_NS_MAX;
}

static void blockers_add(struct sync *sync, const struct sync_object *lock, struct tracerun_wait *wait)
{
	bool is_behind_writer = lock->users->writer_ns && lock->users->writer_ns <= wait->begin_ns + 1;

	/* Readers keep a reader out only by keeping a writer waiting, whom the lock prefers. */
	if (wait->shared && lock->users->holds.head &&
	    ((struct tracerun_hold *)lock->users->holds.head->data)->shared) {
		for (const GList *link = lock->users->queue.waiters.head; link && !is_behind_writer;
		     link = link->next) {
			const struct waiter *waiter = link->data;

			is_behind_writer = waiter->is_exclusive && waiter->begin_ns <= wait->begin_ns;
		}
		if (!is_behind_writer)
			return;
	}

	/* The first waiters show every cycle through the lock, and all of them would cost waiters times holders. */
	guint room = lock->users->open_waits <= ITEMISED_MAX ? G_MAXUINT : ITEMISED_MAX;

	for (GList *link = lock->users->holds.head; link && room--; link = link->next) {
		const struct tracerun_hold *hold = link->data;

		sync_blocker_add(sync, wait,
				 (struct tracerun_blocker){hold->thread->process, hold->thread, hold->stack, false});
	}
	if (!lock->users->holds.head && lock->users->owner.thread)
		sync_blocker_add(sync, wait, lock->users->owner);
}

void sync_waiter_leave(struct sync *sync, struct sync_object *lock, struct waiter *waiter, struct tracerun_wait *wait)
{
	bool is_known = wait->outcome != TRACERUN_OUTCOME_UNKNOWN;

	holders_charge(lock, wait->end_ns);
	if (is_known && has_hidden_holder(sync, lock, wait))
		unknown_holder_charge(lock, lock->users->owner, wait->end_ns);
	else if (wait->outcome == TRACERUN_OUTCOME_DONE)
		wait->cause = lock->last;
	lock->users->open_waits += wait->outcome == TRACERUN_OUTCOME_OPEN;
	/* ITT's acquisitions need have no release, so they prove nothing. */
	if (wait->outcome == TRACERUN_OUTCOME_OPEN && lock->public.lock_kind != TRACERUN_LOCK_ITT)
		blockers_add(sync, lock, wait);
	if (wait->outcome == TRACERUN_OUTCOME_OPEN && waiter->is_exclusive)
		lock->users->writer_ns = MIN(lock->users->writer_ns ?: UINT64_MAX, wait->begin_ns + 1);
	waiter_blames(&lock->users->queue, waiter, wait->end_ns, sync->blames);
	waiter_leave(&lock->users->queue, waiter);
	wait->blames = (struct tracerun_blame *)sync->blames->data;
	wait->blame_count = sync->blames->len;
}

static struct sync_object *lock_get(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event,
				    uint64_t stack)
{
	uint64_t address = event->as.values[0], kind = event->as.values[1];
	struct sync_object **recent = sync_recent_lock(sync, address);
	const struct tracerun_object *known = *recent ? &(*recent)->public : NULL;

	if (likely(known && known->address == address && known->lock_kind == kind &&
		   known->process == thread->process->public && !known->process_shared))
		return sync_object_wake(sync, *recent);

	struct tracerun_object use = lock_use(address, kind, stack);

	return *recent = sync_object_get(sync, thread->process, &use);
}

static void on_wait(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	const struct tracerun_ev_lock_wait *begin = &event->as.lock_wait;
	struct sync_object *lock = lock_get(sync, thread, event, begin->stack);

	sync_wait_begin(sync, thread, lock,
			(struct tracerun_wait){.kind = TRACERUN_WAIT_LOCK,
					       .stack = begin->stack,
					       .timed = begin->timed,
					       .shared = begin->shared});
	sync_waiter_join(sync, lock, &thread->waiter);
	thread->waiter.is_exclusive = !begin->shared;
}

static void on_wait_failed(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	if (sync_waits_at(thread, TRACERUN_WAIT_LOCK, event->as.lock_wait_failed.lock))
		sync_wait_end(sync, thread, TRACERUN_OUTCOME_FAILED, event->as.lock_wait_failed.error);
}

/* Either list can be long, but seldom both. */
static struct sync_hold *hold_find(const struct sync_object *lock, const struct sync_thread *thread)
{
	struct sync_hold *own = thread->held;

	for (GList *link = lock->users->holds.head; link && own;
	     link = link->next, own = (struct sync_hold *)own->public.outer) {
		if (lock_of(own) == lock)
			return own;
		if (((struct sync_hold *)link->data)->holder == thread)
			return link->data;
	}
	return NULL;
}

/* An acquisition implies the releases before it: those lost to a kill, and that of a robust mutex's dead owner. */
static void holders_release(struct sync *sync, struct sync_object *lock, bool is_shared)
{
	while (lock->users->holds.head &&
	       !(is_shared && ((struct tracerun_hold *)lock->users->holds.head->data)->shared)) {
		struct sync_hold *hold = lock->users->holds.head->data;

		holders_charge(lock, now_of(sync));
		lock->last =
			(struct tracerun_moment){hold->public.thread, MIN(hold->public.thread->end_ns, now_of(sync)),
						 hold->public.stack, TRACERUN_EVENT_lock_release};
		sync_hold_abandon(sync, hold, TRACERUN_OUTCOME_UNKNOWN);
	}
}

static void on_acquire(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	const struct tracerun_ev_lock_acquire *acquire = &event->as.lock_acquire;
	struct sync_object *lock = lock_get(sync, thread, event, acquire->stack);
	struct sync_hold *own = hold_find(lock, thread);
	bool is_again = own && own->public.shared == (bool)acquire->shared && acquire->kind != TRACERUN_LOCK_ITT;
	bool has_waited = sync_waits_at(thread, TRACERUN_WAIT_LOCK, acquire->lock);

	if (!is_again)
		holders_release(sync, lock, acquire->shared);
	if (has_waited)
		sync_wait_end(sync, thread, TRACERUN_OUTCOME_DONE, 0);
	if (is_again) {
		own->depth++;
		own->public.acquisitions++;
		return;
	}
	hold_begin(sync, thread, lock,
		   (struct tracerun_hold){.begin_ns = event->time_ns,
					  .stack = acquire->stack,
					  .acquisitions = 1,
					  .shared = acquire->shared,
					  .try_ = acquire->try_,
					  .contended = has_waited});
}

/* The thread shows that it holds the lock. It has done so at least since anyone now waiting found it taken. */
static struct sync_hold *hold_infer(struct sync *sync, struct sync_thread *thread, struct sync_object *lock,
				    uint32_t stack)
{
	const struct waiter *first = g_queue_peek_head(&lock->users->queue.waiters);
	uint64_t begin_ns = MAX(first ? first->begin_ns : now_of(sync), lock->users->charged_ns);

	unknown_holder_charge(lock, (struct tracerun_blocker){.thread = thread->public, .stack = stack}, now_of(sync));
	hold_begin(sync, thread, lock, (struct tracerun_hold){.begin_ns = begin_ns, .stack = stack});
	return thread->held;
}

static void on_held(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	struct sync_object *lock = lock_get(sync, thread, event, event->as.lock_held.stack);

	if (hold_find(lock, thread))
		return;
	holders_release(sync, lock, true);
	if (!lock->users->holds.head)
		hold_infer(sync, thread, lock, event->as.lock_held.stack);
}

static void on_release(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	struct sync_hold *hold = thread->held;
	bool is_innermost = hold && hold->public.lock->address == event->as.lock_release.lock &&
			    hold->public.lock->lock_kind == event->as.lock_release.kind;
	struct sync_object *lock = is_innermost ? lock_of(hold) : lock_get(sync, thread, event, 0);

	hold = hold_find(lock, thread);
	if (!hold && !lock->users->holds.head)
		hold = hold_infer(sync, thread, lock, lock->users->owner.stack);
	/* A plain mutex may be unlocked by any thread. */
	if (!hold && !((struct tracerun_hold *)lock->users->holds.head->data)->shared)
		hold = lock->users->holds.head->data;
	if (!hold || --hold->depth)
		return;
	lock->last = moment_of(event, hold->public.stack);
	sync_hold_abandon(sync, hold, TRACERUN_OUTCOME_DONE);
	sync_object_rest(sync, lock);
}

static void on_owner(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	GHashTable *threads = thread->process->by_tid;
	const struct tracerun_thread *owner =
		threads ? g_hash_table_lookup(threads, SYNC_KEY(event->as.lock_owner.owner)) : NULL;

	if (owner && sync->threads[owner->id] && sync_waits_at(thread, TRACERUN_WAIT_LOCK, event->as.lock_owner.lock))
		thread->object->users->owner = (struct tracerun_blocker){.process = owner->process, .thread = owner};
}

static void on_lost(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	(void)event;
	sync_wait_end(sync, thread, TRACERUN_OUTCOME_UNKNOWN, 0);
	sync_holds_forget(sync, thread, ~0U, thread->seen_ns);
}

sync_handler *const sync_lock_handlers[TRACERUN_EVENT_LIMIT] = {
	[TRACERUN_EVENT_lock_wait] = on_wait,
	[TRACERUN_EVENT_lock_wait_failed] = on_wait_failed,
	[TRACERUN_EVENT_lock_acquire] = on_acquire,
	[TRACERUN_EVENT_lock_release] = on_release,
	[TRACERUN_EVENT_lock_held] = on_held,
	[TRACERUN_EVENT_lock_owner] = on_owner,
	[TRACERUN_EVENT_lost] = on_lost,
};
