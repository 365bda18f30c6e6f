// Two threads allocate, then the process aborts.
// No exit handler or destructor runs, and the second thread is still alive.
// status: 134
// marked: 200
#include "hazard.h"

#include <semaphore.h>
#include <sys/resource.h>

static sem_t ready;

static void *worker(void *arg)
{
	mark(100);
	CHECK(sem_post(&ready) == 0);
	for (;;)
		pause();
	return arg;
}

int main(void)
{
	pthread_t t;
	CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
	CHECK(sem_init(&ready, 0, 0) == 0 && pthread_create(&t, NULL, worker, NULL) == 0);
	CHECK(sem_wait(&ready) == 0);
	puts("ending");
	fflush(stdout);
	mark(100);
	abort();
}
