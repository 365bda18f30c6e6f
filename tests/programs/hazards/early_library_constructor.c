// A linked library's constructor allocates, locks and starts a thread before
// the constructor of any preloaded library has run.
// plugin: link
// marked: 30
#include "hazard.h"

#ifdef PLUGIN
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *kept;

static void *worker(void *arg)
{
	mark(9);
	return arg;
}

__attribute__((constructor)) static void early(void)
{
	pthread_t t;
	CHECK(pthread_mutex_lock(&lock) == 0);
	mark(10);
	CHECK((kept = malloc(7777)));
	CHECK(pthread_mutex_unlock(&lock) == 0);
	CHECK(pthread_create(&t, NULL, worker, NULL) == 0 && pthread_join(t, NULL) == 0);
}

void *early_block(void)
{
	return kept;
}
#else
void *early_block(void);

int main(void)
{
	void *volatile grown = realloc(early_block(), 100000);
	CHECK(grown);
	free(grown);
	mark(10);
	puts("ok");
}
#endif
