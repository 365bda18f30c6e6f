// Expects errno to survive successful allocation and locking calls, from a
// thread's first call on, and to be set exactly by the calls that fail.
// flags: -fno-builtin
// marked: 40000
#include "hazard.h"

#include <errno.h>
#include <semaphore.h>
#include <stdint.h>

#define KEEPS(call)                                                                                                    \
	do {                                                                                                           \
		errno = EDOM;                                                                                          \
		call;                                                                                                  \
		CHECK(errno == EDOM);                                                                                  \
	} while (0)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static volatile size_t huge = SIZE_MAX / 2;

static void *exercise(void *arg)
{
	void *volatile p;
	sem_t empty;
	KEEPS(sem_init(&empty, 0, 0));
	for (int i = 0; i < 20000; i++) {
		KEEPS(p = malloc(7777));
		CHECK(p);
		KEEPS(free(p));
		KEEPS(pthread_mutex_lock(&lock));
		KEEPS(pthread_cond_signal(&cond));
		KEEPS(pthread_mutex_unlock(&lock));
		KEEPS(pthread_rwlock_rdlock(&rwlock));
		KEEPS(pthread_rwlock_unlock(&rwlock));
	}
	CHECK(sem_trywait(&empty) == -1 && errno == EAGAIN);
	CHECK((p = malloc(huge)) == NULL && errno == ENOMEM);
	return arg;
}

int main(void)
{
	pthread_t t;
	CHECK(errno == 0);
	CHECK(pthread_create(&t, NULL, exercise, NULL) == 0);
	exercise(NULL);
	CHECK(pthread_join(t, NULL) == 0);
	puts("ok");
}
