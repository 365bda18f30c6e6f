#include "preload/children.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

struct child_wait child_wait_begin(uint32_t region, uint32_t stack, pid_t asked)
{
	uint64_t now = clock_now();

	EMIT_AT(now, enter, region, stack);
	EMIT_AT(now, process_wait_begin, asked, stack);
	return (struct child_wait){region, stack, 0, ECANCELED};
}

void child_wait_end(const struct child_wait *wait)
{
	if (!wait->region)
		return;

	uint64_t now = clock_now_fenced();

	EMIT_AT(now, process_wait, wait->child, wait->error, wait->stack);
	EMIT_AT(now, leave, wait->region);
}

void child_found(uint32_t stack, pid_t child)
{
	EMIT_AFTER(process_wait, child, 0, stack);
}

WRAP(pid_t, wait, int *status)
{
	return WAIT_FOR_CHILD("wait", -1, true, REAL(wait)(status), result_);
}

WRAP(pid_t, waitpid, pid_t child, int *status, int options)
{
	return WAIT_FOR_CHILD("waitpid", child, !(options & WNOHANG), REAL(waitpid)(child, status, options), result_);
}

WRAP(pid_t, wait3, int *status, int options, struct rusage *usage)
{
	return WAIT_FOR_CHILD("wait3", -1, !(options & WNOHANG), REAL(wait3)(status, options, usage), result_);
}

WRAP(pid_t, wait4, pid_t child, int *status, int options, struct rusage *usage)
{
	return WAIT_FOR_CHILD("wait4", child, !(options & WNOHANG), REAL(wait4)(child, status, options, usage),
			      result_);
}

WRAP(int, waitid, idtype_t type, id_t id, siginfo_t *info, int options)
{
	return WAIT_FOR_CHILD("waitid", type == P_PID ? (pid_t)id : -1, !(options & WNOHANG),
			      REAL(waitid)(type, id, info, options), info ? info->si_pid : 0);
}

WRAP(int, pclose, FILE *stream)
{
	return WAIT_FOR_CHILD("pclose", -1, true, REAL(pclose)(stream), 0);
}
