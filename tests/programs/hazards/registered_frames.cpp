// Registers unwind tables as a JIT does. libgcc then locks and allocates inside every throw, in several threads.
// marked: 400
#include "hazard.h"

#include <dlfcn.h>
#include <stdexcept>
#include <thread>

extern "C" void __register_frame(void *); // NOLINT(bugprone-reserved-identifier)

static void throw_often()
{
	for (int i = 0; i < 100; i++) {
		try {
			throw std::runtime_error("a message too long for the short string optimisation");
		} catch (const std::exception &) {
			mark(1);
		}
	}
}

int main()
{
	dl_find_object library;

	CHECK(_dl_find_object((void *)&puts, &library) == 0);

	char *index = (char *)library.dlfo_eh_frame;

	__register_frame(index + 4 + *(int *)(index + 4));

	std::thread threads[] = {std::thread(throw_often), std::thread(throw_often), std::thread(throw_often)};

	throw_often();
	for (auto &thread : threads)
		thread.join();
	puts("ok");
}
