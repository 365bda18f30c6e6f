/* shared_table ROUNDS: two threads replace blocks in one table under a lock. A round is four events or more. */
#include <pthread.h>
#include <stdlib.h>

enum { SLOTS = 10000 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static void *table[SLOTS];
static long rounds;

static void *replace(void *unused)
{
	for (long i = 0; i < rounds / 2; i++) {
		void *block = malloc(16 + i % 200), *old;

		pthread_mutex_lock(&table_lock);
		old = table[i % SLOTS];
		table[i % SLOTS] = block;
		pthread_mutex_unlock(&table_lock);
		free(old);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t other;

	rounds = argc > 1 ? atol(argv[1]) : 0;
	if (pthread_create(&other, NULL, replace, NULL) != 0)
		return 1;
	replace(NULL);
	return pthread_join(other, NULL);
}
