// Forks while another thread is inside dl_iterate_phdr, so the child inherits a
// loader lock that nobody will release, and then allocates from a new call site.
// marked: 20
#include "hazard.h"

#include <link.h>
#include <semaphore.h>
#include <sys/wait.h>

static sem_t inside, forked;

static int visit(struct dl_phdr_info *info UNUSED, size_t size UNUSED, void *arg UNUSED)
{
	CHECK(sem_post(&inside) == 0 && sem_wait(&forked) == 0);
	return 1;
}

static void *walker(void *arg)
{
	dl_iterate_phdr(visit, NULL);
	return arg;
}

int main(void)
{
	pthread_t t;
	int status;
	CHECK(sem_init(&inside, 0, 0) == 0 && sem_init(&forked, 0, 0) == 0);
	CHECK(pthread_create(&t, NULL, walker, NULL) == 0);
	CHECK(sem_wait(&inside) == 0);
	pid_t child = fork();
	if (child == 0) {
		alarm(10);
		mark(10);
		_exit(0);
	}
	CHECK(sem_post(&forked) == 0 && pthread_join(t, NULL) == 0);
	CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
	mark(10);
	puts("ok");
}
