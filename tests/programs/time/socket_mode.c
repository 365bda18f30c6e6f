/* Reads a non-blocking socket, makes a duplicate blocking by fcntl or ioctl, and waits 20 ms in a second read. */
#include "tests/programs/known.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static SITE int reply_await(int fd)
{
	char byte;

	return read(fd, &byte, 1) >= 0;
}

int main(int count, char **arguments)
{
	int ends[2];

	if (count != 2 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) ||
	    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 20000}, sizeof(struct timeval)) ||
	    reply_await(ends[0]))
		return 2;

	int twin = dup(ends[0]);

	return (strcmp(arguments[1], "fcntl") == 0 ? fcntl(twin, F_SETFL, 0) : ioctl(twin, FIONBIO, &(int){0})) ||
	       reply_await(ends[0]);
}
