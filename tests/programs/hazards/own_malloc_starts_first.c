// A library's constructor calls the executable's allocator, which maps its memory while it holds its own spin lock.
// plugin: link
#include "hazard.h"

#include <stdatomic.h>
#include <sys/mman.h>

#ifdef PLUGIN
void *early_block;

static __attribute__((constructor)) void allocate_early(void)
{
	early_block = malloc(10);
}
#else
extern void *early_block;

void *malloc(size_t size)
{
	static atomic_flag busy;
	static char *next;

	CHECK(!atomic_flag_test_and_set(&busy));
	if (!next)
		next = mmap(NULL, 1 << 24, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	void *block = next;

	next += (size + 15) & -16;
	atomic_flag_clear(&busy);
	return block;
}

void *calloc(size_t count, size_t size)
{
	void *(*volatile allocate)(size_t) = malloc;

	return allocate(count * size);
}

void free(void *block)
{
	(void)block;
}

int main(void)
{
	return !early_block;
}
#endif
