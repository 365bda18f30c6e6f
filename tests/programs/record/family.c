/* A named thread, a forked child that execs, a shell run by system, and a child that is polled for. */
#include "../known.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void *helper(void *unused)
{
	pthread_setname_np(pthread_self(), "helper");
	return unused;
}

int main(void)
{
	pthread_t thread;
	pid_t child;

	pthread_create(&thread, NULL, helper, NULL);
	pthread_join(thread, NULL);
	if ((child = fork()) == 0)
		execl("/bin/true", "true", "an argument", NULL);
	waitpid(child, NULL, 0);
	if ((child = fork()) == 0)
		_exit(0);
	while (waitpid(child, NULL, WNOHANG) == 0)
		work_ms(1);
	return system("exit 0"); /* NOLINT(cert-env33-c) */
}
