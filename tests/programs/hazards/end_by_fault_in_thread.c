// A second thread overflows its stack while it allocates, so the fault may well come inside the tracer.
// status: 139
// marked: 100
#include "hazard.h"

#include <sys/resource.h>

static SEPARATE long overflow(long depth)
{
	void *volatile block = malloc(8);

	free(block);
	return depth < 0 ? 0 : overflow(depth + 1) % 3 + depth;
}

static void *worker(void *unused)
{
	mark(100);
	overflow(0);
	return unused;
}

int main(void)
{
	pthread_attr_t small;
	pthread_t thread;

	CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
	CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 256 << 10) == 0);
	CHECK(pthread_create(&thread, &small, worker, NULL) == 0);
	pthread_join(thread, NULL);
}
