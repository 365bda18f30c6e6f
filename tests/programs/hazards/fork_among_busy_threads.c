// Forks 100 times while other threads keep reaching new call sites and stacks, so the tracer is often caught at work.
// marked: 500
#include "hazard.h"

#include <locale.h>
#include <regex.h>
#include <stdatomic.h>
#include <sys/wait.h>

static atomic_int done;

static SEPARATE int descend(unsigned path, int depth)
{
	void *volatile block = malloc(16);

	free(block);
	if (!depth)
		return 0;
	return path & 1 ? descend(path >> 1, depth - 1) + 1 : 2 * descend(path >> 1, depth - 1) % 7;
}

static void *explore(void *seed)
{
	for (unsigned path = (unsigned long)seed, rounds = 0; !done && rounds < 20000;
	     path = path * 1103515245 + 12345, rounds++) {
		regex_t pattern;

		descend(path >> 8, 10);
		if (rounds % 64 == 0 && regcomp(&pattern, "(a|b)*[[:alpha:]]+c{2,3}", REG_EXTENDED) == 0)
			regfree(&pattern);
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[2];

	for (long i = 0; i < 2; i++)
		CHECK(pthread_create(&threads[i], NULL, explore, (void *)(i + 1)) == 0);
	for (int i = 0, status; i < 100; i++) {
		pid_t child = fork();

		if (child == 0) {
			alarm(20);
			free(newlocale(LC_ALL_MASK, "no such locale", NULL));
			mark(5);
			_exit(0);
		}
		CHECK(waitpid(child, &status, 0) == child && status == 0);
	}
	done = 1;
	for (int i = 0; i < 2; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	puts("ok");
}
