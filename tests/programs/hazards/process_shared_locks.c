// Two processes take turns through a shared robust mutex with priority inheritance and a shared condition variable.
// marked: 400
#include "hazard.h"

#include <sys/mman.h>
#include <sys/wait.h>

int main(void)
{
	struct {
		pthread_mutex_t lock;
		pthread_cond_t changed;
		int turn;
	} *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t of_lock;
	pthread_condattr_t of_condition;
	int status;

	pthread_mutexattr_init(&of_lock);
	pthread_mutexattr_setpshared(&of_lock, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&of_lock, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_setprotocol(&of_lock, PTHREAD_PRIO_INHERIT);
	pthread_condattr_init(&of_condition);
	pthread_condattr_setpshared(&of_condition, PTHREAD_PROCESS_SHARED);
	CHECK(pthread_mutex_init(&shared->lock, &of_lock) == 0 &&
	      pthread_cond_init(&shared->changed, &of_condition) == 0);

	int is_child = fork() == 0;

	for (int i = 0; i < 200; i++) {
		CHECK(pthread_mutex_lock(&shared->lock) == 0);
		while (shared->turn % 2 != is_child)
			CHECK(pthread_cond_wait(&shared->changed, &shared->lock) == 0);
		mark(1);
		shared->turn++;
		CHECK(pthread_cond_broadcast(&shared->changed) == 0 && pthread_mutex_unlock(&shared->lock) == 0);
	}
	if (!is_child)
		printf("%d turns\n", wait(&status) > 0 && status == 0 ? shared->turn : -1);
}
