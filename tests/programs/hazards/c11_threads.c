// Uses only <threads.h>. glibc starts these threads without going through the
// pthread_create symbol, so their first allocation is the first sign of them.
// marked: 49
#include "hazard.h"

#include <threads.h>

static mtx_t lock;
static cnd_t all_here;
static tss_t key;
static once_flag once = ONCE_FLAG_INIT;
static int arrived;

static void first(void)
{
	mark(5);
}
static void last(void *value UNUSED)
{
	mark(1);
}

static int worker(void *arg UNUSED)
{
	call_once(&once, first);
	mark(10);
	CHECK(tss_set(key, &key) == thrd_success && mtx_lock(&lock) == thrd_success);
	if (++arrived == 4)
		cnd_broadcast(&all_here);
	while (arrived < 4)
		CHECK(cnd_wait(&all_here, &lock) == thrd_success);
	CHECK(mtx_unlock(&lock) == thrd_success);
	thrd_exit(-5);
}

int main(void)
{
	thrd_t t[4];
	CHECK(mtx_init(&lock, mtx_plain) == thrd_success && cnd_init(&all_here) == thrd_success);
	CHECK(tss_create(&key, last) == thrd_success);
	for (int i = 0; i < 4; i++)
		CHECK(thrd_create(&t[i], worker, NULL) == thrd_success);
	for (int i = 0, result; i < 4; i++)
		CHECK(thrd_join(t[i], &result) == thrd_success && result == -5);
	puts("ok");
}
