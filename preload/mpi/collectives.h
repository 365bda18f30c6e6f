#pragma once

#include "preload/mpi/call.h"
#include "preload/mpi/communicators.h"

/* Records and forwards a blocking or non-blocking collective. False if it fails, or the communicator is null. */
bool collective_forward(struct call *call, const struct communicator *communicator,
			enum tracerun_mpi_operation operation);
