/* Two threads take two locks in opposite orders: at the same time, or with any argument one after the other. */
#include <pthread.h>

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t halfway;

static void *transfer(void *unused)
{
	pthread_mutex_lock(&accounts);
	pthread_barrier_wait(&halfway);
	pthread_mutex_lock(&journal);
	pthread_mutex_unlock(&journal);
	pthread_mutex_unlock(&accounts);
	return unused;
}

static void audit(void)
{
	pthread_mutex_lock(&journal);
	pthread_barrier_wait(&halfway);
	pthread_mutex_lock(&accounts);
	pthread_mutex_unlock(&accounts);
	pthread_mutex_unlock(&journal);
}

int main(int argc, char **argv)
{
	pthread_t teller;

	(void)argv;
	pthread_barrier_init(&halfway, NULL, argc > 1 ? 1 : 2);
	pthread_create(&teller, NULL, transfer, NULL);
	if (argc > 1)
		pthread_join(teller, NULL);
	audit();
	return 0;
}
