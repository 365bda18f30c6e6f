// Every exec fails, each with its own error, and the process goes on.
// marked: 20
#include "hazard.h"

#include <errno.h>
#include <spawn.h>

int main(int argc, char **argv)
{
	char *nothing[] = {NULL};
	pid_t child;

	mark(10 * argc);
	CHECK(execv("/no/such/program", argv) == -1 && errno == ENOENT);
	CHECK(execve("/", argv, nothing) == -1 && errno == EACCES);
	CHECK(execlp("no-such-program", "name", "argument", NULL) == -1 && errno == ENOENT);
	CHECK(fexecve(12345, argv, nothing) == -1 && errno == EBADF);
	CHECK(posix_spawnp(&child, "no-such-program", NULL, NULL, argv, nothing) == ENOENT);
	mark(10);
	puts("still here");
}
