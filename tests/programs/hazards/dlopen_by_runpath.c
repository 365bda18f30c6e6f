// Finds a library through its own RUNPATH, which the loader takes from dlopen's
// caller. It also expects dlerror to start empty and to survive a lock and malloc.
// plugin: dlopen
// marked: 20
#include "hazard.h"

#include <dlfcn.h>

#ifdef PLUGIN
int plugin_run(void)
{
	mark(10);
	return 42;
}
#else
int main(void)
{
	static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
	int error_before_main = dlerror() != NULL;
	void *library = dlopen("libdlopen_by_runpath.so", RTLD_NOW);
	CHECK(library);
	int (*run)(void) = dlsym(library, "plugin_run");
	CHECK(run && run() == 42);
	CHECK(dlopen("libabsent_on_purpose.so", RTLD_NOW) == NULL);
	CHECK(pthread_rwlock_wrlock(&lock) == 0 && pthread_rwlock_unlock(&lock) == 0);
	mark(10);
	const char *error = dlerror();
	CHECK(error && strstr(error, "libabsent_on_purpose.so"));
	CHECK(!error_before_main);
	puts("found");
}
#endif
