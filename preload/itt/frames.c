/* Frames, which are named by their domain. One is written when it ends. */
#include "preload/itt/calls.h"

enum { OPEN_FRAMES_MAX = 64 };

struct frames {
	struct open_frame {
		_Atomic uint64_t key, begin; /* the key is 0 in a free slot */
	} open[OPEN_FRAMES_MAX];
};

static struct open_frame *frame_find(domain_handle domain, uint64_t key)
{
	static const struct frames none;
	struct frames *frames = object_intern(text_hash(domain_name(domain), OBJECT_FRAMES), &none, sizeof(none));

	for (size_t i = 0; frames && i < OPEN_FRAMES_MAX; i++)
		if (frames->open[i].key == key)
			return &frames->open[i];
	return NULL;
}

static uint64_t frame_key(const struct itt_id *id)
{
	return (id ? id_link(*id) : 0) ?: UINT64_MAX;
}

ITT_CALL(void, frame_begin_v3, domain_handle domain, const struct itt_id *id)
{
	struct open_frame *frame;

	if (frame_find(domain, frame_key(id)))
		return;
	do
		frame = frame_find(domain, 0);
	while (frame && !atomic_compare_exchange_strong(&frame->key, &(uint64_t){0}, frame_key(id)));
	if (frame)
		frame->begin = clock_now();
	else
		WARN_ONCE("it has over 64 ITT frames of one domain open at once: some are missing");
}

ITT_CALL(void, frame_submit_v3, domain_handle domain, const struct itt_id *id, uint64_t begin, uint64_t end)
{
	(void)id;
	if (begin && capturing(CAPTURE_ITT))
		frame_record(domain_name(domain), begin, end);
}

ITT_CALL(void, frame_end_v3, domain_handle domain, const struct itt_id *id)
{
	struct open_frame *frame = frame_find(domain, frame_key(id));

	if (!frame)
		return;
	frame_submit_v3(domain, id, atomic_exchange(&frame->begin, 0), UINT64_MAX);
	frame->key = 0;
}

ITT_CALL(uint64_t, get_timestamp, void)
{
	return clock_now();
}
