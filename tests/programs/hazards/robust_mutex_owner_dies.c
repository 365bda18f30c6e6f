// Owners die holding a robust mutex. EOWNERDEAD means "acquired", so a wrapper
// that tries the lock first and retries on any error deadlocks or hides it.
// marked: 30
#include "hazard.h"

#include <errno.h>

static pthread_mutex_t lock;

static void *owner(void *arg)
{
	CHECK(pthread_mutex_lock(&lock) == 0);
	mark(10);
	return arg;
}

static void abandon(void)
{
	pthread_t t;
	CHECK(pthread_create(&t, NULL, owner, NULL) == 0 && pthread_join(t, NULL) == 0);
}

int main(void)
{
	pthread_mutexattr_t attr;
	CHECK(pthread_mutexattr_init(&attr) == 0);
	CHECK(pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST) == 0);
	CHECK(pthread_mutex_init(&lock, &attr) == 0);
	abandon();
	CHECK(pthread_mutex_lock(&lock) == EOWNERDEAD);
	mark(10);
	CHECK(pthread_mutex_consistent(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
	abandon();
	CHECK(pthread_mutex_trylock(&lock) == EOWNERDEAD && pthread_mutex_unlock(&lock) == 0);
	CHECK(pthread_mutex_lock(&lock) == ENOTRECOVERABLE);
	puts("ok");
}
