/* Preloaded, it puts CLOCK_REALTIME 1,000 s ahead, which no namespace can do. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = (int)syscall(SYS_clock_gettime, clock, now);

	now->tv_sec += clock == CLOCK_REALTIME ? 1000 : 0;
	return result;
}
