/* Tasks, regions, markers and relations. */
#include "preload/itt/calls.h"

#include <stdio.h>

enum { TASK_DEPTH_MAX = 4096, RELATION_CHILD_OF = 5 };

/* All threads' stacks of open tasks are paths in one tree, so a thread has nothing to free. */
struct task {
	const struct task *outer;
	uint32_t region; /* 0 if it was not recorded */
	uint32_t depth;
};

#define NOTE(domain, id, text)                                                                                         \
	((struct note){__builtin_return_address(0), text, domain_name(domain), TRACERUN_PARADIGM_ITT,                  \
		       .link = id_link(id)})

/* Events are stamped when the call is made; a time from the client's own clock becomes an argument. */
#define CLOCK_PARAMETERS const struct itt_clock *clock, uint64_t timestamp
#define CLOCKED(note) note_with(note, (struct tracerun_pair_[]){clock_read("clock_ns", clock, timestamp)})

static struct note note_with(struct note note, const struct tracerun_pair_ *pair)
{
	note.pairs = pair;
	note.count = 1;
	return note;
}

ITT_CALL(void, relation_add, domain_handle domain, struct itt_id head, int relation, struct itt_id tail)
{
	static const char *const names[] = {"related to",      "dependent on", "sibling of",   "parent of",
					    "continuation of", "child of",     "continued by", "predecessor to"};

	(void)domain;
	if (id_link(tail) && capturing(CAPTURE_ITT))
		EMIT(link, id_link(tail), id_link(head),
		     string_intern(names[(size_t)relation < sizeof(names) / sizeof(*names) ? relation : 0]));
}

ITT_CALL(void, relation_add_to_current, domain_handle domain, int relation, struct itt_id tail)
{
	relation_add(domain, (struct itt_id){0}, relation, tail);
}

ITT_CALL(void, relation_add_ex, domain_handle domain, CLOCK_PARAMETERS, struct itt_id head, int relation,
	 struct itt_id tail)
{
	(void)clock, (void)timestamp;
	relation_add(domain, head, relation, tail);
}

ITT_CALL(void, relation_add_to_current_ex, domain_handle domain, CLOCK_PARAMETERS, int relation, struct itt_id tail)
{
	relation_add_ex(domain, clock, timestamp, (struct itt_id){0}, relation, tail);
}

static void task_open(struct note note, struct itt_id parent)
{
	const struct task *outer = itt_thread.task;
	struct task task = {outer, 0, outer ? outer->depth + 1 : 1};

	itt_thread.has_just_attached = false;
	if (unlikely(task.depth > TASK_DEPTH_MAX || itt_thread.tasks_too_deep)) {
		itt_thread.tasks_too_deep++;
		WARN_ONCE("it nests over 4096 ITT tasks: the deeper ones are missing");
		return;
	}
	if (capturing(CAPTURE_ITT))
		task.region = zone_begin(&note);
	if (task.region)
		relation_add_to_current(NULL, RELATION_CHILD_OF, parent);

	const struct task *kept =
		object_intern(hash_fold(hash_fold(OBJECT_TASK, (uintptr_t)outer), task.region), &task, sizeof(task));

	itt_thread.task = kept ?: outer;
	itt_thread.tasks_too_deep = !kept;
}

ITT_CALL(void, task_begin, domain_handle domain, struct itt_id id, struct itt_id parent, string_handle name)
{
	task_open(NOTE(domain, id, string_text(name)), parent);
}

ITT_CALL(void, task_begin_ex, domain_handle domain, CLOCK_PARAMETERS, struct itt_id id, struct itt_id parent,
	 string_handle name)
{
	task_open(CLOCKED(NOTE(domain, id, string_text(name))), parent);
}

/* The function's name is not known in the process, but the task's stack shows it. */
static void function_task_open(struct note note, struct itt_id parent, const char *function)
{
	char name[32];

	snprintf(name, sizeof(name), "function %p", (const void *)function);
	note.name = name;
	note.call = function + 1;
	task_open(note, parent);
}

ITT_CALL(void, task_begin_fn, domain_handle domain, struct itt_id id, struct itt_id parent, void *function)
{
	function_task_open(NOTE(domain, id, NULL), parent, function);
}

ITT_CALL(void, task_begin_fn_ex, domain_handle domain, CLOCK_PARAMETERS, struct itt_id id, struct itt_id parent,
	 void *function)
{
	function_task_open(CLOCKED(NOTE(domain, id, NULL)), parent, function);
}

ITT_CALL(void, task_end, domain_handle domain)
{
	const struct task *task = itt_thread.task;

	(void)domain;
	if (unlikely(itt_thread.tasks_too_deep)) {
		itt_thread.tasks_too_deep--;
	} else if (task) {
		if (task->region)
			zone_end(task->region);
		itt_thread.task = task->outer;
	}
}

static void end_clock_record(uint64_t link, CLOCK_PARAMETERS)
{
	if (capturing(CAPTURE_ITT))
		metadata_record(link, NULL, (struct tracerun_pair_[]){clock_read("end_clock_ns", clock, timestamp)}, 1);
}

ITT_CALL(void, task_end_ex, domain_handle domain, CLOCK_PARAMETERS)
{
	if (itt_thread.task && itt_thread.task->region && !itt_thread.tasks_too_deep)
		end_clock_record(0, clock, timestamp);
	task_end(domain);
}

/* Ids belong to their domain. */
static void span_open(struct note note, struct itt_id id, struct itt_id parent)
{
	itt_thread.has_just_attached = false;
	if (!capturing(CAPTURE_ITT))
		return;
	span_begin(&note, text_hash(note.domain, note.link));
	if (note.link)
		relation_add(NULL, id, RELATION_CHILD_OF, parent);
}

ITT_CALL(void, task_begin_overlapped, domain_handle domain, struct itt_id id, struct itt_id parent, string_handle name)
{
	span_open(NOTE(domain, id, string_text(name)), id, parent);
}
ITT_SERVE(region_begin, task_begin_overlapped);

ITT_CALL(void, task_begin_overlapped_ex, domain_handle domain, CLOCK_PARAMETERS, struct itt_id id, struct itt_id parent,
	 string_handle name)
{
	span_open(CLOCKED(NOTE(domain, id, string_text(name))), id, parent);
}

ITT_CALL(void, task_end_overlapped, domain_handle domain, struct itt_id id)
{
	if (wanted(CAPTURE_ITT))
		span_end(text_hash(domain_name(domain), id_link(id)));
}
ITT_SERVE(region_end, task_end_overlapped);

ITT_CALL(void, task_end_overlapped_ex, domain_handle domain, CLOCK_PARAMETERS, struct itt_id id)
{
	if (id_link(id))
		end_clock_record(id_link(id), clock, timestamp);
	task_end_overlapped(domain, id);
}

ITT_CALL(void, marker, domain_handle domain, struct itt_id id, string_handle name, int scope)
{
	(void)scope;
	if (capturing(CAPTURE_ITT))
		marker_record(&NOTE(domain, id, string_text(name)));
}

ITT_CALL(void, marker_ex, domain_handle domain, CLOCK_PARAMETERS, struct itt_id id, string_handle name, int scope)
{
	(void)scope;
	if (capturing(CAPTURE_ITT))
		marker_record((struct note[]){CLOCKED(NOTE(domain, id, string_text(name)))});
}
