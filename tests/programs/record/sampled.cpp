// Five sites that each allocate 100 MB, in blocks of different sizes and by different functions. Only one leaks.
#include "../known.h"

#include <new>

enum { TOTAL = 100000000 };

extern "C" {
SITE void small_blocks()
{
	for (int i = 0; i < TOTAL / 50; i++)
		free(keep(malloc(50)));
}

SITE void large_blocks()
{
	for (int i = 0; i < TOTAL / 50000; i++)
		keep(malloc(50000));
}

SITE void new_blocks()
{
	for (int i = 0; i < TOTAL / 200; i++)
		operator delete(keep(operator new(200)));
}

SITE void moved_blocks()
{
	void *block = nullptr;

	for (int i = 0; i < TOTAL / 1000; i++)
		block = keep(i % 2 ? realloc(block, 500) : reallocarray(block, 3, 500));
	free(block);
}

SITE void aligned_blocks()
{
	for (int i = 0; i < TOTAL / 1000; i++)
		free(keep(aligned_alloc(64, 1000)));
}
}

int main()
{
	small_blocks();
	large_blocks();
	new_blocks();
	moved_blocks();
	aligned_blocks();
	return 0;
}
