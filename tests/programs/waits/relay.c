/*
 * The critical path runs through a condition, a semaphore, a barrier, a child process and a join, with one leg after
 * each, beside a bystander and a pool that never gets a job. With an argument, there is only the pool.
 */
#include "tests/programs/known.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LEG_MS = 300, POOL = 4 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t produced = PTHREAD_COND_INITIALIZER, jobs = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t met;
static sem_t posted;
static int is_produced, is_over;

static void await(pthread_cond_t *condition, const int *flag)
{
	pthread_mutex_lock(&lock);
	while (!*flag)
		pthread_cond_wait(condition, &lock);
	pthread_mutex_unlock(&lock);
}

static void announce(pthread_cond_t *condition, int *flag)
{
	pthread_mutex_lock(&lock);
	*flag = 1;
	pthread_cond_broadcast(condition);
	pthread_mutex_unlock(&lock);
}

static void *producer(void *unused)
{
	work_ms(LEG_MS);
	announce(&produced, &is_produced);
	return unused;
}

static void *consumer(void *unused)
{
	await(&produced, &is_produced);
	work_ms(LEG_MS);
	sem_post(&posted);
	return unused;
}

static void *taker(void *unused)
{
	sem_wait(&posted);
	work_ms(LEG_MS);
	pthread_barrier_wait(&met);
	return unused;
}

static void *forker(void *unused)
{
	pthread_barrier_wait(&met);
	if (fork() == 0) {
		work_ms(LEG_MS);
		_exit(0);
	}
	wait(NULL);
	work_ms(LEG_MS);
	return unused;
}

static void *bystander(void *unused)
{
	work_ms(LEG_MS);
	return unused;
}

static void *idler(void *unused)
{
	await(&jobs, &is_over);
	return unused;
}

static pthread_t start(void *(*body)(void *), const char *name)
{
	pthread_t thread;

	pthread_create(&thread, NULL, body, NULL);
	pthread_setname_np(thread, name);
	return thread;
}
#define START(body) start(body, #body)

int main(int argc, char **argv)
{
	pthread_t pool[POOL];

	(void)argv;
	for (int i = 0; i < POOL; i++)
		pool[i] = START(idler);
	if (argc > 1) {
		work_ms(5L * LEG_MS);
	} else {
		sem_init(&posted, 0, 0);
		pthread_barrier_init(&met, NULL, 2);

		pthread_t threads[] = {START(forker), START(taker), START(consumer), START(producer), START(bystander)};

		for (unsigned i = 0; i < sizeof(threads) / sizeof(*threads); i++)
			pthread_join(threads[i], NULL);
	}
	announce(&jobs, &is_over);
	for (int i = 0; i < POOL; i++)
		pthread_join(pool[i], NULL);
	return 0;
}
