// Links jemalloc, which has its own operator new, starts a thread and takes
// pthread mutexes inside malloc. Blocks must really come from jemalloc.
// flags: -Wl,--no-as-needed -l:libjemalloc.so.2
// env: MALLOC_CONF=background_thread:true
// marked: 800
#include "hazard.h"

#include <thread>
#include <vector>

extern "C" size_t sallocx(const void *, int);
extern "C" void dallocx(void *, int);

static void work()
{
	for (int i = 0; i < 100; i++) {
		void *volatile p = malloc(7777);
		char *volatile q = new char[7777];
		CHECK(p && sallocx(p, 0) == 8192 && sallocx(q, 0) == 8192);
		if (i % 2)
			free(p);
		else
			dallocx(p, 0);
		delete[] q;
	}
}

int main()
{
	std::vector<std::thread> threads;
	for (int i = 0; i < 4; i++)
		threads.emplace_back(work);
	for (auto &t : threads)
		t.join();
	puts("ok");
}
