#include "cli/launch/witness.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static __attribute__((noreturn)) void witness_serve(int socket, char **command)
{
	/* So that "pkill -f" reaches it only when it reaches the program too. */
	memset(program_invocation_name, 0, command[0] - program_invocation_name);
	prctl(PR_SET_NAME, "signal-witness");
	dup2(socket, STDIN_FILENO);
	/* Not the collector's lock above all, which must end with the launcher. */
	closefrom(STDOUT_FILENO);
	for (int number; read(STDIN_FILENO, &number, sizeof(number)) > 0;) {
		sigset_t only;

		sigemptyset(&only);
		sigaddset(&only, number);

		bool got = sigtimedwait(&only, NULL, &(struct timespec){0}) == number;

		send(STDIN_FILENO, &got, sizeof(got), MSG_NOSIGNAL);
	}
	_exit(0);
}

struct witness witness_start(char **command)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return (struct witness){-1, -1};

	pid_t pid = fork();

	if (pid == 0)
		witness_serve(ends[1], command);
	close(ends[1]);
	return (struct witness){pid, ends[0]};
}

bool witness_also_got(const struct witness *witness, int signal)
{
	bool got = false;

	/* A stopped witness would never answer. Continuing it would discard a stop signal that it has pending. */
	if (witness->pid > 0 && waitpid(witness->pid, NULL, WNOHANG | WUNTRACED) > 0)
		kill(witness->pid, SIGCONT);
	return send(witness->socket, &signal, sizeof(signal), MSG_NOSIGNAL) > 0 &&
	       read(witness->socket, &got, sizeof(got)) > 0 && got;
}

void witness_stop(const struct witness *witness)
{
	if (witness->pid > 0) {
		kill(witness->pid, SIGKILL);
		waitpid(witness->pid, NULL, 0);
	}
	close(witness->socket);
}
