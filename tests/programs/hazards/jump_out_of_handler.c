// A fast timer's handler jumps out of whatever runs, which is mostly the tracer. Later events must still be seen.
// marked: 100
#include "hazard.h"

#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static sigjmp_buf top;
static sem_t posts;
static volatile int jumps;

static void jump(int signal)
{
	(void)signal;
	siglongjmp(top, 1);
}

static SEPARATE int post_at(int depth)
{
	volatile char frame[700] = {0};

	return depth ? post_at(depth - 1) + frame[0] : sem_post(&posts) + frame[0];
}

int main(void)
{
	CHECK(sem_init(&posts, 0, 0) == 0 && signal(SIGALRM, jump) != SIG_ERR);
	sigsetjmp(top, 1);
	if (++jumps < 300) {
		CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, NULL) == 0);
		for (;;)
			post_at(jumps % 7);
	}
	mark(100);
	puts("ok");
}
