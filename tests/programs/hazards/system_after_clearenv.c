// Runs itself through system, popen and posix_spawn with one variable of its own. Children print all that they get.
// marked: 30
#include "hazard.h"

#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>

static void child_report(char **initial)
{
	for (; *initial; initial++)
		if (!strstr(*initial, "SELF=") && !strstr(*initial, "PWD="))
			puts(*initial);

	/* Some runtimes find the auxiliary vector this way. */
	const unsigned long *entry = (const unsigned long *)(initial + 1);

	while (entry[0] != AT_PAGESZ && entry[0] != AT_NULL)
		entry += 2;
	CHECK(entry[1] == getauxval(AT_PAGESZ));
	mark(10);
}

int main(int argc, char **argv, char **initial)
{
	char line[4096];
	pid_t child;

	if (argc > 1) {
		child_report(initial);
		return 0;
	}
	CHECK(clearenv() == 0 && setenv("SELF", argv[0], 1) == 0 && setenv("LD_PRELOAD", "libm.so.6", 1) == 0);
	CHECK(system("\"$SELF\" child") == 0);
	CHECK(posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], "child", NULL}, environ) == 0 &&
	      wait(NULL) == child);

	FILE *pipe = popen("\"$SELF\" child", "r");

	while (fgets(line, sizeof(line), pipe))
		fputs(line, stdout);
	CHECK(pclose(pipe) == 0 && environ[1] && !environ[2]);
}
