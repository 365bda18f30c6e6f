// A library opened with RTLD_DEEPBIND binds straight to libc's malloc and free,
// past any preload, and swaps blocks with the main program.
// plugin: dlopen
// marked: 30
#include "hazard.h"

#include <dlfcn.h>

#ifdef PLUGIN
void *plugin_swap(void *block)
{
	free(block);
	void *volatile p = malloc(7777);
	return p;
}
#else
int main(void)
{
	static char path[4200];
	CHECK(readlink("/proc/self/exe", path, 4096) > 0);
	strcpy(strrchr(path, '/'), "/libdlopen_deepbind.so");
	void *library = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
	CHECK(library);
	void *(*swap)(void *) = dlsym(library, "plugin_swap");
	CHECK(swap);
	for (int i = 0; i < 15; i++) {
		void *volatile p = malloc(7777);
		CHECK(p && (p = swap(p)));
		free(p);
	}
	puts("15 swaps");
}
#endif
