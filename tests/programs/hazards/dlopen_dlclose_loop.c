// Loads and unloads a library with TLS that allocates in its constructor, body
// and destructor, while another thread allocates. Each unload must be real.
// plugin: dlopen
// marked: 2300
#include "hazard.h"

#include <dlfcn.h>

#ifdef PLUGIN
static __thread int calls;
__attribute__((constructor)) static void loaded(void)
{
	mark(1);
}
__attribute__((destructor)) static void unloaded(void)
{
	mark(1);
}
int plugin_run(void)
{
	mark(1);
	return ++calls;
}
#else
static void *churn(void *arg)
{
	for (int i = 0; i < 100; i++) {
		mark(20);
		usleep(100);
	}
	return arg;
}

int main(void)
{
	static char path[4200];
	pthread_t t;
	CHECK(readlink("/proc/self/exe", path, 4096) > 0);
	strcpy(strrchr(path, '/'), "/libdlopen_dlclose_loop.so");
	CHECK(pthread_create(&t, NULL, churn, NULL) == 0);
	for (int i = 0; i < 100; i++) {
		void *library = dlopen(path, RTLD_NOW);
		CHECK(library);
		int (*run)(void) = dlsym(library, "plugin_run");
		CHECK(run && run() == 1 && dlclose(library) == 0);
	}
	CHECK(pthread_join(t, NULL) == 0);
	puts("100 loads");
}
#endif
