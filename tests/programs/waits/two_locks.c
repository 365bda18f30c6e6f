/* One line waits for two locks and for two elements of an array; then a program that was exec'd ends a wait. */
#include "tests/programs/known.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

pthread_mutex_t big = PTHREAD_MUTEX_INITIALIZER, small = PTHREAD_MUTEX_INITIALIZER, shards[2];
static pthread_barrier_t held;

static void *hold(void *lock)
{
	pthread_mutex_lock(lock);
	pthread_barrier_wait(&held);
	await_waiter(lock);
	work_ms(lock == &big ? 300 : 10);
	pthread_mutex_unlock(lock);
	return NULL;
}

SITE static void wait_for(pthread_mutex_t *lock)
{
	pthread_t holder;

	pthread_create(&holder, NULL, hold, lock);
	pthread_barrier_wait(&held);
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
	pthread_join(holder, NULL);
}

static sem_t *semaphore_map(void)
{
	int fd = open("semaphore", O_RDWR | O_CREAT, 0600);

	if (ftruncate(fd, sizeof(sem_t)) < 0)
		abort();
	return mmap(NULL, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

int main(int argc, char **argv)
{
	pthread_mutex_t *locks[] = {&big, &small, &shards[0], &shards[1]};
	sem_t *done = semaphore_map();

	if (argc > 1) {
		work_ms(400);
		return sem_post(done);
	}
	pthread_barrier_init(&held, NULL, 2);
	for (volatile int i = 0; i < 4; i++)
		wait_for(locks[i]);
	sem_init(done, 1, 0);
	if (fork() == 0)
		return execl(argv[0], argv[0], "post", NULL);
	sem_wait(done);
	return wait(NULL) < 0;
}
