/* Writes through to a disk for 0.6 s, so that nearly all its time is in calls that both compute and sleep. */
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(void)
{
	static char record[256 << 10];
	int fd = open("log", O_WRONLY | O_CREAT | O_DSYNC, 0600);

	for (double end = seconds() + 0.6; seconds() < end;)
		if (pwrite(fd, record, sizeof(record), 0) < 0)
			return 1;
	return 0;
}
