/* Preloaded, it puts the CLOCK_REALTIME that tracerun reads 1,000 s ahead, which no namespace can do. */
#include <dlfcn.h>
#include <sys/syscall.h>
#include <time.h>

long syscall(long number, long a, long b, long c, long d, long e, long f)
{
	static long (*next)(long, ...);

	next = next ? next : (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");

	long result = next(number, a, b, c, d, e, f);

	if (number == SYS_clock_gettime && (int)a == CLOCK_REALTIME)
		((struct timespec *)b)->tv_sec += 1000;
	return result;
}
