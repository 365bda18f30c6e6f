// Uses the plain, array, nothrow, sized and aligned forms of new and delete. Each
// is one allocation of the size asked for, though the runtime rounds it and
// calls malloc or aligned_alloc underneath.
// flags: -std=c++17
// marked: 80
#include "hazard.h"

#include <cstdint>
#include <new>

static void *checked(void *block, size_t alignment)
{
	void *volatile p = block;
	CHECK(p && (uintptr_t)p % alignment == 0);
	return p;
}

int main()
{
	const size_t size = 7777;
	for (int i = 0; i < 10; i++) {
		size_t n = size_t(32) << i;
		std::align_val_t alignment{n};
		operator delete(checked(operator new(size), 16), size);
		operator delete[](checked(operator new[](size), 16));
		operator delete(checked(operator new(size, std::nothrow), 16));
		operator delete[](checked(operator new[](size, std::nothrow), 16), size);
		operator delete(checked(operator new(size, alignment), n), size, alignment);
		operator delete[](checked(operator new[](size, alignment), n), alignment);
		operator delete(checked(operator new(size, alignment, std::nothrow), n), alignment);
		operator delete[](checked(operator new[](size, alignment, std::nothrow), n), size, alignment);
	}
	puts("ok");
}
