/* Pairs each launch with the image that it began, and so finds the programs that are missing from a trace. */
#include "format/read/trace.h"

#include <sys/wait.h>

static uint64_t pid_of(const struct definition *definition)
{
	return definition->type == DEFINITION_process ? definition->as.process.pid : definition->as.raw.values[0];
}

static int launch_order(const void *left, const void *right)
{
	const struct definition *a = *(struct definition *const *)left, *b = *(struct definition *const *)right;

	return ORDER(pid_of(a), pid_of(b)) ?: ORDER(a->time, b->time);
}

static void missing_warn(struct tracerun_trace *trace, const struct definition_launch *launch)
{
	g_autofree char *group = g_strconcat(launch->path, launch->obstacle, NULL);
	g_autofree char *pid =
		launch->pid ? g_strdup_printf(" (pid %" G_GUINT64_FORMAT ")", launch->pid) : g_strdup("");

	trace_warn(trace, SEVERITY_INCOMPLETE, group, "%s%s was not traced: %s", launch->path, pid,
		   *launch->obstacle
			   ? launch->obstacle
			   : "it never began to record, so it is static, set-uid or 32-bit, or it was killed or "
			     "still loading");
}

void launches_follow(struct tracerun_trace *trace, struct part *part, GPtrArray *launches)
{
	struct tracerun_process *image = NULL; /* what the pid is running */

	g_ptr_array_sort(launches, launch_order);
	for (guint i = 0; i < launches->len; i++) {
		const struct definition *this = launches->pdata[i];
		bool goes_on = i + 1 < launches->len && pid_of(launches->pdata[i + 1]) == pid_of(this);
		const struct definition *next = goes_on ? launches->pdata[i + 1] : NULL;

		if (this->type == DEFINITION_process) {
			image = &process_of(trace, part, this->as.process.id)->public;
		} else if (this->type == DEFINITION_launch && !(next && next->type == DEFINITION_launch_failed)) {
			if (image && image->ending == TRACERUN_ENDING_UNKNOWN)
				image->ending = TRACERUN_ENDING_EXEC;
			image = NULL;
			if (!next || next->type != DEFINITION_process || next->as.process.forked_from)
				missing_warn(trace, &this->as.launch);
		} else if (this->type == DEFINITION_ending && image) {
			int status = (int)this->as.ending.wait_status;

			((struct process *)image)->ending_time = this->time;
			image->ending = WIFSIGNALED(status) ? TRACERUN_ENDING_SIGNAL : TRACERUN_ENDING_EXIT;
			image->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		}
		if (!next)
			image = NULL;
	}
}
