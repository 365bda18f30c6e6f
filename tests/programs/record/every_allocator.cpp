// Calls each allocation function once, with a size of its own from 9001 up, and frees every block.
#include "../known.h"

#include <cstdint>
#include <malloc.h>
#include <new>

int main()
{
	const auto aligned = std::align_val_t(256);
	volatile size_t too_much = SIZE_MAX / 2;
	void *volatile none = nullptr;
	void *block;

	free(keep(malloc(9001)));
	free(keep(calloc(2, 4501)));
	block = keep(realloc(none, 9003));
	block = keep(realloc(block, 9004));
	free(keep(reallocarray(block, 5, 1801)));
	free(keep(memalign(64, 9006)));
	free(keep(aligned_alloc(64, 9007)));
	free(posix_memalign(&block, 64, 9008) ? nullptr : block);
	free(keep(valloc(9009)));
	free(keep(pvalloc(9010)));
	operator delete(keep(operator new(9011)));
	operator delete(keep(operator new(9012, std::nothrow)), std::nothrow);
	operator delete(keep(operator new(9013, aligned)), aligned);
	operator delete(keep(operator new(9014, aligned, std::nothrow)), aligned, std::nothrow);
	operator delete(keep(operator new(9015)), 9015);
	operator delete(keep(operator new(9016, aligned)), 9016, aligned);
	operator delete[](keep(operator new[](9017)));
	operator delete[](keep(operator new[](9018, std::nothrow)), std::nothrow);
	operator delete[](keep(operator new[](9019, aligned)), aligned);
	operator delete[](keep(operator new[](9020, aligned, std::nothrow)), aligned, std::nothrow);
	operator delete[](keep(operator new[](9021)), 9021);
	operator delete[](keep(operator new[](9022, aligned)), 9022, aligned);
	// Neither a failed call nor a null pointer is an event.
	free(keep(malloc(too_much)));
	operator delete(keep(operator new(too_much, std::nothrow)));
	return 0;
}
