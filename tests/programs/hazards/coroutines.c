// Coroutines allocate on stacks that are unmapped afterwards, and one moves to another thread half way.
// marked: 400
#include "hazard.h"

#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 64 << 10 };

static ucontext_t scheduler, coroutine;

static void body(void)
{
	mark(1);
	CHECK(swapcontext(&coroutine, &scheduler) == 0);
	mark(1);
}

static void *resume(void *unused)
{
	CHECK(swapcontext(&scheduler, &coroutine) == 0);
	mark(1);
	return unused;
}

int main(void)
{
	for (int i = 0; i < 100; i++) {
		size_t size = STACK_SIZE + i % 3 * 4096;
		void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		CHECK(stack != MAP_FAILED && getcontext(&coroutine) == 0);
		coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
		coroutine.uc_link = &scheduler;
		makecontext(&coroutine, body, 0);
		resume(NULL);
		if (i % 2)
			run_in_thread(resume, NULL);
		else
			resume(NULL);
		CHECK(munmap(stack, size) == 0);
	}
	puts("ok");
}
