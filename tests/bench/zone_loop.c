/* Prints what one zone adds to a loop, in nanoseconds of its own thread's time. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <tracerun/annotate.h>

static double thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The barrier keeps the compiler from testing the mask once for the whole loop. */
#define LOOP_NS(annotation)                                                                                            \
	({                                                                                                             \
		double begin = thread_ns();                                                                            \
		for (long i = 0; i < rounds; i++) {                                                                    \
			annotation;                                                                                    \
			__asm__ volatile("" ::: "memory");                                                             \
		}                                                                                                      \
		(thread_ns() - begin) / (double)rounds;                                                                \
	})

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? atol(argv[1]) : 1000000;
	double empty = LOOP_NS();
	double plain = LOOP_NS(TRACERUN_ZONE(1, "plain"));
	double with_arguments = LOOP_NS(TRACERUN_ZONE(1, "with arguments", "index", i, "pass", "shadow"));

	printf("%f %f\n", plain - empty, with_arguments - empty);
	return 0;
}
