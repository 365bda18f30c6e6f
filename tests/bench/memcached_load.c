/* memcached_load SOCKET BATCHES: sends batches of one set and nine gets over four connections, then stops the server.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { CONNECTIONS = 4, KEYS = 5000 };

static int server_connect(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	for (int tries = 0; connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0; tries++)
		if (tries == 2000 || usleep(5000) < 0)
			exit(1);
	return fd;
}

static void batch_send(int fd, long batch)
{
	char text[512];
	int length = sprintf(text, "set key%ld 0 0 100\r\n%0100ld\r\n", batch % KEYS, batch);

	for (int i = 0; i < 9; i++)
		length += sprintf(text + length, "get key%ld\r\n", (batch * 9 + i) * 7919 % KEYS);
	length += sprintf(text + length, "mn\r\n");
	if (write(fd, text, length) != length)
		exit(1);
}

static void answers_read(int fd)
{
	char text[4096];
	ssize_t length = 0;

	do {
		ssize_t got = read(fd, text + length, sizeof(text) - length);

		if (got <= 0)
			exit(1);
		length += got;
	} while (length < 4 || memcmp(text + length - 4, "MN\r\n", 4) != 0);
}

int main(int argc, char **argv)
{
	int fds[CONNECTIONS];

	if (argc != 3)
		return 2;
	for (int i = 0; i < CONNECTIONS; i++)
		fds[i] = server_connect(argv[1]);
	for (long batch = 0, batches = strtol(argv[2], NULL, 10); batch < batches; batch += CONNECTIONS) {
		for (int i = 0; i < CONNECTIONS; i++)
			batch_send(fds[i], batch + i);
		for (int i = 0; i < CONNECTIONS; i++)
			answers_read(fds[i]);
	}
	return write(fds[0], "shutdown\r\n", 10) != 10;
}
