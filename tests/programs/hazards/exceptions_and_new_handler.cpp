// Exceptions leave through operator new and pthread_once, and a new_handler
// allocates from inside operator new. Later allocations must still be seen.
// marked: 43
#include "hazard.h"

#include <cstdint>
#include <mutex>
#include <new>
#include <stdexcept>

static volatile size_t huge = SIZE_MAX / 4;
static int handler_calls;

static void mark_here(int n)
{
	while (n--) {
		char *volatile p = new char[7777];
		delete[] p;
	}
}

static void handler()
{
	mark_here(1);
	if (++handler_calls == 3)
		std::set_new_handler(nullptr);
}

struct Unwound {
	~Unwound()
	{
		mark_here(10);
	}
};

int main()
{
	int caught = 0;
	void *volatile p;
	std::set_new_handler(handler);
	try {
		Unwound u;
		p = operator new(huge);
	} catch (const std::bad_alloc &) {
		caught++;
	}
	CHECK(caught == 1 && handler_calls == 3);
	CHECK((p = operator new[](huge, std::nothrow)) == nullptr);
	std::set_new_handler([] { throw std::bad_alloc(); });
	CHECK((p = operator new(huge, std::nothrow)) == nullptr);
	static std::once_flag once;
	try {
		try {
			std::call_once(once, [] {
				Unwound u;
				throw std::runtime_error("once");
			});
		} catch (...) {
			throw;
		}
	} catch (const std::runtime_error &) {
		caught++;
	}
	std::call_once(once, mark_here, 10);
	mark_here(10);
	CHECK(caught == 2);
	printf("%d caught, %d handler calls\n", caught, handler_calls);
}
