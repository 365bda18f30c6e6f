/* Which object an address means: a new one after an init, a destroy, or the end of the memory around it. */
#include "core/base/containers.h"
#include "core/base/numbers.h"
#include "core/model/sync.h"

enum { GRANULE_BITS = 8 };

static void *table_find(GHashTable *table, uint64_t key)
{
	return table ? g_hash_table_lookup(table, SYNC_KEY(key)) : NULL;
}

/* An annotated lock often has the address of the pthread object that is its first member. */
static struct sync_object *object_find(const struct object_table *table, const struct tracerun_object *use)
{
	struct sync_object *object = table_find(table->lists, use->address >> GRANULE_BITS);

	while (object && (object->public.address != use->address || object->public.kind != use->kind ||
			  object->public.lock_kind != use->lock_kind))
		object = object->neighbour;
	return object;
}

static struct object_table *table_of(struct sync_process *process, const struct tracerun_object *object)
{
	return object->process_shared ? &process->root->shared_objects : &process->objects;
}

static void object_insert(struct object_table *table, struct sync_object *object)
{
	void *granule = SYNC_KEY(object->public.address >> GRANULE_BITS);

	if (!table->lists)
		*table = (struct object_table){g_hash_table_new(NULL, NULL), g_tree_new(key_order)};
	object->neighbour = g_hash_table_lookup(table->lists, granule);
	if (g_hash_table_insert(table->lists, granule, object))
		g_tree_insert(table->granules, granule, NULL);
}

static void object_remove(struct object_table *table, struct sync_object *object)
{
	void *granule = SYNC_KEY(object->public.address >> GRANULE_BITS);
	struct sync_object *first = g_hash_table_lookup(table->lists, granule), **link = &first;

	while (*link != object)
		link = &(*link)->neighbour;
	*link = object->neighbour;
	if (first) {
		g_hash_table_insert(table->lists, granule, first);
	} else {
		g_hash_table_remove(table->lists, granule);
		g_tree_remove(table->granules, granule);
	}
}

struct sync_object *sync_object_wake(struct sync *sync, struct sync_object *object)
{
	if (object && !object->users) {
		object->users = sync->spare_users ?: g_new0(struct sync_users, 1);
		sync->spare_users = g_steal_pointer(&object->users->next_spare);
		object->users->charged_ns = object->last.time_ns;
	}
	return object;
}

void sync_object_rest(struct sync *sync, struct sync_object *lock)
{
	struct sync_users *users = lock->users;

	if (lock->references > 1 || lock->is_retired || users->holds.head || users->owner.thread || users->open_waits)
		return;
	users->next_spare = sync->spare_users;
	sync->spare_users = g_steal_pointer(&lock->users);
}

struct sync_object *sync_object_find(const struct sync_process *process, const struct tracerun_object *use)
{
	return sync_object_wake(process->sync, object_find(&process->objects, use)
						       ?: object_find(&process->root->shared_objects, use));
}

struct sync_object *sync_object_keep(struct sync_object *object)
{
	object->references++;
	return object;
}

static void holds_abandon(struct sync *sync, struct sync_object *object, enum tracerun_outcome outcome)
{
	while (object->users && object->users->holds.head)
		sync_hold_abandon(sync, object->users->holds.head->data, outcome);
}

void sync_object_drop(struct sync *sync, struct sync_object *object)
{
	if (--object->references)
		return;
	holds_abandon(sync, object, TRACERUN_OUTCOME_UNKNOWN);
	sync_raise(sync, &tracerun_object_ends, &object->public);
	g_array_append_val(sync->free_slots, object->public.slot);
	g_free(object->users);
	g_free(object);
}

static void object_mark_retired(struct sync *sync, struct sync_object *object)
{
	object->is_retired = true;
	*sync_recent_lock(sync, object->public.address) = NULL;
}

static void object_retire(struct sync *sync, struct sync_object *object)
{
	object_remove(table_of(sync_process_of(sync, object->public.process), &object->public), object);
	object_mark_retired(sync, object);
	sync_object_drop(sync, object);
}

/* A forked child's copy of an object was made where the original was. */
static void origin_inherit(const struct sync_process *process, struct tracerun_object *object)
{
	for (; process->parent; process = process->parent) {
		const struct sync_object *original = object_find(&process->parent->objects, object);

		if (original && original->public.id <= process->objects_at_fork) {
			object->stack = original->public.stack;
			object->origin = original->public.origin;
			object->allocation_stack = original->public.allocation_stack;
			object->offset = original->public.offset;
			object->block_size = original->public.block_size;
			return;
		}
	}
}

static void origin_find(struct sync_process *process, struct tracerun_object *object)
{
	bool is_in_heap =
		(object->is_named || !object->variable) && !object->process_shared && sync_heap_locate(process, object);

	/* The memory of a critical section's lock is the OpenMP runtime's. */
	if (object->lock_kind == TRACERUN_LOCK_OMP)
		object->allocation_stack = object->offset = 0;
	if (object->origin == TRACERUN_ORIGIN_INIT)
		return;
	if (object->allocation_stack) {
		object->stack = object->allocation_stack;
		object->origin = TRACERUN_ORIGIN_ALLOCATION;
	} else if (!is_in_heap) {
		origin_inherit(process, object);
	}
}

static uint32_t slot_take(struct sync *sync)
{
	GArray *slots = sync->free_slots;
	uint32_t slot = slots->len ? g_array_index(slots, uint32_t, slots->len - 1) : sync->slots_made++;

	g_array_set_size(slots, slots->len ? slots->len - 1 : 0);
	return slot;
}

static struct sync_object *object_make(struct sync *sync, struct sync_process *process, struct tracerun_object use)
{
	uint64_t now_ns = tracerun_replay_time(sync->replay);
	struct sync_object *object = g_new(struct sync_object, 1);

	use.id = ++sync->objects_made;
	use.slot = slot_take(sync);
	use.process = process->public;
	use.first_stack = use.stack;
	use.variable = use.kind == TRACERUN_WAIT_LOCK ? table_find(process->names, use.address) : NULL;
	use.is_named = use.variable;
	if (!use.variable)
		use.variable =
			tracerun_variable(tracerun_replay_trace(sync->replay), process->public, use.address, now_ns);
	origin_find(process, &use);
	*object = (struct sync_object){.public = use, .references = 1};
	object_insert(table_of(process, &use), object);
	return object;
}

struct sync_object *sync_object_get(struct sync *sync, struct sync_process *process, const struct tracerun_object *use)
{
	struct sync_object *object = sync_object_find(process, use);

	if (object)
		return object;

	struct tracerun_object first = *use;

	first.origin = TRACERUN_ORIGIN_USE;
	object = sync_object_wake(sync, object_make(sync, process, first));

	const struct tracerun_blocker *holder = table_find(process->inherited, use->address);

	if (holder)
		object->users->owner = *holder;
	return object;
}

static struct sync_object *object_init(struct sync *sync, struct sync_process *process, struct tracerun_object made)
{
	struct sync_object *old = object_find(&process->objects, &made);

	if (old)
		object_retire(sync, old);
	old = made.process_shared ? object_find(&process->root->shared_objects, &made) : NULL;
	/* Each process of a family may open one named semaphore for itself, at the same address. */
	if (old && made.kind == TRACERUN_WAIT_SEMAPHORE && old->public.process != process->public)
		return old;
	if (old)
		object_retire(sync, old);
	made.origin = TRACERUN_ORIGIN_INIT;
	return object_make(sync, process, made);
}

static void on_lock_init(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	const struct tracerun_ev_lock_init *init = &event->as.lock_init;
	struct tracerun_object made = lock_use(init->lock, init->kind, init->stack);

	made.process_shared = init->process_shared;
	object_init(sync, thread->process, made);
}

static void on_lock_destroy(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	struct tracerun_object use = lock_use(event->as.lock_destroy.lock, event->as.lock_destroy.kind, 0);
	struct sync_object *lock = sync_object_find(thread->process, &use);

	if (thread->process->names)
		g_hash_table_remove(thread->process->names, SYNC_KEY(use.address));
	if (lock)
		object_retire(sync, lock);
}

static void on_lock_name(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	const char *name = tracerun_string(tracerun_replay_trace(sync->replay), event->as.lock_name.name);
	uint64_t address = event->as.lock_name.lock;
	struct sync_process *process = thread->process;

	if (!name || name == table_find(process->names, address))
		return;
	process->names = process->names ?: g_hash_table_new(NULL, NULL);
	g_hash_table_insert(process->names, SYNC_KEY(address), (char *)name);
	for (unsigned kind = 0; kind <= TRACERUN_LOCK_USER; kind++) {
		struct tracerun_object use = lock_use(address, kind, 0);
		struct sync_object *lock = sync_object_find(process, &use);

		if (lock) {
			lock->public.variable = name;
			lock->public.is_named = true;
		}
	}
}

static void on_preference(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	struct tracerun_object use = lock_use(event->as.lock_prefers_writers.lock, TRACERUN_LOCK_RWLOCK, 0);

	sync_object_get(sync, thread->process, &use)->public.prefers_writers = true;
}

static void on_barrier_init(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	const struct tracerun_ev_barrier_init *init = &event->as.barrier_init;
	struct tracerun_object made = {.kind = TRACERUN_WAIT_BARRIER, .address = init->barrier, .stack = init->stack};

	made.process_shared = init->process_shared;
	sync_object_wake(sync, object_init(sync, thread->process, made))->users->count = init->count;
}

static void on_semaphore_init(struct sync *sync, struct sync_thread *thread, const struct tracerun_event *event)
{
	const struct tracerun_ev_sem_init *init = &event->as.sem_init;

	object_init(sync, thread->process,
		    (struct tracerun_object){.kind = TRACERUN_WAIT_SEMAPHORE,
					     .process_shared = init->process_shared,
					     .address = init->semaphore,
					     .stack = init->stack});
}

sync_handler *const sync_object_handlers[TRACERUN_EVENT_LIMIT] = {
	[TRACERUN_EVENT_lock_init] = on_lock_init,	 [TRACERUN_EVENT_lock_destroy] = on_lock_destroy,
	[TRACERUN_EVENT_lock_name] = on_lock_name,	 [TRACERUN_EVENT_sem_init] = on_semaphore_init,
	[TRACERUN_EVENT_barrier_init] = on_barrier_init, [TRACERUN_EVENT_lock_prefers_writers] = on_preference,
};

/* The first granule in use from that one on, or UINT64_MAX. */
static uint64_t granule_from(const struct object_table *table, uint64_t granule)
{
	if (!table->lists)
		return UINT64_MAX;

	const struct tree_neighbours near = tree_neighbours(table->granules, key_order, SYNC_KEY(granule));

	if (near.has_below && (uintptr_t)near.below == granule)
		return granule;
	return near.has_above ? (uintptr_t)near.above : UINT64_MAX;
}

void sync_range_retire(struct sync *sync, struct sync_process *process, uint64_t address, uint64_t size)
{
	for (uint64_t granule = address >> GRANULE_BITS;; granule++) {
		granule = granule_from(&process->objects, granule);
		if (granule > (address + size - 1) >> GRANULE_BITS)
			return;
		for (struct sync_object *object = table_find(process->objects.lists, granule), *next; object;
		     object = next) {
			next = object->neighbour;
			if (object->public.address - address >= size)
				continue;
			if (process->names)
				g_hash_table_remove(process->names, SYNC_KEY(object->public.address));
			object_retire(sync, object);
		}
	}
}

static int id_order(const void *left, const void *right)
{
	return ORDER((*(struct tracerun_object *const *)left)->id, (*(struct tracerun_object *const *)right)->id);
}

static void list_gather(void *granule, void *first, void *objects)
{
	(void)granule;
	for (struct sync_object *object = first; object; object = object->neighbour)
		g_ptr_array_add(objects, object);
}

/* In the order they were made, so that nothing downstream depends on addresses. */
static void table_retire(struct sync *sync, struct object_table *table)
{
	if (!table->lists)
		return;

	g_autoptr(GPtrArray) objects = g_ptr_array_new();

	g_hash_table_foreach(table->lists, list_gather, objects);
	g_clear_pointer(&table->lists, g_hash_table_unref);
	g_clear_pointer(&table->granules, g_tree_unref);
	g_ptr_array_sort(objects, id_order);
	for (guint i = 0; i < objects->len; i++) {
		object_mark_retired(sync, objects->pdata[i]);
		holds_abandon(sync, objects->pdata[i], TRACERUN_OUTCOME_OPEN);
		sync_object_drop(sync, objects->pdata[i]);
	}
}

void sync_objects_retire(struct sync *sync, struct sync_process *process)
{
	table_retire(sync, &process->objects);
	table_retire(sync, &process->shared_objects);
}
