/* busy_threads N: N threads each record several blocks of events. Prints the resident KiB while all are alive. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_barrier_t all_done;

static void *work(void *unused)
{
	for (int i = 0; i < 50000; i++) {
		void *volatile block = malloc(1 + i % 100);

		free(block);
		if (i % 1000 == 0)
			usleep(20000); /* lets the launcher keep up, as a core of its own would */
	}
	pthread_barrier_wait(&all_done);
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 1;
	char line[64];
	pthread_t thread;

	pthread_barrier_init(&all_done, NULL, count + 1);
	while (count--)
		pthread_create(&thread, NULL, work, NULL);
	pthread_barrier_wait(&all_done);

	FILE *status = fopen("/proc/self/status", "r");

	while (status && fgets(line, sizeof(line), status))
		if (strncmp(line, "VmRSS:", 6) == 0)
			printf("%ld\n", strtol(line + 6, NULL, 10));
	return 0;
}
