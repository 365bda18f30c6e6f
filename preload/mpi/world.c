/* The start and the end of a rank. */
#include "preload/mpi/world.h"

#include "preload/mpi/call.h"
#include "preload/mpi/communicators.h"

#include <stdlib.h>

struct session {
	struct session *next;
	word handle;
};

struct world world;
static struct session *open_sessions;

static word session_any(void)
{
	HANDLES_LOCKED;

	return open_sessions ? open_sessions->handle : 0;
}

word world_group_open(void)
{
	word group = 0;

	if (world.is_initialised)
		return mpi.Comm_group(mpi.abi.comm_world, &group) == 0 ? group : 0;

	word session = session_any();

	return session && mpi.Group_from_session_pset(session, "mpi://WORLD", &group) == 0 ? group : 0;
}

/* One trace can hold several jobs. Open MPI names each; of MPICH's, a spawned one at least can be told. */
static uint64_t job_key(int size)
{
	word parent = 0;
	bool is_spawned = world.is_initialised && mpi.Comm_get_parent(&parent) == 0 && parent != mpi.abi.comm_null;

	return hash_add_text(hash_add(size, is_spawned), getenv("PMIX_NAMESPACE"));
}

static void rank_define(void)
{
	word group = world.group ? 0 : world_group_open();
	int size;

	if (!group)
		return;
	if (mpi.Group_rank(group, &world.rank) == 0 && mpi.Group_size(group, &size) == 0) {
		DEFINE(rank, gate.process, world.rank, size);
		world.key = job_key(size);
		world.group = group_of_all(size);
	}
	mpi.Group_free(&group);
}

void world_notice(void)
{
	UNSEEN;
	int started = 0, finished = 0, level = 0;

	if (mpi.Initialized(&started) != 0 || !started || mpi.Finalized(&finished) != 0 || finished)
		return;
	mpi.Query_thread(&level);
	mpi.is_threaded |= level == mpi.abi.thread_multiple;
	world.is_initialised = true;
	rank_define();
	communicator_find(mpi.abi.comm_world);
}

void world_start(struct call *call)
{
	call_enter(call);
	if (call_forward(call))
		world_notice();
}

void world_finish(struct call *call)
{
	call_enter(call);
	if (call_forward(call))
		world.is_initialised = false;
}

void session_start(struct call *call)
{
	mpi.is_threaded = true; /* each session has its own level, and any thread may open one */
	call_enter(call);
	if (!call_forward(call))
		return;

	UNSEEN;
	struct session *session = memory_get(sizeof(*session));

	if (session) {
		HANDLES_LOCKED;

		*session = (struct session){open_sessions, HANDLE_BEHIND(call, session)};
		open_sessions = session;
	}
	rank_define();
}

static void session_forget(word handle)
{
	HANDLES_LOCKED;
	struct session **link = &open_sessions;

	while (*link && (*link)->handle != handle)
		link = &(*link)->next;

	struct session *session = *link;

	if (session)
		*link = session->next;
	memory_release(session);
}

void session_finish(struct call *call)
{
	session_forget(HANDLE_BEHIND(call, session));
	region_only(call);
}

void job_abort(struct call *call)
{
	const struct communicator *communicator = communicator_find(HANDLE(call, comm));

	call_enter(call);
	EMIT_IN(call, mpi_abort, communicator ? communicator->id : 0, INT(call, code));
	call_forward(call);
}
