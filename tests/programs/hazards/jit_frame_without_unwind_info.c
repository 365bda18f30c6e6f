// Generated x86-64 code with no unwind information calls malloc while its frame
// pointer is first a plausible frame, then null, junk or an unreadable page.
// marked: 50
#include "hazard.h"

#include <stdint.h>
#include <sys/mman.h>

static const unsigned char code[] = {
	0x55,			// push %rbp
	0x48, 0x89, 0xd5,	// mov %rdx, %rbp
	0x48, 0x83, 0xfa, 0xff, // cmp $-1, %rdx
	0x48, 0x0f, 0x44, 0xec, // cmove %rsp, %rbp
	0xff, 0xd6,		// call *%rsi
	0x5d,			// pop %rbp
	0xc3,			// ret
};

int main(void)
{
	char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(page != MAP_FAILED);
	memcpy(page, code, sizeof code);
	CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0 && mprotect(page + 4096, 4096, PROT_NONE) == 0);
	void *(*call)(size_t, void *(*)(size_t), uintptr_t) = (void *)page;
	uintptr_t frames[] = {-1, 0, 0x10000, 0xdeadbeefdeadbee0, (uintptr_t)page + 4096};
	for (int i = 0; i < 50; i++) {
		void *volatile p = call(7777, malloc, frames[i / 10]);
		CHECK(p);
		free(p);
	}
	puts("ok");
}
