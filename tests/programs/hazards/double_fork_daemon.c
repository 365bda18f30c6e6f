// Detaches a daemon: two forks, setsid, chdir, umask, standard streams on
// /dev/null. The first process waits on a pipe until the orphan has finished.
// marked: 50
#include "hazard.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

static void *worker(void *arg)
{
	mark(20);
	return arg;
}

static void daemon_main(int report)
{
	pthread_t t;
	alarm(10);
	umask(0777);
	CHECK(chdir("/") == 0);
	for (int fd = 0; fd < 3; fd++)
		close(fd);
	CHECK(open("/dev/null", O_RDWR) == 0 && dup(0) == 1 && dup(0) == 2);
	mark(20);
	CHECK(pthread_create(&t, NULL, worker, NULL) == 0 && pthread_join(t, NULL) == 0);
	CHECK(write(report, "y", 1) == 1);
}

int main(void)
{
	int ends[2], status;
	char byte;
	mark(10);
	CHECK(pipe(ends) == 0);
	pid_t child = fork();
	if (child == 0) {
		CHECK(setsid() > 0);
		if (fork() == 0)
			daemon_main(ends[1]);
		exit(0);
	}
	close(ends[1]);
	CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
	CHECK(read(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 0);
	puts("daemon finished");
}
