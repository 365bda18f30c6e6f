#include "core/record/names.h"

uint32_t string_define(const char *text)
{
	uint32_t id = new_id();

	return DEFINE_AT(ANY_TIME, string, id, text) ? id : 0;
}

uint32_t region_define(const char *name, enum tracerun_paradigm paradigm, enum tracerun_role role)
{
	uint32_t id = new_id();

	return DEFINE_AT(ANY_TIME, region, id, name, paradigm, role) ? id : 0;
}
