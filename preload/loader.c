/* The loader's functions. */
#include "preload/wrap.h"

#include <dlfcn.h>
#include <stdio.h>

static __attribute__((noinline)) void bypass_warn(const char *path, const char *how)
{
	char text[512];

	if (!capturing(CAPTURE_LIFE) || !(gate.capture & CAPTURE_ALL & ~CAPTURE_STACK))
		return;
	snprintf(text, sizeof(text), "it loads %.300s %s, so that library's own calls bypass the tracer", path, how);
	warning_define(text);
}

/* These two must end in a jump, not a call: the loader searches the RUNPATH of whoever it is to return to. */
WRAP(void *, dlopen, const char *path, int flags)
{
	if (path && flags & RTLD_DEEPBIND && !(flags & RTLD_NOLOAD))
		bypass_warn(path, "with RTLD_DEEPBIND");
	return REAL(dlopen)(path, flags);
}

WRAP(void *, dlmopen, Lmid_t space, const char *path, int flags)
{
	if (path && (space != LM_ID_BASE || flags & RTLD_DEEPBIND))
		bypass_warn(path, "into a namespace of its own");
	return REAL(dlmopen)(space, path, flags);
}

WRAP(int, dlclose, void *library)
{
	int result = REAL(dlclose)(library);

	if (capturing(CAPTURE_LIFE))
		modules_recheck();
	return result;
}
