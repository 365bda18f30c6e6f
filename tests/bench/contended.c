/*
 * contended INSIDE OUTSIDE: two threads take one mutex for a second, with that many steps of work inside and outside
 * it. Prints the rounds per second, and the mean hold time in ns as the program's own clock sees it.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SECOND = 1000000000, TIMED_EVERY = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long inside, outside;
static uint64_t rounds, timed, timed_ns, end;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * (uint64_t)SECOND + time.tv_nsec;
}

/* Inlined copies differ in alignment, and so in speed. */
static __attribute__((noinline)) void work(long steps)
{
	for (uint64_t value = 1; steps--; value *= 3)
		__asm__ volatile("" : "+r"(value));
}

static void *compete(void *unused)
{
	for (uint64_t before = 0; before < end;) {
		work(outside);
		pthread_mutex_lock(&lock);
		if (++rounds % TIMED_EVERY == 0) {
			before = now();
			work(inside);
			timed_ns += now() - before;
			timed++;
		} else {
			work(inside);
		}
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t other;

	if (argc != 3)
		return 2;
	inside = strtol(argv[1], NULL, 10);
	outside = strtol(argv[2], NULL, 10);
	end = now() + SECOND;
	pthread_create(&other, NULL, compete, NULL);
	compete(NULL);
	pthread_join(other, NULL);
	printf("%llu %.0f\n", (unsigned long long)rounds, (double)timed_ns / (double)timed);
	return 0;
}
