// Depends on glibc's answers to zero sizes, overflow, bad alignment and failed
// realloc. The refused 7777-byte requests are not allocations.
// flags: -fno-builtin
// marked: 2
#include "hazard.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>

static volatile size_t huge = SIZE_MAX / 2, odd = 24;

int main(void)
{
	char *volatile p = malloc(7777);
	void *out = &out;
	CHECK(p && malloc_usable_size(p) >= 7777);
	memset(p, 'x', malloc_usable_size(p));
	errno = 0;
	CHECK(realloc(p, huge) == NULL && errno == ENOMEM && p[7776] == 'x');
	errno = 0;
	CHECK(reallocarray(p, huge, 4) == NULL && errno == ENOMEM && p[0] == 'x');
	CHECK(realloc(p, 0) == NULL);
	errno = 0;
	CHECK(calloc(huge + 2, 2) == NULL && errno == ENOMEM);
	CHECK(posix_memalign(&out, odd, 7777) == EINVAL && out == &out);
	CHECK(posix_memalign(&out, 0, 7777) == EINVAL && out == &out);
	CHECK(posix_memalign(&out, 64, huge) == ENOMEM && out == &out);
	CHECK((p = malloc(0)) && (out = realloc(NULL, 0)) && p != out);
	free(p);
	free(out);
	free(NULL);
	CHECK((p = memalign(4096, 100)) && (uintptr_t)p % 4096 == 0 && (p = realloc(p, 9000)));
	free(p);
	CHECK((p = pvalloc(1)) && malloc_usable_size(p) >= 4096);
	free(p);
	CHECK((p = malloc(7777)));
	free(p);
	puts("ok");
}
