/* --live: a screen that follows a running program. */
#pragma once

#include "cli/report/options.h"
#include "cli/report/screen.h"

/* Returns once the program has ended, with an exit status. */
int live_follow(const struct request *request, struct screen screen);
