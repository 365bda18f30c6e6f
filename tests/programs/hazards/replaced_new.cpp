// The executable replaces plain new and delete only. The array forms must reach them, and each block counts once.
// marked: 20
#include "hazard.h"

static int made, deleted;

SEPARATE void *operator new(size_t size)
{
	made++;
	return memset(malloc(size), 0, 1);
}

SEPARATE void operator delete(void *block) noexcept
{
	deleted++;
	free(block);
}

void operator delete(void *block, size_t) noexcept
{
	operator delete(block);
}

int main()
{
	for (int i = 0; i < 10; i++) {
		char *volatile array = new char[7777];
		void *volatile plain = operator new(7777);

		delete[] array;
		operator delete(plain);
	}
	printf("%d made, %d deleted\n", made, deleted);
}
