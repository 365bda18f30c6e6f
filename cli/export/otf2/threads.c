/* Threads and locks. OTF2 wants each such record inside the call that made it, so most get a region made up. */
#include "cli/export/otf2/archive.h"

struct lock {
	struct pair key; /* its address */
	uint32_t number; /* from 1; 0 until it is first taken */
	uint32_t acquisitions;
	uint32_t last_holder; /* a location */
	const char *name;
};

struct hold {
	struct pair key; /* the lock's number and the location */
	uint32_t order, depth;
};

/* A pthread_t can be used again before the join that freed it has been stamped. */
struct handle {
	struct pair key;
	struct location *ended;
};

enum verb { LOCK, TRY, READ, TRY_READ, UNLOCK };

static const struct {
	enum tracerun_paradigm paradigm;
	OTF2_Paradigm model;
	const char *calls[UNLOCK + 1];
} kinds[] = {
	[TRACERUN_LOCK_MUTEX] = {TRACERUN_PARADIGM_PTHREAD,
				 OTF2_PARADIGM_PTHREAD,
				 {"pthread_mutex_lock", "pthread_mutex_trylock", [UNLOCK] = "pthread_mutex_unlock"}},
	[TRACERUN_LOCK_RWLOCK] = {TRACERUN_PARADIGM_PTHREAD,
				  OTF2_PARADIGM_PTHREAD,
				  {"pthread_rwlock_wrlock", "pthread_rwlock_trywrlock", "pthread_rwlock_rdlock",
				   "pthread_rwlock_tryrdlock", "pthread_rwlock_unlock"}},
	[TRACERUN_LOCK_SPIN] = {TRACERUN_PARADIGM_PTHREAD,
				OTF2_PARADIGM_PTHREAD,
				{"pthread_spin_lock", "pthread_spin_trylock", [UNLOCK] = "pthread_spin_unlock"}},
	[TRACERUN_LOCK_OMP] = {TRACERUN_PARADIGM_OMP,
			       OTF2_PARADIGM_OPENMP,
			       {"omp_set_lock", "omp_test_lock", [UNLOCK] = "omp_unset_lock"}},
	[TRACERUN_LOCK_ITT] = {TRACERUN_PARADIGM_ITT, OTF2_PARADIGM_USER, {"sync acquire", [UNLOCK] = "sync release"}},
	[TRACERUN_LOCK_USER] = {TRACERUN_PARADIGM_USER, OTF2_PARADIGM_USER, {"lock", [UNLOCK] = "unlock"}},
};

/* Every lock event begins with the address and the kind. */
static unsigned kind_of(const struct tracerun_event *event)
{
	return MIN(event->as.lock_release.kind, TRACERUN_LOCK_USER);
}

static struct lock *lock_of(struct archive *archive, const struct tracerun_event *event)
{
	return pairs_get(archive->locks, event->as.values[0], 0, sizeof(struct lock));
}

static bool is_in(const struct location *location, enum tracerun_role role)
{
	return visit_top(location) && visit_top(location)->role == role;
}

/* A condition wait releases and retakes its mutex itself. */
static void lock_call_enter(struct archive *archive, struct location *location, const struct tracerun_event *event,
			    enum verb verb)
{
	const char *const *calls = kinds[kind_of(event)].calls;

	if (!is_in(location, TRACERUN_ROLE_CONDITION_WAIT))
		call_enter(archive, location, event,
			   (struct region){calls[verb] ?: calls[LOCK], kinds[kind_of(event)].paradigm,
					   OTF2_REGION_ROLE_WRAPPER},
			   NULL);
}

static void on_wait(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	lock_call_enter(archive, location, event, event->as.lock_wait.shared ? READ : LOCK);
	if (!archive->exporter->wants[TRACERUN_EVENT_lock_acquire])
		call_leave(archive, location, event->time_ns);
}

static void on_wait_failed(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	call_leave(archive, location, event->time_ns);
}

/* A lock's acquisitions are numbered without gaps. Taking it again while holding it repeats the number. */
static void acquisition_write(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	struct lock *lock = lock_of(archive, event);

	lock->number = lock->number ?: ++archive->lock_count;

	struct hold *hold = pairs_get(archive->holds, lock->number, location->index, sizeof(*hold));

	if (!hold->depth || hold->order != lock->acquisitions || kind_of(event) == TRACERUN_LOCK_ITT)
		hold->order = ++lock->acquisitions;
	hold->depth++;
	lock->last_holder = location->index;
	record_prepare(archive, location, event->time_ns);
	if (hold->order == 1) {
		GString *details = detail_add(g_string_truncate(archive->details, 0), "address", TRACERUN_ARG_POINTER,
					      lock->key.first);

		attributes_add(
			archive, 0,
			detail_add_text(details, "lock",
					lock->name
						?: tracerun_variable(archive->exporter->trace, event->thread->process,
								     lock->key.first, event->time_ns)));
	}
	RECORD(archive, location, event->time_ns, ThreadAcquireLock, kinds[kind_of(event)].model, lock->number - 1,
	       hold->order);
}

static void on_acquire(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	const struct tracerun_ev_lock_acquire *acquire = &event->as.lock_acquire;

	if (event->time_ns >= archive->exporter->from_ns) {
		if (!visit_top(location) || !visit_top(location)->is_call)
			lock_call_enter(archive, location, event,
					acquire->shared ? READ + !!acquire->try_ : !!acquire->try_);
		acquisition_write(archive, location, event);
	}
	call_leave(archive, location, event->time_ns);
}

static void on_release(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	const struct lock *lock = lock_of(archive, event);
	/* A plain mutex may be unlocked by any thread. */
	struct hold *hold = pairs_find(archive->holds, lock->number, location->index)
				    ?: pairs_find(archive->holds, lock->number, lock->last_holder);

	lock_call_enter(archive, location, event, UNLOCK);
	archive->unpaired += !hold;
	if (hold) {
		RECORD(archive, location, event->time_ns, ThreadReleaseLock, kinds[kind_of(event)].model,
		       lock->number - 1, hold->order);
		if (!--hold->depth)
			g_hash_table_remove(archive->holds, hold);
	}
	call_leave(archive, location, event->time_ns);
}

static void on_destroy(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	(void)location;
	pairs_remove(archive->locks, event->as.lock_destroy.lock, 0);
}

static void on_name(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	(void)location;
	lock_of(archive, event)->name = tracerun_string(archive->exporter->trace, event->as.lock_name.name);
}

static void pthread_call_enter(struct archive *archive, struct location *location, const struct tracerun_event *event,
			       const char *name, OTF2_RegionRole role)
{
	call_enter(archive, location, event, (struct region){name, TRACERUN_PARADIGM_PTHREAD, role}, NULL);
}

static void on_signal(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	static const char *const calls[] = {[TRACERUN_EVENT_cond_signal] = "pthread_cond_signal",
					    [TRACERUN_EVENT_cond_broadcast] = "pthread_cond_broadcast",
					    [TRACERUN_EVENT_sem_acquire] = "sem_wait",
					    [TRACERUN_EVENT_sem_post] = "sem_post"};
	bool is_try = event->type == TRACERUN_EVENT_sem_acquire && event->as.sem_acquire.try_;

	if (is_in(location, TRACERUN_ROLE_SEMAPHORE_WAIT))
		return;
	pthread_call_enter(archive, location, event, is_try ? "sem_trywait" : calls[event->type],
			   OTF2_REGION_ROLE_WRAPPER);
	call_leave(archive, location, event->time_ns);
}

static void on_create(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	const struct tracerun_thread *thread = tracerun_thread(archive->exporter->trace, event->as.thread_create.child);
	uint32_t index =
		thread && thread->process == event->thread->process ? archive->location_of[thread->id] : UINT32_MAX;
	struct location *child = index == UINT32_MAX ? NULL : LOCATION(archive, index);

	if (child && child->is_worker)
		return;
	pthread_call_enter(archive, location, event, "pthread_create", OTF2_REGION_ROLE_THREAD_CREATE);
	if (child && !child->has_begun) {
		child->is_created = true;
		RECORD(archive, location, event->time_ns, ThreadCreate, threads_communicator(archive, location->group),
		       thread_serial(child));
	}
	call_leave(archive, location, event->time_ns);
}

static void on_begin(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	location->handle = event->as.thread_begin.handle;
	if (location->is_worker || location->has_begun || location->index == archive->group->first)
		return;
	location->has_begun = true;
	RECORD(archive, location, event->time_ns, ThreadBegin, threads_communicator(archive, location->group),
	       thread_serial(location));
}

static void on_end(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	(void)event;
	if (location->has_begun)
		((struct handle *)pairs_get(archive->handles, location->handle, 0, sizeof(struct handle)))->ended =
			location;
}

static void on_join(struct archive *archive, struct location *location, const struct tracerun_event *event)
{
	struct handle *handle = pairs_find(archive->handles, event->as.thread_wait.handle, 0);

	if (!is_in(location, TRACERUN_ROLE_THREAD_JOIN))
		pthread_call_enter(archive, location, event, "pthread_join", OTF2_REGION_ROLE_THREAD_WAIT);
	if (handle) {
		RECORD(archive, location, event->time_ns, ThreadWait, threads_communicator(archive, location->group),
		       thread_serial(handle->ended));
		g_hash_table_remove(archive->handles, handle);
	}
	call_leave(archive, location, event->time_ns);
}

record_handlers early_thread_recorders = {
	[TRACERUN_EVENT_lock_wait] = on_wait,	    [TRACERUN_EVENT_lock_wait_failed] = on_wait_failed,
	[TRACERUN_EVENT_lock_acquire] = on_acquire, [TRACERUN_EVENT_lock_destroy] = on_destroy,
	[TRACERUN_EVENT_lock_name] = on_name,
};

record_handlers thread_recorders = {
	[TRACERUN_EVENT_lock_release] = on_release,  [TRACERUN_EVENT_cond_signal] = on_signal,
	[TRACERUN_EVENT_cond_broadcast] = on_signal, [TRACERUN_EVENT_sem_acquire] = on_signal,
	[TRACERUN_EVENT_sem_post] = on_signal,	     [TRACERUN_EVENT_thread_create] = on_create,
	[TRACERUN_EVENT_thread_begin] = on_begin,    [TRACERUN_EVENT_thread_end] = on_end,
	[TRACERUN_EVENT_thread_wait] = on_join,
};
