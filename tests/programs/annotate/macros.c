/* Every macro of annotate.h, in cases chosen by name. This file is compiled as C++ too. */
#include "../known.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <tracerun/annotate.h>
#include <unistd.h>

enum { RENDER = 1, AUDIO = 2 };
#define LAST (UINT64_C(1) << 63)

static int evaluated;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void types(void)
{
	static char text[5000];
	const struct {
		unsigned bits : 3;
	} field = {5};
	const short small = -3;
	const bool yes = true;
	const char *none = getenv("NOT_SET");

	TRACERUN_MARKER(RENDER, "integers", "min", INT64_MIN, "max", UINT64_MAX, "short", small, "bits", field.bits,
			"bool", yes, "zero", 0, "127", 127U, "letter", 'a');
	TRACERUN_MARKER(RENDER, "others", "float", 0.25F, "double", 0.1, "long", -2.5L, "text", "<b>\"\n\xff", "null",
			none, "pointer", &mutex, "", "");
	memset(text, 'x', sizeof(text) - 1);
	TRACERUN_MARKER(RENDER, "long", text, text, "b", text, "c", text, "d", text, "e", text, "f", text, "g", text,
			"h", text);
	printf("%p\n", keep(&mutex));
}

static void *upload_finish(void *id)
{
	TRACERUN_THREAD_NAME(RENDER, "a name of more than fifteen bytes");
	TRACERUN_ZONE_LINKED(RENDER, 42, "complete");
	TRACERUN_SPAN_END(RENDER, id);
	return id;
}

static void zones(void)
{
	TRACERUN_ZONE(RENDER, "outer"); /* the outer zone */
	char name[16];
	pthread_t thread;

	for (int i = 0; i < 2; i++) {
		snprintf(name, sizeof(name), "pass %d", i);
		TRACERUN_ZONE_COLORED(RENDER, 0xff8000, name, "i", i);
		TRACERUN_ZONE(AUDIO, i ? "odd" : "even");
	}

	tracerun_zone zone = TRACERUN_BEGIN(LAST, "explicit");

	TRACERUN_MARKER_WITH(RENDER, 0x00ff00, 42, "submit", "queue", 1);
	TRACERUN_SPAN_BEGIN(RENDER, &mutex, "upload", "bytes", 64);
	TRACERUN_END(zone);
	pthread_create(&thread, NULL, upload_finish, &mutex);
	pthread_join(thread, NULL);
}

static void series(void)
{
	static double bins[1000];
	const double x[] = {0.5, 1.5}, y[] = {3, 4};

	for (int i = 0; i < 4; i++) {
		TRACERUN_FRAME(RENDER);
		TRACERUN_COUNTER(RENDER, "depth", i * 1.5 - 1);
		work_ms(i == 1 ? 300 : 5);
	}
	TRACERUN_FRAME_NAMED(RENDER, "physics");
	TRACERUN_HISTOGRAM(RENDER, "sizes", 2, x, y);
	for (int i = 0; i < 1000; i++)
		bins[i] = i / 7.0;
	TRACERUN_HISTOGRAM(RENDER, "wide", 1000, NULL, bins);
}

static void pools(void)
{
	char *arena = (char *)keep(malloc(100000));

	for (int i = 0; i < 10; i++)
		TRACERUN_ALLOC(RENDER, "nodes", arena + 100 * i, 100);
	for (int i = 0; i < 7; i++)
		TRACERUN_FREE(RENDER, "nodes", arena + 100 * i);
	TRACERUN_ALLOC(RENDER, "strings", arena + 900, 8);
	TRACERUN_FREE(RENDER, "in other words", arena + 700);
}

static void locks(void)
{
	static int spin;

	TRACERUN_LOCK_NAME(RENDER, &spin, "job queue");
	TRACERUN_LOCK_NAME(RENDER, &mutex, "asset cache");
	TRACERUN_LOCK_WAIT(RENDER, &spin);
	TRACERUN_LOCK_GIVE_UP(RENDER, &spin);
	TRACERUN_LOCK_ACQUIRE(RENDER, &spin);
	TRACERUN_LOCK_RELEASE(RENDER, &spin);
	TRACERUN_LOCK_WAIT_SHARED(RENDER, &spin);
	TRACERUN_LOCK_ACQUIRE_SHARED(RENDER, &spin);
	TRACERUN_LOCK_RELEASE(RENDER, &spin);
	TRACERUN_LOCK_DESTROY(RENDER, &spin);
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

static void masks(void)
{
	TRACERUN_ZONE(RENDER, "render", "n", evaluated++);
	TRACERUN_MARKER(AUDIO | LAST, "both", "n", evaluated++);
	TRACERUN_SET_USER_MASK(AUDIO);
	TRACERUN_MARKER_COLORED(RENDER, 1, "narrowed", "n", evaluated++);
	TRACERUN_COUNTER(AUDIO, "audio", evaluated++);
	printf("%d\n", evaluated);
}

inline void flush(const char *name)
{
	TRACERUN_FLUSH(name);
	TRACERUN_ZONE(0, "in an inline function", "n", 1);
}
extern void flush(const char *name);

static void pauses(void)
{
	tracerun_zone before = TRACERUN_BEGIN(RENDER, "before");

	TRACERUN_PAUSE();
	TRACERUN_END(before);

	TRACERUN_ZONE(RENDER, "during");

	TRACERUN_RESUME();
	TRACERUN_SET_MASK("user");
	free(keep(malloc(12345)));
	TRACERUN_SET_MASK("all");
	free(keep(malloc(54321)));
	flush("flushed");
}

static void forks(void)
{
	for (int i = 0; i < 2; i++) {
		if (i && fork()) {
			wait(NULL);
			break;
		}
		TRACERUN_MARKER_LINKED(RENDER, &mutex, "either", "i", i);
	}
}

/* Time, waiting and allocation, for the report to find. */
static void *hold(void *barrier)
{
	pthread_mutex_lock(&mutex);
	pthread_barrier_wait((pthread_barrier_t *)barrier);
	while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) != 2) /* until somebody waits */
		work_ms(1);
	work_ms(50);
	pthread_mutex_unlock(&mutex);
	return barrier;
}

static void costs(void)
{
	pthread_barrier_t barrier;
	pthread_t thread;

	TRACERUN_LOCK_NAME(RENDER, &mutex, "asset cache");
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, hold, &barrier);
	pthread_barrier_wait(&barrier);
	{
		TRACERUN_ZONE(RENDER, "update");
		free(keep(malloc(1000)));
		for (int i = 0; i < 3; i++) {
			TRACERUN_ZONE(RENDER, "load");
			pthread_mutex_lock(&mutex);
			free(keep(malloc(10)));
			pthread_mutex_unlock(&mutex);
		}
	}
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                                     \
	if (argc == 2 && strcmp(argv[1], #name) == 0)                                                                  \
	return name(), 0
	CASE(types);
	CASE(zones);
	CASE(series);
	CASE(pools);
	CASE(locks);
	CASE(masks);
	CASE(pauses);
	CASE(forks);
	CASE(costs);
	return 2;
}
