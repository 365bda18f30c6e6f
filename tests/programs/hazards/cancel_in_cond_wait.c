// Threads are cancelled inside pthread_cond_wait, which then never returns.
// Their cleanup handlers must own the mutex, and they allocate.
// marked: 80
#include "hazard.h"

#include <semaphore.h>

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t waiting;

static void cleanup(void *arg UNUSED)
{
	mark(5);
	CHECK(pthread_mutex_unlock(&lock) == 0);
}

static void *worker(void *arg)
{
	mark(5);
	CHECK(pthread_mutex_lock(&lock) == 0);
	pthread_cleanup_push(cleanup, NULL);
	CHECK(sem_post(&waiting) == 0);
	for (;;)
		pthread_cond_wait(&never, &lock);
	pthread_cleanup_pop(0);
	return arg;
}

int main(void)
{
	CHECK(sem_init(&waiting, 0, 0) == 0);
	for (int i = 0; i < 8; i++) {
		pthread_t t;
		void *result;
		CHECK(pthread_create(&t, NULL, worker, NULL) == 0 && sem_wait(&waiting) == 0);
		CHECK(pthread_mutex_lock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
		CHECK(pthread_cancel(t) == 0 && pthread_join(t, &result) == 0 && result == PTHREAD_CANCELED);
	}
	puts("8 cancelled");
}
