/* Has no OpenMP of its own, and loads plug-ins that do. */
#include <dlfcn.h>

extern void GOMP_barrier(void) __attribute__((weak));

int main(int argc, char **argv)
{
	if (GOMP_barrier || dlsym(RTLD_DEFAULT, "GOMP_parallel") || dlsym(RTLD_DEFAULT, "omp_set_lock"))
		return 1;
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_LAZY | RTLD_LOCAL);

		if (!plugin || ((int (*)(void))dlsym(plugin, "members"))() != 2)
			return 2;
	}
	return 0;
}
