// Binds to the GLIBC_2.2.5 condition variable functions (x86-64), which use only
// the object's first word. The current ones would overwrite the bytes after it.
// marked: 200
#include "hazard.h"

__asm__(".symver pthread_cond_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_signal, pthread_cond_signal@GLIBC_2.2.5");
__asm__(".symver pthread_cond_destroy, pthread_cond_destroy@GLIBC_2.2.5");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static union {
	pthread_cond_t cond;
	unsigned char bytes[sizeof(pthread_cond_t)];
} old;
static int turn;

static void *play(void *second)
{
	for (int i = 0; i < 100; i++) {
		CHECK(pthread_mutex_lock(&lock) == 0);
		while (turn % 2 != (second != NULL))
			CHECK(pthread_cond_wait(&old.cond, &lock) == 0);
		mark(1);
		turn++;
		CHECK(pthread_cond_signal(&old.cond) == 0 && pthread_mutex_unlock(&lock) == 0);
	}
	return NULL;
}

int main(void)
{
	pthread_t t;
	memset(&old, 0xA5, sizeof old);
	CHECK(pthread_cond_init(&old.cond, NULL) == 0 && pthread_create(&t, NULL, play, &turn) == 0);
	play(NULL);
	CHECK(pthread_join(t, NULL) == 0 && pthread_cond_destroy(&old.cond) == 0);
	for (size_t i = sizeof(void *); i < sizeof old; i++)
		CHECK(old.bytes[i] == 0xA5);
	printf("%d turns\n", turn);
}
