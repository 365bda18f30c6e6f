// Links tcmalloc, which maps memory and allocates in its own constructor. Blocks must really come from it.
// flags: -Wl,--no-as-needed -l:libtcmalloc_minimal.so.4
// marked: 200
#include "hazard.h"

extern "C" size_t tc_malloc_size(void *);

static void *work(void *)
{
	for (int i = 0; i < 50; i++) {
		char *volatile array = new char[7777];

		CHECK(tc_malloc_size(array) == 8192);
		delete[] array;
		mark(1);
	}
	return nullptr;
}

int main()
{
	run_in_thread(work, work(nullptr));
	puts("ok");
}
