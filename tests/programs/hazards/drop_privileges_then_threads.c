// When run as root, becomes uid 65534 for good and then starts threads, which
// can no longer create or reopen root's files. Other users keep their uid.
// marked: 20410
#include "hazard.h"

#include <grp.h>

static void *worker(void *arg)
{
	mark(100);
	return arg;
}

int main(void)
{
	pthread_t t[4];
	mark(10);
	if (geteuid() == 0)
		CHECK(setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0);
	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&t[i], NULL, worker, NULL) == 0);
	mark(20000);
	for (int i = 0; i < 4; i++)
		CHECK(pthread_join(t[i], NULL) == 0);
	CHECK(geteuid() != 0);
	puts("unprivileged");
}
