/* Creates a thread, loads the plug-in, and uses up its descriptors before it calls that. */
#include "tests/programs/known.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>

static void *nothing(void *argument)
{
	return argument;
}

static SITE int plug_in_call(int (*entry)(int))
{
	return entry(1);
}

int main(int count, char **arguments)
{
	pthread_t thread;

	if (count != 2 || pthread_create(&thread, NULL, nothing, NULL) || pthread_join(thread, NULL))
		return 2;

	int (*entry)(int) = dlsym(dlopen(arguments[1], RTLD_NOW), "entry");

	return setrlimit(RLIMIT_NOFILE, &(struct rlimit){0}) || plug_in_call(entry);
}
