// Replaces itself six times, each through another exec variant and the last
// from a second thread. Seven images share one pid and none but the last exits.
// marked: 70
#include "hazard.h"

#include <fcntl.h>
#include <sys/syscall.h>

static const char self[] = "/proc/self/exe";
static char next[2], *args[] = {"exec_chain", next, NULL};

static void *from_thread(void *arg)
{
	execv(self, args);
	return arg;
}

int main(int argc, char **argv)
{
	int step = argc > 1 ? atoi(argv[1]) : 0;
	pthread_t t;
	mark(10);
	printf("image %d\n", step);
	fflush(stdout);
	next[0] = '1' + step;
	switch (step) {
	case 0:
		execl(self, args[0], next, NULL);
		break;
	case 1:
		execvp(self, args);
		break;
	case 2:
		execle(self, args[0], next, NULL, environ);
		break;
	case 3:
		fexecve(open(self, O_RDONLY | O_CLOEXEC), args, environ);
		break;
	case 4:
		syscall(SYS_execve, self, args, environ);
		break;
	case 5:
		if (pthread_create(&t, NULL, from_thread, NULL) == 0)
			pthread_join(t, NULL);
		break;
	default:
		return 0;
	}
	CHECK(!"exec returned");
}
