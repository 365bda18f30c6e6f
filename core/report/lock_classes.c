#include "core/report/lock_classes.h"

#include "core/base/each.h"
#include "core/base/numbers.h"
#include "core/base/parcel.h"
#include "core/report/lock_members.h"
#include "core/report/places.h"
#include "core/shard/shard.h"

#include <inttypes.h>

/* Matched against shortened names: Mutex::Mutex, uv_mutex_init, sqlite3MutexAlloc, PyThread_allocate_lock. */
static const char makers[] = "(^|::)[a-z]*(mutex|lock|condvar|semaphore)::[a-z]*\\2$"
			     "|(mutex|rw_?lock|spin_?lock|_cond|_sem)_?(impl_)?(init|new|create|alloc)[a-z_]*$"
			     "|^PyThread_allocate_lock$";

/* An array shows in this many parts that are first used from one stack, or one place; or in two that a loop sets up. */
enum { PARTS_BY_STACK = 4, PARTS_BY_PLACE = 8, PARTS_BY_INIT = 2 };
enum { TYPED_CACHE_LIMIT = 1 << 14 };

/* A symbol, or the heap blocks from one place, as far as its objects are initialised at one place or not at all. */
struct container {
	struct lock_class *whole;
	GPtrArray *parts;
	bool is_array;
};

/* A live object. */
struct member {
	uint32_t id; /* cut short, since it has only to differ from that of the last in its slot */
	uint32_t class : 31, is_counted : 1;
};

struct lock_classes {
	struct report *report;
	GRegex *makers;
	GPtrArray *all;
	GHashTable *by_key, *containers;
	GHashTable *by_stack;  /* the places of stacks */
	GHashTable *typed;     /* answers of typed_class, by a hash of all that they depend on */
	GHashTable *by_member; /* the first class with each member's name */
	GArray *members;       /* by slot */
	GStringChunk *names;
	struct lock_classes *merged; /* those of all shards, or null */
};

static void container_free(void *container)
{
	g_ptr_array_unref(((struct container *)container)->parts);
	g_free(container);
}

static struct lock_classes *classes_new(void)
{
	struct lock_classes *classes = g_new(struct lock_classes, 1);

	*classes = (struct lock_classes){.makers = g_regex_new(makers, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL),
					 .all = g_ptr_array_new_with_free_func(g_free),
					 .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
					 .containers =
						 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, container_free),
					 .by_stack = g_hash_table_new(NULL, NULL),
					 .typed = g_hash_table_new(NULL, NULL),
					 .by_member = g_hash_table_new(NULL, NULL),
					 .members = g_array_new(false, true, sizeof(struct member)),
					 .names = g_string_chunk_new(1024)};
	return classes;
}

static void *classes_attach(struct tracerun_replay *replay)
{
	(void)replay;
	return classes_new();
}

static void classes_release(void *state)
{
	struct lock_classes *classes = state;

	if (classes->merged)
		classes_release(classes->merged);
	g_regex_unref(classes->makers);
	g_ptr_array_unref(classes->all);
	g_hash_table_unref(classes->by_key);
	g_hash_table_unref(classes->containers);
	g_hash_table_unref(classes->by_stack);
	g_hash_table_unref(classes->typed);
	g_hash_table_unref(classes->by_member);
	g_array_unref(classes->members);
	g_string_chunk_free(classes->names);
	g_free(classes);
}

struct lock_classes *lock_classes_of(struct report *report, struct tracerun_replay *replay)
{
	static const struct tracerun_pass pass = {classes_attach, classes_release};

	if (!report->skims)
		tracerun_require(replay, &tracerun_objects_in_heap);

	struct lock_classes *classes = tracerun_require(replay, &pass);

	classes->report = report;
	return report->classes = classes;
}

static bool is_maker(const struct lock_classes *classes, struct place place)
{
	const struct tracerun_site *site = place_site(classes->report->trace, place);
	const char *name = site ? frame_function(site, &site->frames[place.frame]) : NULL;

	return name && g_regex_match(classes->makers, name, 0, NULL);
}

/* Without line numbers, only its offset tells one of a constructor's locks from the next. */
static const char *init_site_text(struct lock_classes *classes, struct place place)
{
	const struct tracerun_site *site = place_site(classes->report->trace, place);

	if (!site)
		return place_text(classes->report->places, place);

	g_autofree char *text = frame_text(site, &site->frames[place.frame], false);

	return g_string_chunk_insert_const(classes->names, text);
}

/* The place past the functions that make every lock of a program. */
static const char *init_site_of(struct lock_classes *classes, uint32_t stack)
{
	const char *text = g_hash_table_lookup(classes->by_stack, GUINT_TO_POINTER(stack));
	struct report *report = classes->report;

	if (text)
		return text;

	struct place place = place_of(report->places, stack);

	while (is_maker(classes, place) && place_caller(report->trace, place).stack) {
		place = place_caller(report->trace, place);
		place = place.frame ? place : place_of(report->places, place.stack);
	}
	text = init_site_text(classes, place);
	g_hash_table_insert(classes->by_stack, GUINT_TO_POINTER(stack), (char *)text);
	return text;
}

const char *lock_kind_name(const struct tracerun_object *object)
{
	if (object->kind != TRACERUN_WAIT_LOCK)
		return tracerun_wait_kind_name(object->kind);
	return tracerun_lock_kind_name(object->lock_kind);
}

static struct lock_class *class_get(struct lock_classes *classes, const struct tracerun_object *object, const char *key,
				    const char *name)
{
	struct lock_class *class = g_hash_table_lookup(classes->by_key, key);

	if (class)
		return class;
	class = g_new(struct lock_class, 1);
	*class = (struct lock_class){.index = classes->all->len,
				     .container = classes->all->len,
				     .kind_name = lock_kind_name(object),
				     .name = g_string_chunk_insert_const(classes->names, name),
				     .is_variable = object->variable,
				     .first = *object};
	g_ptr_array_add(classes->all, class);
	g_hash_table_insert(classes->by_key, g_strdup(key), class);
	return class;
}

/* By the name that the program gave it, or by its place. */
static struct lock_class *plain_class(struct lock_classes *classes, const struct tracerun_object *object)
{
	const char *name = object->variable ?: init_site_of(classes, object->stack);
	g_autofree char *key = g_strjoin(" ", object->variable ? "n" : "p", lock_kind_name(object), name, NULL);

	return class_get(classes, object, key, name);
}

static void part_move(struct lock_class *part, struct lock_class *whole)
{
	if (part->whole)
		part->whole->instances -= part->instances;
	part->whole = whole;
	if (whole)
		whole->instances += part->instances;
}

static bool is_array(struct lock_classes *classes, const GPtrArray *parts, const struct tracerun_object *last)
{
	unsigned by_stack = 0, by_place = 0;

	for (guint i = 0; i < parts->len; i++) {
		uint32_t stack = ((struct lock_class *)parts->pdata[i])->first.first_stack;

		by_stack += stack == last->first_stack;
		by_place += init_site_of(classes, stack) == init_site_of(classes, last->first_stack);
	}
	return by_place >= PARTS_BY_PLACE ||
	       by_stack >= (last->origin == TRACERUN_ORIGIN_INIT ? PARTS_BY_INIT : PARTS_BY_STACK);
}

/* Where the program initialises a heap block's only lock, that line is a better name than an offset. */
static struct lock_class *part_add(struct lock_classes *classes, struct container *container, struct lock_class *part)
{
	const struct tracerun_object *object = &part->first;

	part->container = container->whole->container;
	g_ptr_array_add(container->parts, part);
	container->is_array = is_array(classes, container->parts, object);

	bool is_whole = container->is_array ||
			(container->parts->len == 1 && object->origin == TRACERUN_ORIGIN_INIT && !object->variable);

	for (guint i = 0; i < container->parts->len; i++)
		part_move(container->parts->pdata[i], is_whole ? container->whole : NULL);
	return part;
}

/* `base` names the container, and `base_key` tells it from others of that name. A variable has a name of its own. */
static struct lock_class *part_class(struct lock_classes *classes, const struct tracerun_object *object,
				     const char *base_key, const char *base, uint64_t offset)
{
	bool is_init = object->origin == TRACERUN_ORIGIN_INIT;
	g_autofree char *key = g_strjoin(" ", base_key, lock_kind_name(object), base,
					 is_init ? init_site_of(classes, object->stack) : "", NULL);
	struct container *container = g_hash_table_lookup(classes->containers, key);

	if (!container) {
		container = g_new(struct container, 1);
		*container = (struct container){object->variable ? class_get(classes, object, key, base)
								 : plain_class(classes, object),
						g_ptr_array_new(), false};
		g_hash_table_insert(classes->containers, g_strdup(key), container);
	}
	if (container->is_array && !object->variable)
		return container->whole;

	g_autofree char *name =
		object->variable || !offset
			? g_strdup(object->variable ?: base)
			: g_strdup_printf(g_str_has_suffix(base, ")") ? "%s+0x%" PRIx64 : "(%s)+0x%" PRIx64, base,
					  offset);
	/* A variable is one lock, wherever it is initialised. */
	g_autofree char *own_key =
		g_strjoin(" ", "part", object->variable ? base_key : key, lock_kind_name(object), name, NULL);
	struct lock_class *part = g_hash_table_lookup(classes->by_key, own_key);

	if (part || container->is_array)
		return part ?: container->whole;
	return part_add(classes, container, class_get(classes, object, own_key, name));
}

static void origin_append(struct lock_classes *classes, struct lock_class *class, const char *member)
{
	g_autofree char *name =
		g_strconcat(member, " from ", init_site_of(classes, class->first.allocation_stack), NULL);

	class->name = g_string_chunk_insert_const(classes->names, name);
}

/* One member of the objects from one place. The place is told only where several make objects of that type. */
static struct lock_class *member_class(struct lock_classes *classes, const struct tracerun_object *object,
				       const char *member)
{
	const char *place = init_site_of(classes, object->allocation_stack);
	g_autofree char *key = g_strjoin(" ", "member", lock_kind_name(object), member, place, NULL);
	struct lock_class *class = class_get(classes, object, key, member);
	const char *name = g_string_chunk_insert_const(classes->names, member);
	struct lock_class *first = g_hash_table_lookup(classes->by_member, name);

	class->is_variable = true;
	if (!first) {
		g_hash_table_insert(classes->by_member, (char *)name, class);
	} else if (init_site_of(classes, first->first.allocation_stack) != place) {
		origin_append(classes, first, member);
		origin_append(classes, class, member);
	}
	return class;
}

/* Null unless the block's type is known. */
static struct lock_class *typed_class(struct lock_classes *classes, const struct tracerun_object *object)
{
	uint64_t hash = hash_mix(hash_mix(1, (uint64_t)object->allocation_stack << 32 | object->first_stack),
				 (uint64_t)object->block_size << 32 | object->offset);
	void *key = GSIZE_TO_POINTER(hash_mix(hash, (uint64_t)object->kind << 32 | object->lock_kind)), *class;

	if (g_hash_table_lookup_extended(classes->typed, key, NULL, &class))
		return class;

	g_autofree char *member = lock_member_name(classes->report->trace, object);

	class = member ? member_class(classes, object, member) : NULL;
	if (g_hash_table_size(classes->typed) == TYPED_CACHE_LIMIT)
		g_hash_table_remove_all(classes->typed);
	g_hash_table_insert(classes->typed, key, class);
	return class;
}

/* "shards[3].lock" is a part of "shards[].lock", and "stripes[3]" of "stripes". Null if the variable has no index. */
static char *array_name(const char *variable)
{
	for (const char *open = strchr(variable, '['); open; open = strchr(open + 1, '[')) {
		const char *close = open + 1 + strspn(open + 1, "0123456789");

		if (open > variable && open[-1] != ' ' && close > open + 1 && *close == ']')
			return g_strdup_printf("%.*s%s", (int)(open - variable) + !!close[1], variable,
					       close[1] ? close : "");
	}
	return NULL;
}

static struct lock_class *class_find(struct lock_classes *classes, const struct tracerun_object *object)
{
	if (!object->variable && object->allocation_stack)
		return typed_class(classes, object)
			       ?: part_class(classes, object, "heap", init_site_of(classes, object->allocation_stack),
					     object->offset);
	if (!object->variable || object->is_named)
		return plain_class(classes, object);

	g_autofree char *array = array_name(object->variable);

	if (array)
		return part_class(classes, object, "array", array, 0);

	const char *plus = g_strrstr(object->variable, "+0x");
	g_autofree char *symbol =
		plus ? g_strndup(object->variable, plus - object->variable) : g_strdup(object->variable);
	uint64_t offset = plus ? g_ascii_strtoull(plus + 1, NULL, 16) : 0;
	/* Equal names in two source files differ by their place in a page, which does not depend on the load address.
	 */
	g_autofree char *key = g_strdup_printf("static %u", (unsigned)((object->address - offset) % 4096));

	return part_class(classes, object, key, symbol, offset);
}

static void instances_add(struct lock_class *class, int64_t change)
{
	for (; class; class = class->whole)
		class->instances += change;
}

static uint32_t group_of(const struct lock_classes *classes, const struct tracerun_object *object)
{
	const struct shard *shard = classes->report->shard; /* an export has none */

	return shard ? job_group(&shard->job, object->process) : 0;
}

static struct member *member_of(struct lock_classes *classes, const struct tracerun_object *object)
{
	if (object->slot >= classes->members->len)
		g_array_set_size(classes->members, object->slot + 1);

	struct member *member = &g_array_index(classes->members, struct member, object->slot);
	struct lock_class *known = member->id == (uint32_t)object->id ? classes->all->pdata[member->class] : NULL;

	/* The program can name a lock after its first use. */
	if (known && (!object->is_named || (known->first.is_named && g_strcmp0(known->name, object->variable) == 0)))
		return member;
	if (known && member->is_counted && lock_class_final(known)->instances > 1)
		instances_add(known, -1);
	known = class_find(classes, object);
	if (!known->example.id || group_of(classes, object) < group_of(classes, &known->example))
		known->example = *object;
	*member = (struct member){object->id, known->index, false};
	return member;
}

struct lock_class *lock_class_of(struct lock_classes *classes, const struct tracerun_object *object)
{
	struct member *member = member_of(classes, object);
	struct lock_class *class = classes->all->pdata[member->class];

	if (!member->is_counted)
		instances_add(class, 1);
	member->is_counted = true;
	return class;
}

/* One shard's class, by its example. */
struct class_sample {
	uint32_t group, shard, index;
	uint64_t instances; /* without those of its parts */
	struct tracerun_object example;
};

static int sample_order(const void *left, const void *right)
{
	const struct class_sample *a = left, *b = right;

	return ORDER(a->group, b->group) ?: ORDER(a->example.id, b->example.id);
}

static GArray *samples_gather(struct lock_classes *classes)
{
	struct shard *shard = classes->report->shard;
	g_autoptr(GArray) parcel = array_new(1);
	GArray *samples = array_new(sizeof(struct class_sample));

	for (guint i = 0; i < classes->all->len; i++)
		part_move(classes->all->pdata[i], NULL);
	for (guint i = 0; i < classes->all->len; i++) {
		const struct lock_class *class = classes->all->pdata[i];

		if (!class->example.id)
			continue;
		PARCEL_PUT(parcel, struct class_sample,
			   {group_of(classes, &class->example), shard->index, i, class->instances, class->example});
		parcel_put_text(parcel, class->example.variable);
	}
	shard_gather_all(shard, parcel);
	PARCEL_EACH (at, parcel) {
		struct class_sample sample = PARCEL_TAKE(at, struct class_sample);
		const char *variable = parcel_take_text(&at);

		sample.example.process = NULL;
		sample.example.variable = variable ? g_string_chunk_insert_const(classes->names, variable) : NULL;
		g_array_append_val(samples, sample);
	}
	g_array_sort(samples, sample_order);
	return samples;
}

/* What is an array depends on the order in which its parts are met. So all shards classify the examples anew, by rank.
 */
void lock_classes_gather(struct lock_classes *classes)
{
	if (classes->report->shard->job.group_count <= 1)
		return;

	g_autoptr(GArray) samples = samples_gather(classes);

	classes->merged = classes_new();
	classes->merged->report = classes->report;
	ARRAY_EACH (const struct class_sample, sample, samples) {
		struct lock_class *class = class_find(classes->merged, &sample->example);

		instances_add(class, sample->instances);
		if (sample->shard == classes->report->shard->index)
			((struct lock_class *)classes->all->pdata[sample->index])->whole = class;
	}
}

uint32_t lock_classes_count(const struct lock_classes *classes)
{
	return (classes->merged ?: classes)->all->len;
}

struct lock_class *lock_class_at(const struct lock_classes *classes, uint32_t index)
{
	return (classes->merged ?: classes)->all->pdata[index];
}

uint32_t lock_class_renumber(const struct lock_classes *classes, uint32_t index)
{
	return lock_class_final(classes->all->pdata[index])->index;
}

const char *lock_name_of(struct lock_classes *classes, const struct tracerun_object *object)
{
	if (object->variable)
		return object->variable;

	guint index = member_of(classes, object)->class;

	return lock_class_final(classes->all->pdata[index])->name;
}
