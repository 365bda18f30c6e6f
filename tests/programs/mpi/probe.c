/* A program with no MPI, which looks for one in both of the usual ways. */
#include <dlfcn.h>
#include <stdio.h>

extern int MPI_Init(int *, char ***) __attribute__((weak));
extern int PMPI_Barrier(void *) __attribute__((weak));

static int (*volatile kept)(void *) = PMPI_Barrier;

int main(void)
{
	printf("%d %d %d\n", !!dlsym(RTLD_DEFAULT, "MPI_Init"), !!MPI_Init, !!kept);
	return 0;
}
