// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>

#include "kernel.h"
#include "lib/util.h"

static const char *lookup(const char *const *names, size_t count, uint32_t value)
{
	return value < count ? names[value] : "unknown";
}

const char *mig_gpu_state_name(uint32_t state)
{
	static const char *const names[] = {
		[MIG_MDEV_GPU_STATE_ACTIVE] = "active",
		[MIG_MDEV_GPU_STATE_CORDONED] = "cordoned",
		[MIG_MDEV_GPU_STATE_DRAINING] = "draining",
		[MIG_MDEV_GPU_STATE_DRAINED] = "drained",
	};

	return lookup(names, ARRAY_SIZE(names), state);
}

const char *mig_gpu_health_name(uint32_t health)
{
	static const char *const names[] = {
		[MIG_MDEV_GPU_HEALTH_OK] = "ok",
		[MIG_MDEV_GPU_HEALTH_NEEDS_RESET] = "needs-reset",
		[MIG_MDEV_GPU_HEALTH_LOST] = "lost",
		[MIG_MDEV_GPU_HEALTH_GONE] = "gone",
		[MIG_MDEV_GPU_HEALTH_FAILING] = "failing",
	};

	return lookup(names, ARRAY_SIZE(names), health);
}

const char *mig_slice_state_name(uint32_t state)
{
	static const char *const names[] = {
		[MIG_MDEV_SLICE_STATE_PENDING] = "pending",
		[MIG_MDEV_SLICE_STATE_READY] = "ready",
		[MIG_MDEV_SLICE_STATE_FAILED] = "failed",
	};

	return lookup(names, ARRAY_SIZE(names), state);
}

const char *mig_verdict_name(uint32_t verdict)
{
	static const char *const names[] = {
		[MIG_MDEV_VERDICT_NONE] = "none",
		[MIG_MDEV_VERDICT_GRANTED] = "granted",
		[MIG_MDEV_VERDICT_DENIED] = "denied",
	};

	return lookup(names, ARRAY_SIZE(names), verdict);
}

const char *mig_event_type_name(uint32_t type)
{
	static const char *const names[] = {
		[MIG_MDEV_EVENT_TYPE_CREATED] = "created",
		[MIG_MDEV_EVENT_TYPE_READY] = "ready",
		[MIG_MDEV_EVENT_TYPE_FAILED] = "failed",
		[MIG_MDEV_EVENT_TYPE_MOVED] = "moved",
		[MIG_MDEV_EVENT_TYPE_REMOVED] = "removed",
		[MIG_MDEV_EVENT_TYPE_CHECKOUT] = "checkout",
		[MIG_MDEV_EVENT_TYPE_CHECKIN] = "checkin",
		[MIG_MDEV_EVENT_TYPE_VERDICT] = "verdict",
		[MIG_MDEV_EVENT_TYPE_REVOKED] = "revoked",
		[MIG_MDEV_EVENT_TYPE_ERROR] = "error",
		[MIG_MDEV_EVENT_TYPE_ACTIVITY] = "activity",
		[MIG_MDEV_EVENT_TYPE_SAVED] = "saved",
		[MIG_MDEV_EVENT_TYPE_RESTORED] = "restored",
		[MIG_MDEV_EVENT_TYPE_SAVE_FAILED] = "save-failed",
		[MIG_MDEV_EVENT_TYPE_RESTORE_FAILED] = "restore-failed",
	};

	return lookup(names, ARRAY_SIZE(names), type);
}

/* The domain may be left out if it is 0, or be padded to eight digits. */
static const char *shortest_address(const char *pci)
{
	if (strchr(pci, ':') == strrchr(pci, ':'))
		return pci;
	pci += strspn(pci, "0");
	return pci + (*pci == ':');
}

bool mig_names_gpu(const char *name, const char *pci, const char *uuid)
{
	return !strcasecmp(name, uuid) ||
	       !strcasecmp(shortest_address(name), shortest_address(pci));
}

/* NVIDIA writes both "A100-SXM4-80GB" and "A100 80GB PCIe", so all separators are alike. */
static const char *next_word(const char *text)
{
	while (*text && !isalnum((unsigned char)*text))
		text++;
	return text;
}

static size_t word_length(const char *word)
{
	size_t len = 0;

	while (isalnum((unsigned char)word[len]))
		len++;
	return len;
}

static bool has_word(const char *text, const char *word, size_t len)
{
	for (text = next_word(text); *text; text = next_word(text + word_length(text)))
		if (word_length(text) == len && !strncasecmp(text, word, len))
			return true;
	return false;
}

bool model_matches(const char *wanted, const char *model)
{
	const char *word = next_word(wanted);

	if (!*word)
		return false;
	for (; *word; word = next_word(word + word_length(word)))
		if (!has_word(model, word, word_length(word)))
			return false;
	return true;
}
