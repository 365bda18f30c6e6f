// Two threads allocate, then the process sends itself SIGKILL.
// No exit handler or destructor runs, and the second thread is still alive.
// status: 137
// marked: 200
#include "hazard.h"

#include <semaphore.h>
#include <signal.h>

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
	CHECK(sem_init(&ready, 0, 0) == 0 && pthread_create(&t, NULL, worker, NULL) == 0);
	CHECK(sem_wait(&ready) == 0);
	puts("ending");
	fflush(stdout);
	mark(100);
	kill(getpid(), SIGKILL);
	CHECK(!"survived");
}
