/* Sync objects, as locks. */
#include "preload/itt/calls.h"

#define ITT TRACERUN_LOCK_ITT

/* A wait that is on record must have its end there too, even in a pause. */
static THREAD_LOCAL const void *awaited;

static bool wait_ends(const void *object)
{
	if (!object || awaited != object)
		return false;
	awaited = NULL;
	return true;
}

ITT_CALL(void, sync_rename, const void *object, const char *name)
{
	lock_name_record(CAPTURE_ITT, object, name);
}

ITT_CALL(void, sync_create, const void *object, const char *type, const char *name, int attributes)
{
	(void)attributes;
	if (capturing(CAPTURE_ITT))
		EMIT(lock_init, (uintptr_t)object, ITT, false, STACK_FOR(object));
	sync_rename(object, name && *name ? name : type);
}

ITT_CALL(void, sync_destroy, const void *object)
{
	if (capturing(CAPTURE_ITT))
		EMIT(lock_destroy, (uintptr_t)object, ITT);
}

ITT_CALL(void, sync_prepare, const void *object)
{
	if (awaited == object || !capturing(CAPTURE_ITT))
		return;
	EMIT_AFTER(lock_wait, (uintptr_t)object, ITT, false, STACK_FOR(object));
	awaited = object;
}

ITT_CALL(void, sync_cancel, const void *object)
{
	if (wait_ends(object) || capturing(CAPTURE_ITT))
		EMIT(lock_wait_failed, (uintptr_t)object, ITT, ECANCELED);
}

ITT_CALL(void, sync_acquired, const void *object)
{
	if (wait_ends(object) || capturing(CAPTURE_ITT))
		EMIT_AFTER(lock_acquire, (uintptr_t)object, ITT, false, false, STACK_FOR(object));
}

ITT_CALL(void, sync_releasing, const void *object)
{
	if (capturing(CAPTURE_ITT))
		EMIT(lock_release, (uintptr_t)object, ITT);
}
