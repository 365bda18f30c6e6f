// A C host loads a plug-in that brings its own operator new and delete, and deletes by a tail call.
// plugin: dlopen
// marked: 20
#include "hazard.h"

#include <dlfcn.h>

#ifdef PLUGIN
static int live;

void *own_new(size_t size) __asm__("_Znwm");
void own_delete(void *block) __asm__("_ZdlPv");

void *own_new(size_t size)
{
	void *block = malloc(size);

	live++;
	return memset(block, 0, 1);
}

void own_delete(void *block)
{
	live--;
	free(block);
}

void *plugin_make(int *count)
{
	void *block = own_new(7777);

	*count = live;
	return block;
}

void plugin_destroy(void *block)
{
	own_delete(block);
}
#else
int main(void)
{
	CHECK(!dlsym(RTLD_DEFAULT, "_Znwm"));
	for (int load = 0, live; load < 2; load++) {
		void *library = dlopen("libplugin_with_own_new.so", RTLD_LAZY | RTLD_LOCAL);

		CHECK(library);
		for (int i = 0; i < 10; i++) {
			void *block = ((void *(*)(int *))dlsym(library, "plugin_make"))(&live);

			CHECK(live == 1);
			((void (*)(void *))dlsym(library, "plugin_destroy"))(block);
		}
		CHECK(dlclose(library) == 0);
	}
	puts("ok");
}
#endif
