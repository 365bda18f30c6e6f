/* Ids for names that are fixed at compile time. Each is defined in the trace when it is first used. */
#pragma once

#include "core/record/recorder.h"

/* These return 0 if the definition cannot be written. */
uint32_t string_define(const char *text);
uint32_t region_define(const char *name, enum tracerun_paradigm paradigm, enum tracerun_role role);

#define DEFINED_ONCE(definition)                                                                                       \
	({                                                                                                             \
		static _Atomic uint32_t cached_;                                                                       \
		uint32_t id_ = atomic_load_explicit(&cached_, memory_order_acquire);                                   \
		if (unlikely(!id_))                                                                                    \
			cached_ = id_ = (definition);                                                                  \
		id_;                                                                                                   \
	})
#define STRING(text) DEFINED_ONCE(string_define(text))
#define REGION(name, paradigm, role)                                                                                   \
	DEFINED_ONCE(region_define(name, TRACERUN_PARADIGM_##paradigm, TRACERUN_ROLE_##role))
