// Re-executes itself with an empty environment, which drops LD_PRELOAD.
// The new image allocates and expects its environment to be empty.
// marked: 30
#include "hazard.h"

int main(int argc, char **argv)
{
	if (argc > 1) {
		CHECK(environ[0] == NULL);
		mark(20);
		puts("empty");
		return 0;
	}
	mark(10);
	execve("/proc/self/exe", (char *[]){argv[0], "again", NULL}, (char *[]){NULL});
	CHECK(!"exec returned");
}
