/* Blocks across fork, exec, threads and kills. Each function's figures are known by construction. */
#include "tests/programs/known.h"

#include <locale.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALLOCATOR(name, size)                                                                                          \
	static SITE void *name(void)                                                                                   \
	{                                                                                                              \
		return keep(malloc(size));                                                                             \
	}
ALLOCATOR(freed_by_both, 100000)
ALLOCATOR(freed_by_parent, 2000)
ALLOCATOR(freed_by_child, 3000)
ALLOCATOR(freed_by_neither, 4000)
ALLOCATOR(made_by_child, 5000)
ALLOCATOR(handed_over, 600)

static int forks(bool is_daemon)
{
	void *both = freed_by_both(), *parents = freed_by_parent(), *childs = freed_by_child();
	int gate[2];
	char byte;

	freed_by_neither();
	if (pipe(gate) != 0)
		return 1;
	if (fork() == 0) {
		close(gate[1]);
		/* The pipe closes when the parent is gone. */
		if (is_daemon && read(gate[0], &byte, 1) != 0)
			return 1;
		made_by_child();
		free(both);
		free(childs);
		return 0;
	}
	free(parents);
	if (!is_daemon)
		wait(NULL);
	free(both);
	return 0;
}

static void *consume(void *blocks)
{
	for (int i = 0; i < 10; i++)
		free(((void **)blocks)[i]);
	return NULL;
}

static int threads(void)
{
	void *blocks[10];
	pthread_t consumer;

	for (int i = 0; i < 10; i++)
		blocks[i] = handed_over();
	return pthread_create(&consumer, NULL, consume, blocks) || pthread_join(consumer, NULL);
}

static SITE char *map_arena(size_t size)
{
	return keep(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

/* Stays until standard input ends. */
static int maps(void)
{
	char *arena = memset(map_arena(32 << 20), 1, 32 << 20);

	freed_by_neither();
	keep(mmap(NULL, 1 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	munmap(arena + (1 << 20), 2 << 20);
	map_arena(1 << 20);
	getchar();
	return 0;
}

static SITE void *xmalloc(size_t size)
{
	return keep(malloc(size));
}

static SITE void *pool_get(void)
{
	return keep(xmalloc(700));
}

static SITE void open_session(void)
{
	keep(pool_get());
}

static int tidy(void)
{
	time_t now = time(NULL);

	setlocale(LC_ALL, "C.UTF-8");
	printf("%d\n", localtime(&now)->tm_year > 0);
	return threads();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (strcmp(mode, "fork") == 0 || strcmp(mode, "daemon") == 0)
		return forks(*mode == 'd');
	if (strcmp(mode, "tidy") == 0)
		return tidy();
	if (strcmp(mode, "maps") == 0)
		return maps();
	for (int i = 0; i < (argc > 2 ? atoi(argv[2]) : 1); i++)
		open_session();
	if (strcmp(mode, "kill") == 0)
		raise(SIGKILL);
	if (strcmp(mode, "exec") == 0)
		execl(argv[0], argv[0], "tidy", NULL);
	return 0;
}
