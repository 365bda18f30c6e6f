/* Prints each signal that it gets, until SIGTERM. It makes the file "ready" once it listens. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(void)
{
	sigset_t all;
	int number;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	close(creat("ready", 0600));
	while (sigwait(&all, &number) == 0 && number != SIGTERM) {
		printf("%s\n", number < SIGRTMIN ? sigabbrev_np(number) : "RT");
		fflush(stdout);
	}
	return 7;
}
