#include "preload/mpi/abi.h"

#include <dlfcn.h>

enum { VERSION_TEXT_SIZE = 8192 };

/* MPICH's own library has this function too, and answers -1. */
static bool is_standard(void *library)
{
	int (*version_get)(int *, int *) = dlsym(library, "PMPI_Abi_get_version");
	int major = 0, minor;

	return version_get && version_get(&major, &minor) == 0 && major == 1;
}

/* These vendors have agreed to keep MPICH's interface. Cray's library calls itself MPICH. */
static bool is_mpich(void *library)
{
	static char text[VERSION_TEXT_SIZE + 1];
	int (*version_get)(char *, int *) = dlsym(library, "PMPI_Get_library_version");
	int length;

	return version_get && version_get(text, &length) == 0 &&
	       (strstr(text, "MPICH") || strstr(text, "MVAPICH") || strstr(text, "Intel(R) MPI"));
}

/* An executable that refers to the variable has the copy that counts. */
static uintptr_t variable_address(void *library, const char *name)
{
	return (uintptr_t)(dlsym(RTLD_DEFAULT, name) ?: dlsym(library, name));
}

bool abi_recognise(void *library, struct abi *abi)
{
	if (is_standard(library))
		abi->family = ABI_STANDARD;
	else if (dlsym(library, "ompi_mpi_comm_world"))
		abi->family = ABI_OPEN_MPI;
	else if (is_mpich(library))
		abi->family = ABI_MPICH;
	else
		return false;

#define NUMBER(field, ...) abi->field = (const int[ABI_FAMILIES]){__VA_ARGS__}[abi->family];
	ABI_NUMBERS(NUMBER)
#define HANDLE(field, variable, mpich, standard)                                                                       \
	abi->field = abi->family == ABI_OPEN_MPI ? variable_address(library, variable)                                 \
		     : abi->family == ABI_MPICH	 ? mpich                                                               \
						 : standard;
	ABI_HANDLES(HANDLE)
	abi->handle_mask = UINTPTR_MAX >> (64 - 8 * abi->handle_size);
	return true;
}
