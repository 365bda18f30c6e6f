/*
 * The pass behind <tracerun/wait.h>. sync.c follows threads, processes and gaps; sync_objects.c tells objects apart,
 * with sync_memory.c; sync_locks.c, sync_signals.c and sync_lives.c each turn one family of events into waits.
 */
#pragma once

#include "core/base/numbers.h"
#include "core/model/lifetimes.h"
#include "core/model/sync_blame.h"

#define SYNC_KEY(number) ((void *)(uintptr_t)(number))

/* Who is at an object. A lock has this only while it is in use, since a program may have millions. */
struct sync_users {
	struct sync_users *next_spare;
	/* A lock */
	GQueue holds; /* the itemised ones first */
	guint itemised_holds, open_waits;
	struct holder_groups readers; /* the other holds */
	struct lock_queue queue;
	uint64_t charged_ns;	       /* its holders have their blame up to here; with none, when it fell free */
	struct tracerun_blocker owner; /* a holder whose acquisition is missing, if something else tells of it */
	uint64_t writer_ns;	       /* just after the first writer came that is left waiting for good; or 0 */

	/* A condition variable, a semaphore or a barrier: its waiters, in the order they came */
	GQueue asleep, woken;
	uint64_t count; /* posts that nobody waited for, or the barrier's size */
};

struct sync_object {
	struct tracerun_object public;
	struct sync_object *neighbour; /* in its granule */
	struct sync_users *users;      /* or null; sync_object_find and sync_object_get see to it */
	struct tracerun_moment last;   /* release or post */
	uint32_t references; /* one from its table, and one from each wait or other object that points to it */
	bool is_retired;     /* its table no longer has it */
};

/* Objects by address. Each granule of addresses has a list, and the tree finds the granules of a range. */
struct object_table {
	GHashTable *lists;
	GTree *granules;
};

struct sync_hold {
	struct tracerun_hold public;
	struct sync_hold *inner;
	struct sync_thread *holder;
	uint32_t depth;
	uint32_t group; /* among its lock's readers, from 1; 0 if it is itemised */
	GList link;	/* in its lock's holds */
};

struct sync_thread {
	const struct tracerun_thread *public;
	struct sync_process *process;
	GList process_link;
	uint64_t seen_ns; /* its last event before the current one */
	struct sync_hold *held;
	bool has_ended;

	struct tracerun_wait wait; /* without a thread unless it is waiting */
	struct sync_object *object;
	struct waiter waiter;	   /* in a lock wait */
	GList link;		   /* in its object's asleep or woken */
	struct sync_object *mutex; /* of a condition wait */
	struct wakeup *wakeup;	   /* what has ended its sleep, as far as is known before it wakes */
	uint64_t target;	   /* the handle or pid that it waits for */

	struct tracerun_moment created;
	uint64_t handle, stack_size;
	uint32_t start_stack;
};

struct sync_process {
	const struct tracerun_process *public;
	struct sync_process *parent, *root; /* by fork; the root has the objects that the family shares */
	uint32_t keepers;		    /* itself until it ends, and each child that is still kept */
	bool has_ended;
	unsigned paused; /* a bit for each kind of lock that is not being recorded */
	uint64_t resumed_ns;
	GQueue threads;
	uint64_t objects_at_fork; /* how many the run had made */
	/* These are null until they are needed. */
	struct object_table objects, shared_objects;
	struct heap_index *heap;
	GHashTable *by_tid;    /* the latest thread with each */
	GHashTable *inherited; /* a lock's address to the struct tracerun_blocker that held it at the fork */
	GHashTable *names;     /* a lock's address to the name that the program gave it */
	GHashTable *handles;
	struct sync *sync;
};

enum { RECENT_LOCK_BITS = 10 };

struct sync {
	struct tracerun_replay *replay;
	const struct tracerun_header *header;
	struct sync_thread **threads;	/* by id; null before its first event and after its end */
	bool *has_ended;		/* by thread id */
	struct sync_process *processes; /* those of the run */
	uint32_t first_index, process_count;
	struct subscription *subscriptions;
	uint64_t objects_made;
	uint32_t slots_made;
	GArray *free_slots, *blames, *blockers;
	struct sync_users *spare_users;
	struct sync_hold *spare_holds;				 /* linked by `inner` */
	GHashTable *launches, *shells, *children;		 /* see sync_lives.c */
	struct sync_object *recent_locks[1 << RECENT_LOCK_BITS]; /* a cache of the tables */
	bool is_releasing;					 /* the listeners are gone */
};

typedef void sync_handler(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event);
/* Each file's handlers, by event type. */
extern sync_handler *const sync_object_handlers[TRACERUN_EVENT_LIMIT],
	*const sync_lock_handlers[TRACERUN_EVENT_LIMIT], *const sync_signal_handlers[TRACERUN_EVENT_LIMIT],
								 *const sync_life_handlers[TRACERUN_EVENT_LIMIT];

static inline struct tracerun_moment moment_of(const struct tracerun_event *event, uint64_t stack)
{
	return (struct tracerun_moment){event->thread, event->time_ns, (uint32_t)stack, event->type};
}

static inline struct tracerun_object lock_use(uint64_t address, uint64_t kind, uint64_t stack)
{
	return (struct tracerun_object){
		.kind = TRACERUN_WAIT_LOCK, .lock_kind = kind % 16, .address = address, .stack = (uint32_t)stack};
}

static inline bool sync_is_waiting(const struct sync_thread *thread, enum tracerun_wait_kind kind)
{
	return thread->wait.thread && thread->wait.kind == kind;
}

static inline bool sync_waits_at(const struct sync_thread *thread, enum tracerun_wait_kind kind, uint64_t address)
{
	return sync_is_waiting(thread, kind) && thread->object->public.address == address;
}

static inline struct sync_object **sync_recent_lock(struct sync *sync, uint64_t address)
{
	return &sync->recent_locks[address * GOLDEN_64 >> (64 - RECENT_LOCK_BITS)];
}

/* Null if the run leaves it out. */
static inline struct sync_process *sync_process_of(const struct sync *sync, const struct tracerun_process *process)
{
	uint32_t position = process->index - sync->first_index;

	return position < sync->process_count ? &sync->processes[position] : NULL;
}

static inline void sync_raise(struct sync *sync, const struct tracerun_topic *topic, const void *payload)
{
	if (!sync->is_releasing)
		tracerun_raise(sync->replay, topic, payload);
}

/* sync.c */
extern const struct tracerun_pass sync_pass;
struct sync_thread *sync_thread_of(struct sync *sync, const struct tracerun_thread *thread);
/* Frees it if it has ended and holds nothing. */
void sync_thread_settle(struct sync *sync, struct sync_thread *thread);
/* `wait` gives the kind, the stack and the flags. A wait that the thread had not finished is given up. */
void sync_wait_begin(struct sync *sync, struct sync_thread *thread, struct sync_object *object,
		     struct tracerun_wait wait);
void sync_wait_end(struct sync *sync, struct sync_thread *thread, enum tracerun_outcome outcome, uint64_t error);
void sync_blocker_add(struct sync *sync, struct tracerun_wait *wait, struct tracerun_blocker blocker);
void sync_process_end(struct sync *sync, struct sync_process *process);

/* sync_objects.c */
struct sync_object *sync_object_find(const struct sync_process *process, const struct tracerun_object *use);
/* Makes it from `use`, which gives the kinds, the address, the stack and the sharing, unless it exists. */
struct sync_object *sync_object_get(struct sync *sync, struct sync_process *process, const struct tracerun_object *use);
struct sync_object *sync_object_keep(struct sync_object *object);
void sync_object_drop(struct sync *sync, struct sync_object *object);
/* Gives it users if it has none. It may be null. */
struct sync_object *sync_object_wake(struct sync *sync, struct sync_object *object);
/* Takes its users away if it has none. */
void sync_object_rest(struct sync *sync, struct sync_object *lock);
/* Ends the process's own objects in that memory, which is gone. */
void sync_range_retire(struct sync *sync, struct sync_process *process, uint64_t address, uint64_t size);
void sync_objects_retire(struct sync *sync, struct sync_process *process);

/* sync_memory.c */
/* Sets the object's allocation_stack and offset. Returns whether it lies in a heap block. */
bool sync_heap_locate(struct sync_process *process, struct tracerun_object *object);
void sync_heap_forget(struct sync_process *process);

/* sync_locks.c */
void sync_waiter_join(struct sync *sync, struct sync_object *lock, struct waiter *waiter);
/* Gives `wait`, whose outcome and end are set, its blames, and its cause or blockers. */
void sync_waiter_leave(struct sync *sync, struct sync_object *lock, struct waiter *waiter, struct tracerun_wait *wait);
void sync_hold_end(struct sync *sync, struct sync_hold *hold, enum tracerun_outcome outcome, uint64_t end_ns);
/* Ends it now if it is done, else at its thread's last event; and frees that thread if it has ended. */
void sync_hold_abandon(struct sync *sync, struct sync_hold *hold, enum tracerun_outcome outcome);
/* The thread's releases of these kinds of lock may be missing from `since_ns` on. */
void sync_holds_forget(struct sync *sync, struct sync_thread *thread, unsigned kinds, uint64_t since_ns);
void sync_holds_inherit(struct tracerun_replay *replay, void *child);

/* sync_signals.c and sync_lives.c: these complete the thread's wait, and raise it. */
void sync_sleep_end(struct sync *sync, struct sync_thread *thread);
void sync_life_wait_end(struct sync *sync, struct sync_thread *thread);
