// Allocates at intervals down a call chain 100,000 frames deep, far beyond any
// fixed-size backtrace buffer.
// marked: 101
#include "hazard.h"

__attribute__((noinline)) static long descend(long depth)
{
	volatile long here = depth;
	if (depth % 1000 == 0)
		mark(1);
	long below = depth ? descend(depth - 1) : 0;
	return below + here;
}

static void *worker(void *sum)
{
	*(long *)sum = descend(100000);
	return NULL;
}

int main(void)
{
	pthread_attr_t attr;
	pthread_t t;
	long sum;
	CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, 32 << 20) == 0);
	CHECK(pthread_create(&t, &attr, worker, &sum) == 0 && pthread_join(t, NULL) == 0);
	CHECK(sum == 5000050000);
	printf("%ld\n", sum);
}
