// Keeps 500 threads alive at once under a limit of 256 descriptors, and opens
// 200 files of its own while they all wait.
// marked: 1000
#include "hazard.h"

#include <fcntl.h>
#include <sys/resource.h>

enum { THREADS = 500 };
static pthread_barrier_t barrier;

static void *worker(void *arg)
{
	mark(1);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	mark(1);
	return arg;
}

int main(void)
{
	static pthread_t t[THREADS];
	pthread_attr_t attr;
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256}) == 0);
	CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, 256 << 10) == 0);
	CHECK(pthread_barrier_init(&barrier, NULL, THREADS + 1) == 0);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&t[i], &attr, worker, NULL) == 0);
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 200; i++)
		CHECK(open("/dev/null", O_RDONLY) >= 0);
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_join(t[i], NULL) == 0);
	printf("%d threads\n", THREADS);
}
