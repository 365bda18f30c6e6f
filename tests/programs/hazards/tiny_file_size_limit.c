// Lowers the file size limit to 4 KiB and keeps allocating. Growing any file
// past that from inside the process raises SIGXFSZ, which is fatal.
// marked: 20010
#include "hazard.h"

#include <sys/resource.h>

static void *worker(void *arg)
{
	mark(10000);
	return arg;
}

int main(void)
{
	pthread_t t;
	mark(10);
	CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}) == 0);
	CHECK(pthread_create(&t, NULL, worker, NULL) == 0);
	mark(10000);
	CHECK(pthread_join(t, NULL) == 0);
	puts("ok");
}
