// SPDX-License-Identifier: GPL-2.0
/* Slices: the state that migd converges on. Nothing here waits for it. */
#include <linux/moduleparam.h>
#include <linux/sizes.h>

#include "event.h"
#include "notify.h"
#include "slice.h"
#include "trace.h"

#define for_each_slice(slice, gpu)	list_for_each_entry(slice, &(gpu)->slices, node)

/* QEMU answers it by stopping the VM for good. The guest hears through the status vector. */
static bool error_interrupt;
module_param(error_interrupt, bool, 0644);
MODULE_PARM_DESC(error_interrupt, "raise VFIO's error interrupt when a slice in use fails");

static atomic64_t last_generation;

static u32 slots_of(const struct mig_slice *slice)
{
	return slice->start == MIG_NOWHERE ? 0 : mig_span(slice->start, mig_slice_size(slice));
}

static bool is_pinned(const struct mig_slice *slice)
{
	return slice->lease && slice->state == MIG_MDEV_SLICE_STATE_READY;
}

static bool has_fixed_start(const struct mig_slice *slice)
{
	return slice->fixed_start != MIG_NOWHERE;
}

static void describe(const struct mig_slice *slice, struct mig_event *event)
{
	memcpy(event->slice, slice->name, sizeof(event->slice));
	strscpy(event->gpu, slice->gpu->catalogue.uuid, sizeof(event->gpu));
	strscpy(event->profile, mig_slice_profile(slice)->name, sizeof(event->profile));
	strscpy(event->tenant, slice->tenant, sizeof(event->tenant));
}

static void emit(const struct mig_slice *slice, enum mig_mdev_event_type type, u32 xid,
		 const char *reason)
{
	struct mig_event event = { .xid = xid };

	describe(slice, &event);
	strscpy(event.reason, reason, sizeof(event.reason));
	if (slots_of(slice)) {
		event.start = slice->start;
		event.size = mig_slice_size(slice);
	}
	mig_event_emit(&event, type);
}

/* Every change of state comes through here. @text is the instance or the reason. */
static void set_state(struct mig_slice *slice, u32 state, const char *text)
{
	bool lost = is_pinned(slice) && state == MIG_MDEV_SLICE_STATE_FAILED;

	lockdep_assert_held(&slice->gpu->lock);

	/* A pending slice that is moved has still been waiting all along. */
	if (state != slice->state)
		slice->since_ns = ktime_get_boottime_ns();
	slice->lost |= lost;
	slice->state = state;
	slice->instance[0] = '\0';
	slice->reason[0] = '\0';
	if (state == MIG_MDEV_SLICE_STATE_READY) {
		strscpy(slice->instance, text, sizeof(slice->instance));
		emit(slice, MIG_MDEV_EVENT_TYPE_READY, 0, "");
	} else if (state == MIG_MDEV_SLICE_STATE_FAILED) {
		strscpy(slice->reason, text, sizeof(slice->reason));
		emit(slice, MIG_MDEV_EVENT_TYPE_FAILED, 0, text);
	} else {
		strscpy(slice->reason, text, sizeof(slice->reason));
		slice->generation = atomic64_inc_return(&last_generation);
	}

	trace_mig_slice_state(slice->name, state, slots_of(slice), text);
	if (slice->lease)
		mig_lease_follow(slice->lease, state, slice->instance, slots_of(slice));
	if (lost && READ_ONCE(error_interrupt))
		mig_irq_raise(&slice->lease->channels.irqs, MIG_IRQ_ERR);
}

static void move(struct mig_slice *slice, u8 start)
{
	slice->start = start;
	if (!slice->lost)
		set_state(slice, MIG_MDEV_SLICE_STATE_PENDING, "");
	emit(slice, MIG_MDEV_EVENT_TYPE_MOVED, 0, "");
}

/* The blockers, then the slices that have a place. They never overlap. */
static void get_layout(struct mig_gpu *gpu, struct mig_layout *layout)
{
	struct mig_slice *slice;

	lockdep_assert_held(&gpu->lock);

	*layout = gpu->settings.blocked;
	for_each_slice(slice, gpu) {
		if (!slots_of(slice))
			continue;
		layout->pieces[layout->nr_pieces++] = (struct mig_piece){
			.shape = slice->shape,
			.start = slice->start,
			.size = mig_slice_size(slice),
			.fixed = is_pinned(slice) || has_fixed_start(slice) ||
				 !gpu->settings.moving,
		};
	}
}

static bool place(const struct mig_slice *slice, struct mig_layout *layout)
{
	struct mig_gpu *gpu = slice->gpu;
	const struct mig_grid *grid = &gpu->catalogue.grid;

	if (has_fixed_start(slice))
		return mig_place_at(grid, layout, slice->shape, slice->fixed_start, gpu->scratch);
	return mig_place(grid, layout, slice->shape, !gpu->settings.moving, gpu->scratch);
}

/* Moves slices to make room for one that has no place. Returns its start, or MIG_NOWHERE. */
static u8 make_room(const struct mig_slice *placeless)
{
	struct mig_gpu *gpu = placeless->gpu;
	const struct mig_piece *piece;
	struct mig_layout layout;
	struct mig_slice *slice;

	get_layout(gpu, &layout);
	if (!place(placeless, &layout))
		return MIG_NOWHERE;
	piece = &layout.pieces[gpu->settings.blocked.nr_pieces];
	for_each_slice(slice, gpu) {
		if (!slots_of(slice))
			continue;
		if (slice->start != piece->start)
			move(slice, piece->start);
		piece++;
	}
	return piece->start;
}

bool mig_gpu_is_offering(const struct mig_gpu *gpu)
{
	lockdep_assert_held(&gpu->lock);

	return gpu->settings.state == MIG_MDEV_GPU_STATE_ACTIVE &&
	       gpu->settings.health == MIG_MDEV_GPU_HEALTH_OK;
}

u32 mig_gpu_available(struct mig_gpu *gpu, u8 shape)
{
	struct mig_layout layout;

	if (!mig_gpu_is_offering(gpu))
		return 0;
	get_layout(gpu, &layout);
	return mig_available(&gpu->catalogue.grid, &layout, shape, !gpu->settings.moving,
			     gpu->scratch);
}

static u32 slots_in(const struct mig_layout *layout)
{
	u32 i, slots = 0;

	for (i = 0; i < layout->nr_pieces; i++)
		slots |= mig_span(layout->pieces[i].start, layout->pieces[i].size);
	return slots;
}

bool mig_slices_pinned_under(struct mig_gpu *gpu, const struct mig_layout *blocked)
{
	struct mig_slice *slice;

	for_each_slice(slice, gpu)
		if (is_pinned(slice) && slots_of(slice) & slots_in(blocked))
			return true;
	return false;
}

static bool is_dead(const struct mig_gpu *gpu)
{
	return gpu->settings.health == MIG_MDEV_GPU_HEALTH_LOST ||
	       gpu->settings.health == MIG_MDEV_GPU_HEALTH_GONE;
}

/* A slice for which there is no room waits if a blocker is about to go, and otherwise fails. */
static void strand(struct mig_slice *slice)
{
	const struct mig_settings *settings = &slice->gpu->settings;
	const char *reason = "someone else's instance has taken its slots";
	u32 i, state = MIG_MDEV_SLICE_STATE_FAILED, wanted = U32_MAX, seen = 0;

	if (has_fixed_start(slice)) {
		wanted = mig_span(slice->fixed_start, mig_slice_size(slice));
		reason = "there is no room at its fixed start";
	}
	for (i = 0; i < settings->blocked.nr_pieces && state == MIG_MDEV_SLICE_STATE_FAILED; i++) {
		const struct mig_piece *piece = &settings->blocked.pieces[i];
		const struct mig_blocker *blocker = &settings->blockers[i];

		if (!(wanted & mig_span(piece->start, piece->size)))
			continue;
		if (blocker->temporary)
			state = MIG_MDEV_SLICE_STATE_PENDING;
		if (*blocker->reason && (blocker->temporary || !seen))
			reason = blocker->reason;
		seen++;
	}
	if (slice->state != state)
		set_state(slice, state, reason);
	else
		strscpy(slice->reason, reason, sizeof(slice->reason));
}

static void settle(struct mig_slice *slice)
{
	u8 start;

	if (slots_of(slice) || is_dead(slice->gpu))
		return;
	start = make_room(slice);
	if (start != MIG_NOWHERE)
		move(slice, start);
	else if (slice->state != MIG_MDEV_SLICE_STATE_FAILED)
		strand(slice);
}

/* Takes slices from under the blockers, and finds places for those that have none. */
void mig_slices_resettle(struct mig_gpu *gpu)
{
	u32 blocked = slots_in(&gpu->settings.blocked);
	struct mig_slice *slice;

	for_each_slice(slice, gpu)
		if (slots_of(slice) & blocked)
			slice->start = MIG_NOWHERE;
	/* Those that have no choice go first. */
	for_each_slice(slice, gpu)
		if (has_fixed_start(slice))
			settle(slice);
	for_each_slice(slice, gpu)
		if (!has_fixed_start(slice))
			settle(slice);
}

void mig_slices_fail(struct mig_gpu *gpu, const char *reason)
{
	struct mig_slice *slice;

	for_each_slice(slice, gpu)
		if (slice->state != MIG_MDEV_SLICE_STATE_FAILED)
			set_state(slice, MIG_MDEV_SLICE_STATE_FAILED, reason);
}

/* A slice that failed under a guest stays failed until its lease ends. */
static void retry(struct mig_slice *slice)
{
	if (slice->state == MIG_MDEV_SLICE_STATE_FAILED && !slice->lease && slots_of(slice))
		set_state(slice, MIG_MDEV_SLICE_STATE_PENDING, "");
}

void mig_slices_retry(struct mig_gpu *gpu)
{
	struct mig_slice *slice;

	for_each_slice(slice, gpu)
		retry(slice);
}

static void tell_guest(const struct mig_slice *slice, struct mig_lease *lease)
{
	const struct mig_settings *settings = &slice->gpu->settings;
	const struct mig_profile *profile = mig_slice_profile(slice);
	struct mig_facts *facts = &lease->facts;

	lockdep_assert_held(&slice->gpu->lock);

	mutex_lock(&lease->channels.lock);
	facts->memory_mib = cpu_to_le32(profile->memory_mib);
	facts->sms = cpu_to_le32(profile->sms);
	facts->capability = cpu_to_le32(settings->compute_major << 16 | settings->compute_minor);
	facts->cuda_version = cpu_to_le32(settings->cuda_version);
	strscpy_pad(facts->driver_version, settings->driver_version, sizeof(facts->driver_version));
	strscpy_pad(facts->model, slice->gpu->catalogue.model, sizeof(facts->model));
	mutex_unlock(&lease->channels.lock);
}

/* A lease can be older than the migd that knows the GPU's versions. */
void mig_slices_tell_guests(struct mig_gpu *gpu)
{
	struct mig_slice *slice;

	for_each_slice(slice, gpu)
		if (slice->lease)
			tell_guest(slice, slice->lease);
}

/* @slice must be zeroed, but for its tenant, pinned_mib, movable and fixed_start. */
int mig_slice_add(struct mig_slice *slice, struct mig_gpu *gpu, u8 shape, const char *name)
{
	int ret = -ENOSPC;

	if (has_fixed_start(slice) &&
	    !(gpu->catalogue.grid.shapes[shape].starts & BIT(slice->fixed_start)))
		return -EINVAL;
	slice->gpu = gpu;
	strscpy(slice->name, name, sizeof(slice->name));
	slice->shape = shape;
	slice->since_ns = ktime_get_boottime_ns();

	mutex_lock(&gpu->lock);
	if (slice->pinned_mib == MIG_GPU_DEFAULT)
		slice->pinned_mib = gpu->settings.pinned_mib;
	if (slice->movable == MIG_GPU_DEFAULT)
		slice->movable = gpu->settings.movable;
	slice->start = mig_gpu_is_offering(gpu) ? make_room(slice) : MIG_NOWHERE;
	if (slots_of(slice)) {
		list_add_tail(&slice->node, &gpu->slices);
		set_state(slice, MIG_MDEV_SLICE_STATE_PENDING, "");
		emit(slice, MIG_MDEV_EVENT_TYPE_CREATED, 0, "");
		mig_notify_gpu(pci_name(gpu->pdev));
		ret = 0;
	}
	mutex_unlock(&gpu->lock);
	return ret;
}

void mig_slice_del(struct mig_slice *slice)
{
	struct mig_gpu *gpu = slice->gpu;

	mutex_lock(&gpu->lock);
	list_del(&slice->node);
	trace_mig_slice_state(slice->name, MIG_TRACE_REMOVED, slots_of(slice), "");
	emit(slice, MIG_MDEV_EVENT_TYPE_REMOVED, 0, "");
	mig_slices_resettle(gpu);
	mig_notify_gpu(pci_name(gpu->pdev));
	mutex_unlock(&gpu->lock);
}

int mig_slice_open(struct mig_slice *slice)
{
	struct mig_gpu *gpu = slice->gpu;
	const struct mig_geometry geometry = {
		.channels = gpu->catalogue.channels,
		.channel_size = gpu->catalogue.channel_size,
		.extents = slice->pinned_mib / (MIG_EXTENT_SIZE / SZ_1M),
		.node = dev_to_node(&gpu->pdev->dev),
	};
	struct mig_lease *lease = mig_lease_alloc(&geometry);

	if (IS_ERR(lease))
		return PTR_ERR(lease);

	mutex_lock(&gpu->lock);
	/* A slice that migd has found idle stays so, and its removal disturbs no VM. */
	if (gpu->settings.health == MIG_MDEV_GPU_HEALTH_GONE || gpu->settings.remove_idle) {
		mutex_unlock(&gpu->lock);
		mig_lease_put(lease);
		return -ENODEV;
	}
	describe(slice, &lease->usage.record);
	strscpy(lease->usage.record.model, gpu->catalogue.model, sizeof(gpu->catalogue.model));
	lease->channels.movable = slice->movable;
	tell_guest(slice, lease);
	mig_lease_begin(lease, gpu->types[slice->shape].total, slice->state, slice->instance,
			slots_of(slice));
	slice->lease = lease;
	mutex_unlock(&gpu->lock);
	return 0;
}

void mig_slice_close(struct mig_slice *slice)
{
	struct mig_lease *lease = slice->lease;
	struct mig_gpu *gpu = slice->gpu;

	mutex_lock(&gpu->lock);
	mig_lease_end(lease);
	slice->lease = NULL;
	slice->lost = false;
	if (mig_gpu_is_offering(gpu))
		retry(slice);
	/* It may be the last lease that a drain is waiting for. */
	if (slice->state != MIG_MDEV_SLICE_STATE_READY || !mig_gpu_is_offering(gpu))
		mig_notify_gpu(pci_name(gpu->pdev));
	mutex_unlock(&gpu->lock);

	mig_channels_sweep(&lease->channels);
	mig_lease_put(lease);
}

struct mig_slice *mig_slice_find(struct mig_gpu *gpu, const char *name)
{
	struct mig_slice *slice;

	lockdep_assert_held(&gpu->lock);

	for_each_slice(slice, gpu)
		if (!strcasecmp(slice->name, name))
			return slice;
	return NULL;
}

int mig_slice_report(struct mig_slice *slice, u64 generation, u32 state, const char *text,
		     struct netlink_ext_ack *extack)
{
	bool ready = state == MIG_MDEV_SLICE_STATE_READY;

	if (generation != slice->generation)
		return mig_refuse(extack, NULL, -ESTALE, "generation is not the slice's");
	if (state == slice->state && state == MIG_MDEV_SLICE_STATE_PENDING)
		strscpy(slice->reason, text, sizeof(slice->reason));
	if (state == slice->state && (!ready || !strcmp(text, slice->instance)))
		return 0;
	if (ready && slice->state != MIG_MDEV_SLICE_STATE_PENDING)
		return mig_refuse(extack, NULL, -ESTALE, "state ready can only follow pending");
	if (state == MIG_MDEV_SLICE_STATE_PENDING && is_pinned(slice))
		return mig_refuse(extack, NULL, -EBUSY, "the slice is pinned by a lease");
	if (!slots_of(slice) || is_dead(slice->gpu))
		return mig_refuse(extack, NULL, -ESTALE, "the slice has no place on a working GPU");

	set_state(slice, state, text);
	mig_notify_gpu(pci_name(slice->gpu->pdev));
	return 0;
}

/* Records an error for @slice or, if that is NULL, for all of @gpu. */
void mig_slice_error(struct mig_gpu *gpu, struct mig_slice *slice, u32 xid, const char *reason)
{
	if (slice) {
		emit(slice, MIG_MDEV_EVENT_TYPE_ERROR, xid, reason);
	} else if (!list_empty(&gpu->slices)) {
		for_each_slice(slice, gpu)
			emit(slice, MIG_MDEV_EVENT_TYPE_ERROR, xid, reason);
	} else {
		struct mig_event event = { .xid = xid };

		strscpy(event.gpu, gpu->catalogue.uuid, sizeof(event.gpu));
		strscpy(event.reason, reason, sizeof(event.reason));
		mig_event_emit(&event, MIG_MDEV_EVENT_TYPE_ERROR);
	}
}
