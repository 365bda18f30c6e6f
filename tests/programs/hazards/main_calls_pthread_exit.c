// The main thread leaves first. The process must end when its last worker does,
// which never happens if a hidden background thread is still alive.
// marked: 30
#include "hazard.h"

static pthread_t main_thread;

static void at_exit(void)
{
	mark(10);
	puts("exit handler");
}

static void *worker(void *arg)
{
	void *result;
	CHECK(pthread_join(main_thread, &result) == 0 && result == &main_thread);
	mark(10);
	puts("worker outlived main");
	return arg;
}

int main(void)
{
	pthread_t t;
	main_thread = pthread_self();
	CHECK(atexit(at_exit) == 0 && pthread_create(&t, NULL, worker, NULL) == 0);
	mark(10);
	pthread_exit(&main_thread);
}
