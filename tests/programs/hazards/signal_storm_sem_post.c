// A fast timer's handler calls sem_post while the interrupted thread is inside
// malloc, free and mutex calls. Every post must arrive.
// marked: 20000
#include "hazard.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t ticks;
static volatile sig_atomic_t handled;

static void on_alarm(int sig UNUSED)
{
	if (sem_post(&ticks) == 0)
		handled++;
}

int main(void)
{
	int value;
	CHECK(sem_init(&ticks, 0, 0) == 0 && signal(SIGALRM, on_alarm) == SIG_DFL);
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL) == 0);
	for (long i = 0; i < 20000 || handled < 200; i++) {
		CHECK(pthread_mutex_lock(&lock) == 0);
		if (i < 20000)
			mark(1);
		CHECK(pthread_mutex_unlock(&lock) == 0);
	}
	signal(SIGALRM, SIG_IGN);
	CHECK(sem_getvalue(&ticks, &value) == 0 && value == handled);
	puts("every tick posted");
}
