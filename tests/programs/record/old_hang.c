/*
 * A deadlock that was prepared long before it strikes. One thread takes `second` and at once waits for `first`.
 * The main thread holds `first` through argv[1] rounds of other work, makes the file "ready", and asks for `second`.
 */
#include "../known.h"

#include <fcntl.h>
#include <unistd.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, busy = PTHREAD_MUTEX_INITIALIZER, *second;

SITE void make_second(void)
{
	pthread_mutex_init(second = malloc(sizeof(pthread_mutex_t)), NULL);
}

SITE void take_first_early(void)
{
	pthread_mutex_lock(&first);
}

static void *take_both(void *unused)
{
	pthread_mutex_lock(second);
	pthread_mutex_lock(&first);
	return unused;
}

static void *announce(void *unused)
{
	await_waiter(second);
	close(creat("ready", 0600));
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	make_second();
	take_first_early();
	pthread_create(&thread, NULL, take_both, NULL);
	await_waiter(&first);
	for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0; round > 0; round--) {
		pthread_mutex_lock(&busy);
		free(keep(malloc(round * 7919 % 1000)));
		pthread_mutex_unlock(&busy);
	}
	pthread_create(&thread, NULL, announce, NULL);
	pthread_mutex_lock(second);
	return 1;
}
