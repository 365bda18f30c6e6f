/* Recognises what an export may replace. */
#pragma once

#include <stdbool.h>

/* An empty file, or an export in any format. */
bool earlier_file_is(const char *path);
/* An empty directory, or one with an OTF2 export whose own folder holds nothing else. */
bool earlier_archive_is(const char *path);
