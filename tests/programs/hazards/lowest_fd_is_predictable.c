// Relies on open() returning the lowest free descriptor, also while other threads
// start and allocate, so a descriptor borrowed even briefly shows. It prints the
// first number it gets, which depends only on what it inherited.
// marked: 2010
#include "hazard.h"

#include <fcntl.h>
#include <stdatomic.h>

static atomic_int done;

static void *worker(void *arg)
{
	mark(10);
	return arg;
}

static void *starter(void *arg)
{
	pthread_t t;
	for (int i = 0; i < 200; i++)
		CHECK(pthread_create(&t, NULL, worker, NULL) == 0 && pthread_join(t, NULL) == 0);
	done = 1;
	return arg;
}

int main(void)
{
	pthread_t t;
	int first = open("/dev/null", O_RDONLY);
	CHECK(first >= 0 && close(first) == 0);
	mark(10);
	CHECK(pthread_create(&t, NULL, starter, NULL) == 0);
	do
		CHECK(open("/dev/null", O_RDONLY) == first && close(first) == 0);
	while (!done);
	CHECK(pthread_join(t, NULL) == 0);
	printf("first descriptor %d\n", first);
}
