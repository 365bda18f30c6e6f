/* Look-ups wait while the main thread compacts the cache. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_done;

static void *look_up(void *unused)
{
	while (!is_done) {
		pthread_mutex_lock(&cache_lock);
		pthread_mutex_unlock(&cache_lock);
		usleep(500);
	}
	return unused;
}

static void compact(void)
{
	pthread_mutex_lock(&cache_lock);
	usleep(50000);
	pthread_mutex_unlock(&cache_lock);
}

int main(void)
{
	pthread_t clients[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&clients[i], NULL, look_up, NULL);
	for (int round = 0; round < 6; round++) {
		usleep(50000);
		compact();
	}
	is_done = 1;
	for (int i = 0; i < 2; i++)
		pthread_join(clients[i], NULL);
	return 0;
}
