/* Gives a hostile name to a thread, a zone, a marker, a counter and an argument. With an argument, it is killed. */
#include <pthread.h>
#include <signal.h>
#include <tracerun/annotate.h>

#define NAME "\"\\</b>\x1b[2J\xff\n;"

int main(int argc, char **argv)
{
	(void)argv;
	pthread_setname_np(pthread_self(), NAME);
	TRACERUN_ZONE(1, NAME, "text", NAME, "number", -7);
	TRACERUN_MARKER(1, NAME);
	TRACERUN_COUNTER(1, NAME, 2.5);
	return argc > 1 ? raise(SIGKILL) : 0;
}
