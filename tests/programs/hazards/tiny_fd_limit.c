// Lowers the hard descriptor limit to 8, uses up what is left and only then
// starts threads, so no file can be opened on their behalf.
// marked: 810
#include "hazard.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

static void *worker(void *arg)
{
	mark(100);
	return arg;
}

int main(void)
{
	pthread_t t[8];
	mark(10);
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){8, 8}) == 0);
	while (open("/dev/null", O_RDONLY) >= 0)
		continue;
	CHECK(errno == EMFILE);
	for (int i = 0; i < 8; i++)
		CHECK(pthread_create(&t[i], NULL, worker, NULL) == 0);
	for (int i = 0; i < 8; i++)
		CHECK(pthread_join(t[i], NULL) == 0);
	CHECK(dup(1) == -1 && errno == EMFILE);
	puts("ok");
}
