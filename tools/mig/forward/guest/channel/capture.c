// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "capture.h"

struct captures captures = TAILQ_HEAD_INITIALIZER(captures);
atomic_uint nr_captures;
/* These two last until no capture is left. */
static atomic_bool doubted;
static bool blocking_stream_takes_part;

static void end_capture(struct object *capture)
{
	TAILQ_REMOVE(&captures, (struct capture *)capture, link);
	nr_captures--;
}

static void clear_participant(struct object *participant)
{
	free(((struct participant *)participant)->dependencies);
}

const struct mirror_ops participant_ops = { sizeof(struct participant), clear_participant };
const struct mirror_ops capture_ops = { sizeof(struct capture), end_capture };

void captures_doubt(void)
{
	if (nr_captures)
		doubted = true;
}

static struct participant *find(uint64_t id)
{
	return (void *)(object_find(id, KIND_STREAM) ?: object_find(id, KIND_EVENT));
}

struct object *capture_of(uint64_t id)
{
	struct participant *participant = nr_captures ? find(id) : NULL;

	return participant ? object_find(participant->capture, KIND_CAPTURE) : NULL;
}

void capture_join(uint64_t id, struct object *capture)
{
	struct participant *participant = find(id);

	if (!participant)
		return;
	participant->capture = object_id(capture);
	blocking_stream_takes_part |= capture && participant->object.kind == KIND_STREAM &&
				      !(participant->object.flags & CU_STREAM_NON_BLOCKING);
}

CUresult capture_begin(uint64_t stream, CUstreamCaptureMode mode, const void *thread)
{
	struct object model = { .kind = KIND_CAPTURE, .id = object_local_id() };
	struct capture *capture;
	CUresult ret = mirror_add(&model, 0, stream, &capture);

	if (ret)
		return ret;
	capture->mode = mode;
	capture->thread = thread;
	TAILQ_INSERT_TAIL(&captures, capture, link);
	if (!nr_captures++) {
		doubted = false;
		blocking_stream_takes_part = false;
	}
	capture_join(stream, &capture->object);
	return CUDA_SUCCESS;
}

void event_note_graph(uint64_t id)
{
	if (find(id))
		find(id)->has_node = true;
}

bool event_has_node(uint64_t id)
{
	return find(id) && find(id)->has_node;
}

bool captures_allow_no_reply(const struct request *request)
{
	struct participant *event = request->event ? find(request->event) : NULL;

	/* Waiting for such an event joins its capture, or fails. */
	if (event && (event->capture || event->has_node))
		return false;
	if (!nr_captures || !request->stream_arg)
		return true;
	if (is_default_stream(request->stream))
		return !blocking_stream_takes_part;
	return !capture_of(request->stream) || (request->call->mode & CALL_CAPTURABLE && !doubted);
}
