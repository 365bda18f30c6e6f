// libc starts a thread for each tick of a timer, without pthread_create's symbol.
// marked: 50
#include "hazard.h"

#include <semaphore.h>
#include <signal.h>
#include <time.h>

static sem_t ticked;

static void tick(union sigval unused)
{
	(void)unused;
	mark(1);
	sem_post(&ticked);
}

int main(void)
{
	timer_t timer;

	CHECK(sem_init(&ticked, 0, 0) == 0);
	CHECK(timer_create(CLOCK_MONOTONIC,
			   &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = tick},
			   &timer) == 0);
	for (int i = 0; i < 50; i++)
		CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, NULL) == 0 &&
		      sem_wait(&ticked) == 0);
	puts("ok");
}
