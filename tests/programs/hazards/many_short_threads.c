// Runs 5,000 short threads, ten at a time, so stacks and pthread_t values are
// reused and any per-thread cost or leak is multiplied.
// marked: 5000
#include "hazard.h"

static void *worker(void *arg)
{
	mark(1);
	return arg;
}

int main(void)
{
	for (int batch = 0; batch < 500; batch++) {
		pthread_t t[10];
		void *result;
		for (long i = 0; i < 10; i++)
			CHECK(pthread_create(&t[i], NULL, worker, (void *)i) == 0);
		for (long i = 0; i < 10; i++)
			CHECK(pthread_join(t[i], &result) == 0 && result == (void *)i);
	}
	puts("5000 threads");
}
