// Parent and children allocate side by side and all leave through exit().
// Allocations made before the fork must be counted once, not once per process.
// marked: 160
#include "hazard.h"

#include <sys/wait.h>

static void *worker(void *arg)
{
	mark(10);
	return arg;
}

int main(void)
{
	mark(30);
	for (int i = 0; i < 4; i++) {
		pid_t child = fork();
		CHECK(child >= 0);
		if (child == 0) {
			pthread_t t;
			mark(15);
			CHECK(pthread_create(&t, NULL, worker, NULL) == 0 && pthread_join(t, NULL) == 0);
			exit(0);
		}
	}
	mark(30);
	for (int i = 0, status; i < 4; i++)
		CHECK(wait(&status) > 0 && status == 0);
	puts("ok");
}
