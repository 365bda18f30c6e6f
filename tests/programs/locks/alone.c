/* One thread and a lock in the heap. With an argument it also waits 300 ms for that lock, which it holds itself. */
#include "tests/programs/known.h"

#include <pthread.h>
#include <time.h>

static SITE pthread_mutex_t *table_new(void)
{
	return keep(calloc(1, sizeof(pthread_mutex_t)));
}

static SITE void table_hold(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	keep(lock);
}

int main(int count, char **arguments)
{
	pthread_mutex_t *lock = table_new();
	struct timespec deadline;

	(void)arguments;
	for (int i = 0; i < 100000; i++) {
		table_hold(lock);
		keep(malloc(500));
		pthread_mutex_unlock(lock);
	}
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += (deadline.tv_nsec + 300000000) / 1000000000;
	deadline.tv_nsec = (deadline.tv_nsec + 300000000) % 1000000000;
	table_hold(lock);
	if (count > 1)
		pthread_mutex_timedlock(lock, &deadline);
	return pthread_mutex_unlock(lock);
}
