/* Two threads and a child, one after the other. Each takes a lock and allocates. An argument names the thread. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t family_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;

static __attribute__((noinline)) void chore(size_t size)
{
	pthread_mutex_lock(&family_lock);
	block = malloc(size);
	free(block);
	pthread_mutex_unlock(&family_lock);
	block = NULL;
}

static void *helper(void *name)
{
	pthread_setname_np(pthread_self(), name);
	chore(2002);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	chore(1001);
	pthread_create(&thread, NULL, helper, argc > 1 ? argv[1] : "helper");
	pthread_join(thread, NULL);
	if (fork() == 0)
		chore(3003);
	else
		wait(NULL);
	return 0;
}
