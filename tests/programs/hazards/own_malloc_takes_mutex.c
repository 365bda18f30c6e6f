// The executable defines malloc itself, under a pthread mutex. A lock wrapper
// that allocates, even indirectly, re-enters it while the mutex is held.
// flags: -fno-builtin
#include "hazard.h"

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Alignas(16) char arena[256 << 20];
static size_t used;

void *malloc(size_t size)
{
	char *p = NULL;
	CHECK(pthread_mutex_lock(&lock) == 0);
	if (size < sizeof arena && used + size + 32 < sizeof arena) {
		p = arena + used + 16;
		((size_t *)p)[-1] = size;
		used += (size + 31) & ~15UL;
	}
	CHECK(pthread_mutex_unlock(&lock) == 0);
	return p;
}

void free(void *p)
{
	CHECK(!p || ((char *)p > arena && (char *)p < arena + sizeof arena));
}
void *calloc(size_t n, size_t size)
{
	return __builtin_mul_overflow(n, size, &size) ? NULL : malloc(size);
}

void *realloc(void *old, size_t size)
{
	size_t had = old ? ((size_t *)old)[-1] : 0;
	void *p = malloc(size);
	return p && old ? memcpy(p, old, had < size ? had : size) : p;
}

static void *worker(void *arg)
{
	for (int i = 0; i < 1000; i++)
		free(strdup("text"));
	return arg;
}

int main(void)
{
	pthread_t t[4];
	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&t[i], NULL, worker, NULL) == 0);
	for (int i = 0; i < 4; i++)
		CHECK(pthread_join(t[i], NULL) == 0);
	puts("ok");
}
