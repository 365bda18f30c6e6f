/* Threads that are all alive at once, and each fill a block. */
#include <pthread.h>

enum { THREADS = 48, ROUNDS = 8000 };

static pthread_barrier_t together;

static void *work(void *unused)
{
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;

	for (int i = 0; i < ROUNDS; i++) {
		if (i == ROUNDS / 4)
			pthread_barrier_wait(&together);
		pthread_mutex_lock(&own);
		pthread_mutex_unlock(&own);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];

	pthread_barrier_init(&together, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
