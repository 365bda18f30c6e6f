// A plain C thread is cancelled inside fgets. libc unlocks the stream through
// libgcc's unwinder, which fails if another library supplies _Unwind_* symbols.
// marked: 20
#include "hazard.h"

static FILE *stream;

static void *reader(void *arg)
{
	char line[16];
	mark(10);
	CHECK(write(*(int *)arg, "x", 1) == 1);
	CHECK(!fgets(line, sizeof line, stream) && !"fgets returned");
	return NULL;
}

int main(void)
{
	int silent[2], ready[2];
	char byte;
	pthread_t t;
	void *result;
	CHECK(pipe(silent) == 0 && pipe(ready) == 0 && (stream = fdopen(silent[0], "r")));
	CHECK(pthread_create(&t, NULL, reader, &ready[1]) == 0 && read(ready[0], &byte, 1) == 1);
	usleep(50000);
	CHECK(pthread_cancel(t) == 0 && pthread_join(t, &result) == 0 && result == PTHREAD_CANCELED);
	CHECK(ftrylockfile(stream) == 0);
	funlockfile(stream);
	mark(10);
	puts("stream unlocked");
}
