// Threads are cancelled at any instruction, which is mostly in the tracer. Their destructors then allocate.
// marked: 100
#include "hazard.h"

#include <stdatomic.h>

static pthread_key_t key;
static atomic_int started;

static void farewell(void *unused)
{
	(void)unused;
	mark(2);
}

static void *spin(void *unused)
{
	pthread_spinlock_t lock;

	pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
	pthread_setspecific(key, &key);
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (started = 1;; pthread_spin_unlock(&lock))
		pthread_spin_lock(&lock);
	return unused;
}

int main(void)
{
	CHECK(pthread_key_create(&key, farewell) == 0);
	for (int i = 0; i < 50; i++) {
		pthread_t thread;
		void *result;

		started = 0;
		CHECK(pthread_create(&thread, NULL, spin, NULL) == 0);
		while (!started)
			usleep(100);
		CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
	}
	puts("ok");
}
