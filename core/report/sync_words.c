#include "core/report/sync_words.h"

#include "core/report/places.h"

#include <inttypes.h>

static const char *noun_of(const struct tracerun_object *object)
{
	if (object->kind == TRACERUN_WAIT_CONDITION)
		return "condition variable";
	if (object->kind != TRACERUN_WAIT_LOCK || object->lock_kind <= TRACERUN_LOCK_RWLOCK)
		return lock_kind_name(object);
	return object->lock_kind == TRACERUN_LOCK_SPIN	? "spinlock"
	       : object->lock_kind == TRACERUN_LOCK_OMP ? "OpenMP lock"
							: "lock";
}

static const char *origin_words(const struct tracerun_object *object)
{
	return object->origin == TRACERUN_ORIGIN_USE ? "first used in" : "made in";
}

char *lock_class_phrase(const struct lock_class *class)
{
	const char *noun = noun_of(&class->first);

	if (class->is_variable)
		return g_strdup(class->name);
	if (class->instances == 1)
		return g_strdup_printf("the %s %s %s", noun, origin_words(&class->first), class->name);
	return g_strdup_printf("the %s %s%s %s %s", human_count(class->instances).text, noun,
			       g_str_has_suffix(noun, "x") ? "es" : "s", origin_words(&class->first), class->name);
}

char *lock_phrase(struct lock_classes *classes, const struct tracerun_object *object)
{
	if (object->variable)
		return g_strdup(object->variable);
	return g_strdup_printf("the %s 0x%" PRIx64 " %s %s", noun_of(object), object->address, origin_words(object),
			       lock_name_of(classes, object));
}

void sync_place_append(struct report *report, GString *text, const struct lock_class *class, uint32_t stack,
		       double share)
{
	if (stack && (class->is_variable || report_place(report, stack) != report_place(report, class->first.stack)))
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
	bool is_main = process->rank >= 0 ? thread == process->threads[0] : thread->tid == process->pid;
	GString *text = g_string_new(NULL);

	if (is_main && process->rank >= 0)
		g_string_printf(text, "rank %d", process->rank);
	else if (is_main && tracerun_header(report->trace)->processes > 1)
		g_string_printf(text, "%s (process %d)", program_name(process), process->pid);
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

char *command_phrase(const struct tracerun_process *process)
{
	enum { LENGTH_MAX = 60 };
	const char *command = process->command ?: "", *arguments = command + strcspn(command, " ");
	g_autoptr(GString) text = g_string_new(program_name(process));
	g_auto(GStrv) words = g_strsplit(arguments, " ", 0);
	bool is_long = strlen(arguments) > LENGTH_MAX;

	/* Of a long command, the words that follow no option tell most: they are its input. */
	for (char **word = *words ? words + 1 : words; *word && text->len < LENGTH_MAX; word++)
		if (!is_long || (**word != '-' && *word[-1] != '-'))
			g_string_append_printf(text, " %.*s", LENGTH_MAX, *word);
	return g_strdup_printf("%s%s (process %d)", text->str, is_long ? " ..." : "", process->pid);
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
