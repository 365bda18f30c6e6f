/* Also linked into the preloaded library, so it uses nothing but libc. */
#include "format/part.h"

#include "format/schema.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define F(kind, name) " " WIRE_##kind ":" #name
#define EVENT(id, name, fields) #id " " #name fields "\n"
const char schema_text[] =
#include <tracerun/events.def>

#include "format/definitions.def"
	;

uint64_t part_header_hash(const struct part_header *header, const void *rest, uint64_t rest_size)
{
	XXH64_state_t state;

	XXH64_reset(&state, 0);
	XXH64_update(&state, &header->clock, sizeof(*header) - offsetof(struct part_header, clock));
	XXH64_update(&state, rest, rest_size);
	return XXH64_digest(&state);
}

void part_header_seal(struct part_header *header, const char *schema)
{
	memcpy(header->magic, PART_MAGIC, sizeof(header->magic));
	header->version = FORMAT_VERSION;
	header->size = sizeof(*header);
	header->hash = part_header_hash(header, schema, strlen(schema) + 1);
}
