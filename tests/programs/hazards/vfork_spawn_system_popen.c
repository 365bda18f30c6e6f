// Starts copies of itself in four ways that run no fork handlers. The vfork
// children call exec and _exit while still sharing the parent's memory.
// marked: 65
#include "hazard.h"

#include <spawn.h>
#include <sys/wait.h>

static void reap(pid_t child, int code)
{
	int status;
	CHECK(child > 0 && waitpid(child, &status, 0) == child && status == code << 8);
	mark(5);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		mark(10);
		puts(argv[1]);
		return 0;
	}
	static char self[4096], line[32];
	CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0 && setenv("SELF", self, 1) == 0);
	pid_t child = vfork();
	if (child == 0) {
		execl(self, self, "vfork", NULL);
		_exit(1);
	}
	reap(child, 0);
	child = vfork();
	if (child == 0) {
		execl("/nonexistent", "none", NULL);
		_exit(9);
	}
	reap(child, 9);
	CHECK(posix_spawn(&child, self, NULL, NULL, (char *[]){self, "spawn", NULL}, environ) == 0);
	reap(child, 0);
	CHECK(system("\"$SELF\" system") == 0);
	mark(5);
	FILE *pipe = popen("\"$SELF\" popen", "r");
	CHECK(pipe && fgets(line, sizeof line, pipe) && strcmp(line, "popen\n") == 0);
	CHECK(pclose(pipe) == 0);
	mark(5);
	puts("ok");
}
