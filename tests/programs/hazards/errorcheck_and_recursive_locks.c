// Depends on the exact error codes of error-checking and recursive mutexes and
// of rwlocks, all statically initialised so that no init call is ever seen.
// marked: 100
#include "hazard.h"

#include <errno.h>

static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t nested = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;

static void *stranger(void *arg)
{
	CHECK(pthread_mutex_unlock(&checked) == EPERM && pthread_mutex_unlock(&nested) == EPERM);
	CHECK(pthread_mutex_trylock(&nested) == EBUSY && pthread_rwlock_tryrdlock(&rwlock) == EBUSY);
	return arg;
}

int main(void)
{
	pthread_t t;
	CHECK(pthread_cond_wait(&cond, &checked) == EPERM);
	CHECK(pthread_mutex_lock(&checked) == 0 && pthread_mutex_lock(&checked) == EDEADLK);
	CHECK(pthread_mutex_trylock(&checked) == EBUSY && pthread_mutex_destroy(&checked) == EBUSY);
	CHECK(pthread_rwlock_wrlock(&rwlock) == 0 && pthread_rwlock_wrlock(&rwlock) == EDEADLK);
	CHECK(pthread_rwlock_rdlock(&rwlock) == EDEADLK);
	for (int i = 0; i < 100; i++) {
		CHECK(pthread_mutex_lock(&nested) == 0);
		mark(1);
	}
	CHECK(pthread_create(&t, NULL, stranger, NULL) == 0 && pthread_join(t, NULL) == 0);
	for (int i = 0; i < 100; i++)
		CHECK(pthread_mutex_unlock(&nested) == 0);
	CHECK(pthread_mutex_unlock(&nested) == EPERM);
	CHECK(pthread_mutex_unlock(&checked) == 0 && pthread_rwlock_unlock(&rwlock) == 0);
	puts("ok");
}
