/* A library with a copy of ittnotify of its own, which counts that it was loaded. */
#if __has_include(<ittnotify.h>)
#include <ittnotify.h>

static __attribute__((constructor)) void count(void)
{
	__itt_counter loads = __itt_counter_create("loads", "copies");

	__itt_counter_inc(loads);
}
#endif
