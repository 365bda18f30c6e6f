/* shapes SHAPE N: a run whose size in one respect is N, to see how the cost of a report grows with it. */
#include "../programs/known.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SMALL_STACK = 65536, BLOCKS = 100000 };

static long size;
static void *volatile kept;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;

/* Each gets its number. */
static pthread_t *threads_start(long count, void *(*body)(void *))
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, SMALL_STACK);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], &small, body, (void *)i) != 0)
			abort();
	return threads;
}

static void threads_join(long count, pthread_t *threads)
{
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void *read_then_write(void *unused)
{
	pthread_rwlock_rdlock(&table);
	pthread_barrier_wait(&barrier);
	pthread_rwlock_unlock(&table);
	pthread_rwlock_wrlock(&table);
	pthread_rwlock_unlock(&table);
	return unused;
}

static void readers(void)
{
	pthread_barrier_init(&barrier, NULL, size);
	threads_join(size, threads_start(size, read_then_write));
}

/* The bits of `path` choose the calls, so each path has a stack of its own. */
static SITE void descend(long path)
{
	if (path == 1) {
		pthread_barrier_wait(&barrier);
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
	} else if (path % 2) {
		descend(path / 2);
		__asm__ volatile("nop");
	} else {
		descend(path / 2);
	}
}

static void *wait_from_own_stack(void *number)
{
	descend((long)number + (1 << 16));
	return NULL;
}

static void waiter_stacks(void)
{
	pthread_barrier_init(&barrier, NULL, size + 1);
	pthread_mutex_lock(&lock);

	pthread_t *threads = threads_start(size, wait_from_own_stack);

	pthread_barrier_wait(&barrier);
	work_ms(100 + size / 10);
	pthread_mutex_unlock(&lock);
	threads_join(size, threads);
}

static void *allocate_once(void *unused)
{
	free(keep(malloc(8)));
	return unused;
}

static void ended_threads(void)
{
	for (long i = 0; i < size; i++)
		threads_join(1, threads_start(1, allocate_once));
}

static SITE void recurse(long left)
{
	kept = malloc(8);
	if (left)
		recurse(left - 1);
}

static void depth(void)
{
	recurse(size);
}

static void children(void)
{
	static void *blocks[BLOCKS];
	int ends[2];
	char byte;

	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(16);
	for (long i = pipe(ends); i < size; i++) {
		if (fork() == 0) {
			close(ends[1]);
			_exit((int)read(ends[0], &byte, 1));
		}
	}
	for (int i = 0; i < BLOCKS; i++)
		free(blocks[i]);
	close(ends[1]);
	while (wait(NULL) > 0)
		continue;
}

static void locks(void)
{
	pthread_mutex_t *all = calloc(size, sizeof(pthread_mutex_t));

	for (long i = 0; i < size; i++) {
		pthread_mutex_lock(&all[i]);
		pthread_mutex_unlock(&all[i]);
	}
	kept = all;
}

static void nested_locks(void)
{
	pthread_mutex_t *all = calloc(size, sizeof(pthread_mutex_t));

	for (long i = 0; i < size; i++)
		pthread_mutex_lock(&all[i]);
	for (long i = 0; i < size; i++)
		pthread_mutex_unlock(&all[i]);
	free(all);
}

/* Hand over hand along a list, under an outer lock. */
static void lock_pairs(void)
{
	pthread_mutex_t *all = calloc(size, sizeof(pthread_mutex_t));

	pthread_mutex_lock(&lock);
	pthread_mutex_lock(&all[0]);
	for (long i = 1; i < size; i++) {
		pthread_mutex_lock(&all[i]);
		pthread_mutex_unlock(&all[i - 1]);
	}
	pthread_mutex_unlock(&all[size - 1]);
	pthread_mutex_unlock(&lock);
	free(all);
}

static void *nothing_do(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {{"readers", readers},
		      {"waiter_stacks", waiter_stacks},
		      {"ended_threads", ended_threads},
		      {"depth", depth},
		      {"children", children},
		      {"locks", locks},
		      {"nested_locks", nested_locks},
		      {"lock_pairs", lock_pairs}};
	pthread_t second;

	for (size_t i = 0; argc == 3 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0) {
			size = strtol(argv[2], NULL, 10);
			shapes[i].run();
			/* The first screen would pass over the locks of a program with only one thread. */
			return pthread_create(&second, NULL, nothing_do, NULL) || pthread_join(second, NULL);
		}
	}
	fputs("usage: shapes SHAPE N\n", stderr);
	return 2;
}
