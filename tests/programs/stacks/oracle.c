/* A library to preload behind the tracer. It unwinds every malloc in full with libgcc, which shares no code with us. */
#include "fingerprint.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");

static _Unwind_Reason_Code frame_add(struct _Unwind_Context *context, void *data)
{
	int is_interrupted;
	uintptr_t next = _Unwind_GetIPInfo(context, &is_interrupted), call = next - !is_interrupted;
	struct dl_find_object found;
	const struct link_map *module = next && _dl_find_object((void *)call, &found) == 0 ? found.dlfo_link_map : NULL;

	if (next && !(module && (strstr(module->l_name, "libtracerun-") || strstr(module->l_name, "oracle"))))
		*(uint64_t *)data = fingerprint_add(*(uint64_t *)data, call - (module ? module->l_addr : 0));
	return _URC_NO_REASON;
}

static struct fingerprints *log_open(void)
{
	int fd = open("oracle.log", O_RDWR | O_CLOEXEC);
	void *log = mmap(NULL, sizeof(struct fingerprints), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (log == MAP_FAILED)
		abort();
	close(fd);
	return log;
}

void *malloc(size_t size)
{
	static struct fingerprints *log;
	void *block = libc_malloc(size);
	uint64_t fingerprint = fingerprint_begin(gettid(), (uintptr_t)block);

	log = log ? log : log_open();
	_Unwind_Backtrace(frame_add, &fingerprint);
	log->items[log->count++ % FINGERPRINTS_MAX] = fingerprint;
	return block;
}
