/* Keys that the two ends of a connection can each work out alone. */
#pragma once

#include "preload/block/descriptors.h"

/* `name` has room for any address. */
void socket_describe(int fd, struct descriptor *descriptor, char *name);
