// A dl_iterate_phdr callback waits for a mutex whose owner is allocating.
// This deadlocks only if malloc or unlock needs the loader's lock.
// marked: 20
#include "hazard.h"

#include <link.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int inside;

static int visit(struct dl_phdr_info *info UNUSED, size_t size UNUSED, void *arg UNUSED)
{
	inside = 1;
	CHECK(pthread_mutex_lock(&lock) == 0);
	mark(10);
	CHECK(pthread_mutex_unlock(&lock) == 0);
	return 1;
}

static void *walker(void *arg)
{
	dl_iterate_phdr(visit, NULL);
	return arg;
}

int main(void)
{
	pthread_t t;
	CHECK(pthread_mutex_lock(&lock) == 0 && pthread_create(&t, NULL, walker, NULL) == 0);
	while (!inside)
		usleep(1000);
	mark(10);
	CHECK(pthread_mutex_unlock(&lock) == 0 && pthread_join(t, NULL) == 0);
	puts("ok");
}
