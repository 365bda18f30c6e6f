// Allocates and locks from .preinit_array, before even libc's constructor has set environ.
// marked: 20
#include "hazard.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void earliest(void)
{
	CHECK(pthread_mutex_lock(&lock) == 0);
	mark(10);
	CHECK(pthread_mutex_unlock(&lock) == 0);
}

static void (*const entry)(void) __attribute__((section(".preinit_array"), used)) = earliest;

int main(void)
{
	mark(10);
	puts(getenv("PATH") ? "has a path" : "has none");
}
