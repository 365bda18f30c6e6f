// Moves to a fresh directory and clears its environment before starting a thread
// and a child. The directory must still be empty afterwards.
// marked: 40
#include "hazard.h"

#include <sys/wait.h>

static void *worker(void *arg)
{
	mark(10);
	return arg;
}

int main(void)
{
	char dir[] = "/tmp/chdir_case_XXXXXX";
	pthread_t t;
	int status;
	mark(10);
	CHECK(mkdtemp(dir) && chdir(dir) == 0 && clearenv() == 0);
	CHECK(pthread_create(&t, NULL, worker, NULL) == 0 && pthread_join(t, NULL) == 0);
	pid_t child = fork();
	if (child == 0) {
		mark(10);
		exit(0);
	}
	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	CHECK(rmdir(dir) == 0 && status == 0);
	mark(10);
	puts("ok");
}
