/* A loaded module's file: what the trace needs to know it again, and to get at it in time. Use these under
 * modules_lock. */
#pragma once

#include "core/record/modules.h"

/* These return the definition's id, or 0 if it cannot be written. */
uint32_t module_file_define(struct recorder *recorder, const struct loaded_module *module, const char *build_id,
			    bool is_just_loaded);
/* The module that stands for all of this process's code that has none. It is defined on first use. */
uint32_t generated_code_id(struct recorder *recorder);

/* Whether it is where only a package manager removes files. */
bool path_is_systems(const char *path);
/* Does nothing a second time. */
void module_debug_frame_read(struct loaded_module *module);
