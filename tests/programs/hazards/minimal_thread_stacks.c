// Threads with PTHREAD_STACK_MIN stacks use 4 KiB themselves and then lock and
// allocate. Large static TLS or a deep wrapper frame does not fit.
// flags: -Wl,-z,now
// marked: 80
#include "hazard.h"

#include <limits.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *worker(void *arg)
{
	volatile char used[4096];
	for (size_t i = 0; i < sizeof used; i++)
		used[i] = 1;
	CHECK(pthread_mutex_lock(&lock) == 0);
	mark(10);
	CHECK(pthread_mutex_unlock(&lock) == 0);
	CHECK(used[0] == 1);
	return arg;
}

int main(void)
{
	pthread_attr_t attr;
	pthread_t t[8];
	CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN) == 0);
	for (int i = 0; i < 8; i++)
		CHECK(pthread_create(&t[i], &attr, worker, NULL) == 0);
	for (int i = 0; i < 8; i++)
		CHECK(pthread_join(t[i], NULL) == 0);
	puts("ok");
}
