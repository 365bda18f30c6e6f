#include "core/analysis/sync_words.h"

#include "core/analysis/places.h"

#include <inttypes.h>

/* Matched against shortened names: Mutex::Mutex, uv_mutex_init, sqlite3MutexAlloc, PyThread_allocate_lock. */
static const char makers[] = "(^|::)[a-z]*(mutex|lock|condvar|semaphore)::[a-z]*\\2$"
			     "|(mutex|rw_?lock|spin_?lock|_cond|_sem)_?(impl_)?(init|new|create|alloc)[a-z_]*$"
			     "|^PyThread_allocate_lock$";

enum { ARRAY_PARTS = 4 }; /* a symbol with this many parts from one place is an array, wherever the rest are used */

struct member {
	uint64_t id;
	const char *variable; /* the program can name a lock after its first use */
	struct sync_family *family;
};

struct sync_families {
	struct report *report;
	GRegex *makers;
	GPtrArray *all;
	GHashTable *by_text;  /* under every key that has led to each */
	GHashTable *by_stack; /* the places of stacks */
	GArray *members;      /* by slot */
	GStringChunk *names;
};

static void *families_attach(struct tracerun_replay *replay)
{
	struct sync_families *families = g_new(struct sync_families, 1);

	tracerun_require(replay, &tracerun_objects_in_heap);
	*families = (struct sync_families){.makers = g_regex_new(makers, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL),
					   .all = g_ptr_array_new_with_free_func(g_free),
					   .by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
					   .by_stack = g_hash_table_new(NULL, NULL),
					   .members = g_array_new(false, true, sizeof(struct member)),
					   .names = g_string_chunk_new(1024)};
	return families;
}

static void families_release(void *state)
{
	struct sync_families *families = state;

	g_regex_unref(families->makers);
	g_ptr_array_unref(families->all);
	g_hash_table_unref(families->by_text);
	g_hash_table_unref(families->by_stack);
	g_array_unref(families->members);
	g_string_chunk_free(families->names);
	g_free(families);
}

struct sync_families *sync_families_of(struct report *report, struct tracerun_replay *replay)
{
	static const struct tracerun_pass pass = {families_attach, families_release};
	struct sync_families *families = tracerun_require(replay, &pass);

	families->report = report;
	return families;
}

static bool is_maker(const struct sync_families *families, struct place place)
{
	const struct tracerun_site *site = place_site(families->report->trace, place);
	const char *function = site ? site->frames[place.frame].function : NULL;
	g_autofree char *name = function ? function_shorten(function) : NULL;

	return name && g_regex_match(families->makers, name, 0, NULL);
}

/* Without line numbers, only its offset tells one of a constructor's locks from the next. */
static const char *birthplace_text(struct sync_families *families, struct place place)
{
	const struct tracerun_site *site = place_site(families->report->trace, place);

	if (!site)
		return place_text(families->report->places, place);

	g_autofree char *text = frame_text(site, &site->frames[place.frame], false);

	return g_string_chunk_insert_const(families->names, text);
}

/* The place past the functions that make every lock of a program. */
static const char *birthplace_of(struct sync_families *families, uint32_t stack)
{
	const char *text = g_hash_table_lookup(families->by_stack, GUINT_TO_POINTER(stack));
	struct report *report = families->report;

	if (text)
		return text;

	struct place place = place_of(report->places, stack);

	while (is_maker(families, place) && place_caller(report->trace, place).stack) {
		place = place_caller(report->trace, place);
		place = place.frame ? place : place_of(report->places, place.stack);
	}
	text = birthplace_text(families, place);
	g_hash_table_insert(families->by_stack, GUINT_TO_POINTER(stack), (char *)text);
	return text;
}

static const char *kind_name_of(const struct tracerun_object *object)
{
	if (object->kind != TRACERUN_WAIT_LOCK)
		return tracerun_wait_kind_name(object->kind);
	return tracerun_lock_kind_name(object->lock_kind);
}

static struct sync_family *family_get(struct sync_families *families, const struct tracerun_object *object,
				      const char *key, const char *name)
{
	struct sync_family *family = g_hash_table_lookup(families->by_text, key);

	if (family)
		return family;
	family = g_new(struct sync_family, 1);
	*family = (struct sync_family){.index = families->all->len,
				       .kind = object->kind,
				       .kind_name = kind_name_of(object),
				       .name = name,
				       .is_variable = object->variable,
				       .first = *object};
	g_ptr_array_add(families->all, family);
	g_hash_table_insert(families->by_text, g_strdup(key), family);
	return family;
}

/*
 * Parts of one symbol that are set up at one place are an array. Equal names in two source files are told apart by
 * their place in a page, which does not depend on the load address.
 */
static struct sync_family *variable_family(struct sync_families *families, const struct tracerun_object *object)
{
	const char *plus = g_strrstr(object->variable, "+0x"), *kind = kind_name_of(object);
	g_autofree char *symbol =
		plus ? g_strndup(object->variable, plus - object->variable) : g_strdup(object->variable);
	unsigned start = (object->address - (plus ? g_ascii_strtoull(plus + 1, NULL, 16) : 0)) % 4096;
	g_autofree char *own_key = g_strdup_printf("v %s %u %s", kind, start, object->variable);
	struct sync_family *family = g_hash_table_lookup(families->by_text, own_key);

	if (family)
		return family;

	g_autofree char *array_key = g_strdup_printf("a %s %u %s", kind, start, symbol);
	struct place call = {object->origin == TRACERUN_ORIGIN_INIT ? object->stack : 0, 0};
	g_autofree char *place_key = g_strjoin(" ", array_key, birthplace_of(families, object->stack),
					       birthplace_text(families, call), NULL);

	family = g_hash_table_lookup(families->by_text, array_key)
			 ?: family_get(families, object, place_key, object->variable);
	if (family->parts++)
		family->name = g_string_chunk_insert_const(families->names, symbol);
	if (family->parts == ARRAY_PARTS)
		g_hash_table_insert(families->by_text, g_steal_pointer(&array_key), family);
	g_hash_table_insert(families->by_text, g_steal_pointer(&own_key), family);
	return family;
}

static struct sync_family *family_find(struct sync_families *families, const struct tracerun_object *object)
{
	if (object->variable && !object->is_named)
		return variable_family(families, object);

	const char *name = object->variable ?: birthplace_of(families, object->stack);
	g_autofree char *key = g_strjoin(" ", object->variable ? "n" : "p", kind_name_of(object), name, NULL);

	return family_get(families, object, key, name);
}

struct sync_family *sync_family_of(struct sync_families *families, const struct tracerun_object *object)
{
	if (object->slot >= families->members->len)
		g_array_set_size(families->members, object->slot + 1);

	struct member *member = &g_array_index(families->members, struct member, object->slot);

	if (member->id == object->id && member->variable == object->variable)
		return member->family;
	if (member->id == object->id)
		member->family->instances -= member->family->instances > 1;
	*member = (struct member){object->id, object->variable, family_find(families, object)};
	member->family->instances++;
	return member->family;
}

const char *sync_object_name(struct sync_families *families, const struct tracerun_object *object)
{
	return object->variable ?: birthplace_of(families, object->stack);
}

static const char *noun_of(const struct tracerun_object *object)
{
	if (object->kind == TRACERUN_WAIT_CONDITION)
		return "condition variable";
	if (object->kind != TRACERUN_WAIT_LOCK || object->lock_kind <= TRACERUN_LOCK_RWLOCK)
		return kind_name_of(object);
	return object->lock_kind == TRACERUN_LOCK_SPIN	? "spinlock"
	       : object->lock_kind == TRACERUN_LOCK_OMP ? "OpenMP lock"
							: "lock";
}

static const char *origin_words(const struct tracerun_object *object)
{
	return object->origin == TRACERUN_ORIGIN_USE ? "first used in" : "made in";
}

char *sync_family_phrase(const struct sync_family *family)
{
	const char *noun = noun_of(&family->first);

	if (family->is_variable)
		return g_strdup(family->name);
	if (family->instances == 1)
		return g_strdup_printf("the %s %s %s", noun, origin_words(&family->first), family->name);
	return g_strdup_printf("the %s %s%s %s %s", human_count(family->instances).text, noun,
			       g_str_has_suffix(noun, "x") ? "es" : "s", origin_words(&family->first), family->name);
}

char *sync_object_phrase(struct sync_families *families, const struct tracerun_object *object)
{
	if (object->variable)
		return g_strdup(object->variable);
	return g_strdup_printf("the %s 0x%" PRIx64 " %s %s", noun_of(object), object->address, origin_words(object),
			       sync_object_name(families, object));
}

void sync_place_append(struct report *report, GString *text, const struct sync_family *family, uint32_t stack,
		       double share)
{
	if (stack && (family->is_variable || report_place(report, stack) != report_place(report, family->first.stack)))
		g_string_append_printf(text, ", %s %s",
				       share >= 1    ? "in"
				       : share > 0.5 ? "mostly in"
						     : "above all in",
				       report_place(report, stack));
	g_string_append_c(text, '.');
}

char *sync_thread_phrase(const struct report *report, const struct tracerun_thread *thread)
{
	const struct tracerun_process *process = thread->process;
	bool is_main = thread->tid == process->pid;
	GString *text = g_string_new(NULL);

	if (is_main && process->rank >= 0)
		g_string_printf(text, "rank %d", process->rank);
	else if (is_main && tracerun_header(report->trace)->processes > 1)
		g_string_printf(text, "process %d", process->pid);
	else if (is_main)
		g_string_printf(text, "the main thread");
	else
		g_string_printf(text, "thread %d", thread->tid);
	if (thread->name && !is_main)
		g_string_append_printf(text, " (%s)", thread->name);
	if (process->rank >= 0 && !is_main)
		g_string_append_printf(text, " of rank %d", process->rank);
	return g_string_free(text, false);
}

uint64_t sync_scope_start(const struct report *report, const struct tracerun_thread *thread)
{
	const struct tracerun_process *process = thread->process;
	bool is_ring = process->gap_count && process->gaps->cause == TRACERUN_GAP_OVERWRITTEN;

	return MAX(report->from_ns, is_ring ? process->gaps->end_ns : 0);
}

uint32_t sync_top_place(struct report *report, const struct table *table, unsigned stack_column, unsigned column,
			uint64_t *sum)
{
	g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
	const char *top = NULL;
	const struct row *best = NULL;

	*sum = 0;
	for (guint i = 0; i < table_length(table); i++) {
		const struct row *row = table_at(table, i);
		const char *place = row_get(row, column) ? report_place(report, row_get(row, stack_column)) : NULL;
		uint64_t total = GPOINTER_TO_SIZE(g_hash_table_lookup(sums, place)) + row_get(row, column);

		g_hash_table_insert(sums, (char *)place, GSIZE_TO_POINTER(total));
		if (total > *sum) {
			*sum = total;
			top = place;
		}
	}
	for (guint i = 0; top && i < table_length(table); i++) {
		const struct row *row = table_at(table, i);

		if (row_get(row, column) > (best ? row_get(best, column) : 0) &&
		    report_place(report, row_get(row, stack_column)) == top)
			best = row;
	}
	return best ? row_get(best, stack_column) : 0;
}
