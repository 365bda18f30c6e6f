// Computes below 200,000 frames, in one that is too large for the fast walk.
// Unwinding that takes longer than the kernel's tick, so a sample at every tick
// would leave the program no time at all.
// marked: 1
#include "hazard.h"

__attribute__((noinline)) static long compute(void)
{
	volatile long sums[4 << 20];
	sums[0] = 0;
	for (long i = 0; i < 100000000; i++)
		sums[0] += i & 1;
	return sums[0];
}

__attribute__((noinline)) static long descend(long depth)
{
	volatile long here = depth;
	long below = depth ? descend(depth - 1) : compute();
	return below + here;
}

static void *worker(void *sum)
{
	*(long *)sum = descend(200000);
	mark(1);
	return NULL;
}

int main(void)
{
	pthread_attr_t attr;
	pthread_t t;
	long sum;
	CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, 64 << 20) == 0);
	CHECK(pthread_create(&t, &attr, worker, &sum) == 0 && pthread_join(t, NULL) == 0);
	printf("%ld\n", sum);
}
