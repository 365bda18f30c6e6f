// Allocates in every sort of destructor: thread_local, static, exit handlers, and a key's in all four rounds.
// marked: 16
#include "hazard.h"

#include <climits>

struct Marks {
	~Marks()
	{
		mark(1);
	}
};
static Marks at_exit;
static thread_local Marks at_thread_exit;
static pthread_key_t key;

static void again(void *round)
{
	mark(1);
	if ((long)round < PTHREAD_DESTRUCTOR_ITERATIONS)
		pthread_setspecific(key, (char *)round + 1);
}

static void *worker(void *)
{
	pthread_setspecific(key, (void *)1);
	return &at_thread_exit;
}

__attribute__((destructor(101))) static void last()
{
	mark(4);
}

int main()
{
	CHECK(pthread_key_create(&key, again) == 0 && atexit([] { mark(1); }) == 0);
	run_in_thread(worker, nullptr);
	run_in_thread(worker, nullptr);
	puts("ok");
}
