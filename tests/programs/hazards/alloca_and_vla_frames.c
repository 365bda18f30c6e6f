// Allocates from frames whose size changes on every call and whose stack is
// realigned, so a frame size remembered per call site is wrong the next time.
// marked: 600
#include "hazard.h"

#include <alloca.h>

__attribute__((noinline)) static void with_alloca(size_t size)
{
	_Alignas(256) volatile char aligned[256];
	char *volatile bytes = memset(alloca(size), 0xA5, size);
	aligned[0] = 1;
	mark(1);
	CHECK(aligned[0] == 1 && bytes[0] == (char)0xA5 && bytes[size - 1] == (char)0xA5);
}

__attribute__((noinline)) static void with_vla(size_t size)
{
	char array[size];
	char *volatile bytes = memset(array, 0x5A, size);
	mark(1);
	with_alloca(size * 3 % 5000 + 1);
	CHECK(bytes[0] == 0x5A && bytes[size - 1] == 0x5A);
}

int main(void)
{
	for (size_t i = 0; i < 300; i++)
		with_vla(i * 7919 % 60000 + 1);
	puts("ok");
}
