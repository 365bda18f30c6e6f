/* A small server with two faults to find: a lock that is held too long, and a leak. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

enum { WORKERS = 3, REQUESTS = 200, ENTRIES = 64 };

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static char *cache[ENTRIES];

static SEPARATE char *render_page(int request)
{
	char *page = malloc(16384);

	snprintf(page, 16384, "page %d", request);
	usleep(500);
	return page;
}

static SEPARATE void store_page(int request, char *page)
{
	pthread_mutex_lock(&cache_lock);
	cache[request % ENTRIES] = page; /* the page that was there is never freed */
	pthread_mutex_unlock(&cache_lock);
}

static SEPARATE void compact_cache(void)
{
	pthread_mutex_lock(&cache_lock);
	usleep(40000); /* writes to disk, with the lock held */
	pthread_mutex_unlock(&cache_lock);
}

static void *serve(void *unused)
{
	for (int request = 0; request < REQUESTS; request++)
		store_page(request, render_page(request));
	return unused;
}

int main(void)
{
	pthread_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, serve, NULL);
	for (int round = 0; round < 5; round++) {
		usleep(15000);
		compact_cache();
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("served %d requests; the first entry holds \"%s\"\n", WORKERS * REQUESTS, cache[0]);
	return 0;
}
