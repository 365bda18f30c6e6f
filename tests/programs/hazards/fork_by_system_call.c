// Forks with the bare system call, and from a signal handler that interrupts a wait. libc hears of neither child.
// marked: 40
// callers: in_clone in_handlers_child
#include "hazard.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

static volatile long forked = -1;

SEPARATE void in_clone(void)
{
	mark(10);
	_exit(0);
}

SEPARATE void in_handlers_child(void)
{
	mark(10);
	_exit(0);
}

static void bare_fork(int signal)
{
	(void)signal;
	forked = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static void reap(void)
{
	int status;

	CHECK(waitpid(forked, &status, 0) == forked && status == 0);
	mark(10);
}

int main(void)
{
	sem_t never;

	bare_fork(0);
	if (forked == 0)
		in_clone();
	reap();
	CHECK(sem_init(&never, 0, 0) == 0 &&
	      sigaction(SIGALRM, &(struct sigaction){.sa_handler = bare_fork}, NULL) == 0);
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300000}}, NULL) == 0);
	CHECK(sem_wait(&never) == -1 && errno == EINTR);
	if (forked == 0)
		in_handlers_child();
	reap();
	puts("ok");
}
