/* As a library with -DNAME, a zone of that name. As a program, it loads and unloads each library in turn. */
#include <dlfcn.h>
#include <tracerun/annotate.h>

#ifdef NAME
void work(void)
{
	TRACERUN_ZONE(1, NAME);
}
#else
int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);

		((void (*)(void))dlsym(library, "work"))();
		dlclose(library);
	}
	return 0;
}
#endif
