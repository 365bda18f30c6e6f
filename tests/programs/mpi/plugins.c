/* Loads each library privately, and prints what its MPI calls returned. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void (*run)(int *) = dlsym(dlopen(argv[i], RTLD_NOW | RTLD_LOCAL), "serial_run");
		int results[2];

		run(results);
		printf("%d %d ", results[0], results[1]);
	}
	return 0;
}
