/* churn ROUNDS: in each round a named thread comes and goes, and in every fourth a process. 0 rounds never end. */
#include "../known.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

SITE void *short_life(void *round)
{
	char name[16];

	snprintf(name, sizeof(name), "round %ld", (long)round % 1000000);
	pthread_setname_np(pthread_self(), name);
	for (long i = 0; i < 2000; i++) {
		pthread_mutex_lock(&lock);
		free(keep(malloc(1 + (i + (long)round) * 7919 % 1000)));
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	/* The child goes on using what its parent has defined. */
	short_life(NULL);
	if (fork())
		return wait(NULL) < 0;
	for (long round = 1; round <= rounds || !rounds; round++) {
		pthread_t thread;

		pthread_create(&thread, NULL, short_life, (void *)round);
		pthread_join(thread, NULL);
		if (round % 4 == 0 && system("exit 0")) /* NOLINT(cert-env33-c) */
			return 1;
	}
	return 0;
}
