/*
 * The library that INTEL_LIBITTNOTIFY64 names. The variable also reaches programs that are not being traced, which
 * must not load the tracer because of it.
 */
#include "preload/itt/client.h"

#pragma GCC visibility push(default)
#pragma weak tracerun_itt_attach

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the name that clients look up */
void __itt_api_init(const struct itt_global *client, int groups)
{
	(void)groups;
	if (tracerun_itt_attach)
		return tracerun_itt_attach(client);
	for (const struct itt_slot *slot = client->slots; slot->name; slot++)
		*slot->function = slot->null_function;
}
