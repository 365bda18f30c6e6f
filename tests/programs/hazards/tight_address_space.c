// Allows itself 64 MiB more address space than it has, locks its memory if it may, and then needs most of that.
// marked: 200000
#include "hazard.h"

#include <sys/mman.h>
#include <sys/resource.h>

int main(void)
{
	FILE *statm = fopen("/proc/self/statm", "r");
	char pages[32];

	CHECK(statm && fgets(pages, sizeof(pages), statm) && fclose(statm) == 0);

	rlim_t size = strtoul(pages, NULL, 10) * getpagesize();

	CHECK(size < 64 << 20);
	CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){size + (64 << 20), size + (64 << 20)}) == 0);
	if (geteuid() == 0)
		mlockall(MCL_CURRENT | MCL_FUTURE);
	mark(200000);

	void *volatile most = malloc(48 << 20);

	CHECK(most);
	free(most);
	puts("ok");
}
