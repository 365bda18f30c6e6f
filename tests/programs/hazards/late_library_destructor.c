// A linked library allocates and locks in its destructor and in an exit handler
// registered at load time; both run after a preloaded library's destructor.
// plugin: link
// marked: 30
#include "hazard.h"

#ifdef PLUGIN
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void work(const char *where)
{
	CHECK(pthread_mutex_lock(&lock) == 0);
	mark(10);
	CHECK(pthread_mutex_unlock(&lock) == 0);
	puts(where);
}

static void last(int status, void *arg)
{
	CHECK(status == 0);
	work(arg);
}
__attribute__((constructor)) static void early(void)
{
	CHECK(on_exit(last, "exit handler") == 0);
}
__attribute__((destructor)) static void late(void)
{
	work("destructor");
}
int library_answer(void)
{
	return 42;
}
#else
int library_answer(void);

int main(void)
{
	CHECK(library_answer() == 42);
	mark(10);
	puts("main");
}
#endif
