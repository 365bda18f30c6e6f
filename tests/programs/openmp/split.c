/* The calls that GCC made for a parallel region before version 4.9. */
#include <stdatomic.h>

void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

static void body(void *count)
{
	++*(atomic_int *)count;
}

int main(void)
{
	atomic_int count = 0;

	GOMP_parallel_start(body, &count, 2);
	body(&count);
	GOMP_parallel_end();
	return count != 2;
}
