// Two places where a try followed by the blocking call differs from that call alone: an
// unrecoverable robust mutex keeps refusing, and sem_wait acts on a pending cancellation.
#include "hazard.h"

#include <errno.h>
#include <semaphore.h>

static pthread_mutex_t robust;
static sem_t available;

static void *die_holding(void *arg)
{
	pthread_mutex_lock(&robust);
	return arg;
}
static void *cancel_then_wait(void *arg)
{
	pthread_cancel(pthread_self());
	sem_wait(&available);
	return arg;
}

int main(void)
{
	pthread_mutexattr_t attr;
	pthread_t thread;
	void *result;
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attr);
	CHECK(pthread_create(&thread, NULL, die_holding, NULL) == 0 && pthread_join(thread, NULL) == 0);
	CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD && pthread_mutex_unlock(&robust) == 0);
	for (int i = 0; i < 3; i++)
		CHECK(pthread_mutex_lock(&robust) == ENOTRECOVERABLE);
	sem_init(&available, 0, 1);
	CHECK(pthread_create(&thread, NULL, cancel_then_wait, NULL) == 0 && pthread_join(thread, &result) == 0);
	CHECK(result == PTHREAD_CANCELED);
	puts("ok");
}
