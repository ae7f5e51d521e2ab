// SPDX-License-Identifier: GPL-2.0
#include "test.h"

#include "compat.h"

/* Descriptors 0 and 1 are eventfds, and no other is. */
static struct fake_eventfd {
	int references, signals;
} eventfds[2];

static struct eventfd_ctx *fake_fdget(int fd)
{
	if (fd >= ARRAY_SIZE(eventfds))
		return ERR_PTR(-EBADF);
	eventfds[fd].references++;
	return (struct eventfd_ctx *)&eventfds[fd];
}

#undef eventfd_signal
#define eventfd_signal(ctx)	(((struct fake_eventfd *)(ctx))->signals++)
#define eventfd_ctx_put(ctx)	(((struct fake_eventfd *)(ctx))->references--)
#define eventfd_ctx_fdget	fake_fdget

#include "irq.c"

#define VECTORS		33
#define BAD_FD		9

/* Each acts on one MSI-X vector, but SET_TWO sets the next to eventfd 0 first. NONE ends a list. */
enum action { NONE, SET, SET_TWO, RAISE, LOOP_BACK, MASK, DISABLE, RESET };

struct step {
	enum action action;
	u32 vector;
	s32 fd;
	int error;
};

static const struct history {
	const char *name;
	struct step steps[5];
	int signals[2];
	u32 pending[2];
} histories[] = {
	{ "delivered", { { SET, 3, 0 }, { RAISE, 3 }, { RAISE, 3 } }, { 2, 0 } },
	{ "pending", { { RAISE, 3 }, { RAISE, 32 } }, {}, { BIT(3), BIT(0) } },
	{ "waits for its eventfd", { { RAISE, 3 }, { RAISE, 3 }, { SET, 3, 1 } }, { 0, 1 } },
	{ "not for another's", { { RAISE, 3 }, { SET, 2, 1 } }, {}, { BIT(3) } },
	{ "replaced", { { SET, 0, 0 }, { SET, 0, 1 }, { RAISE, 0 } }, { 0, 1 } },
	{ "taken away", { { SET, 0, 0 }, { SET, 0, -1 }, { RAISE, 0 } }, {}, { BIT(0) } },
	{ "all taken away", { { SET, 32, 0 }, { DISABLE }, { RAISE, 32 } }, {}, { 0, BIT(0) } },
	{ "a range", { { SET_TWO, 4, 1 }, { RAISE, 4 }, { RAISE, 5 }, { RAISE, 5 } }, { 2, 1 } },
	{ "a bad descriptor changes nothing",
	  { { SET, 5, 1 }, { SET_TWO, 4, BAD_FD, -EBADF }, { RAISE, 5 } }, { 0, 1 } },
	{ "raised by the hypervisor", { { SET, 7, 0 }, { LOOP_BACK, 7 } }, { 1, 0 } },
	{ "masking is the hypervisor's job", { { MASK, 0, 0, -ENOTTY } } },
	{ "a reset forgets what is pending", { { RAISE, 32 }, { RESET }, { SET, 32, 0 } } },
	{ "and keeps the eventfds", { { SET, 1, 0 }, { RESET }, { RAISE, 1 } }, { 1, 0 } },
};

static void name_row(const struct history *row, char *desc)
{
	strscpy(desc, row->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(histories, histories, name_row);

static int take(struct mig_irqs *irqs, const struct step *step)
{
	struct vfio_irq_set set = {
		.flags = step->action == MASK ? VFIO_IRQ_SET_ACTION_MASK :
						VFIO_IRQ_SET_ACTION_TRIGGER,
		.index = VFIO_PCI_MSIX_IRQ_INDEX,
		.start = step->vector,
		.count = step->action == DISABLE ? 0 : step->action == SET_TWO ? 2 : 1,
	};
	const s32 fds[] = { step->fd, 0 };

	switch (step->action) {
	case RAISE:
		mig_irq_raise(irqs, MIG_IRQ_MSIX(step->vector));
		return 0;
	case RESET:
		mig_irqs_reset(irqs);
		return 0;
	case SET:
	case SET_TWO:
		set.flags |= VFIO_IRQ_SET_DATA_EVENTFD;
		return mig_irqs_set(irqs, &set, fds);
	default:
		set.flags |= VFIO_IRQ_SET_DATA_NONE;
		return mig_irqs_set(irqs, &set, NULL);
	}
}

static void a_history_gives_its_signals(struct kunit *test)
{
	const struct history *history = test->param_value;
	struct mig_irqs irqs = {};
	const struct step *step;
	u32 i;

	memset(eventfds, 0, sizeof(eventfds));
	KUNIT_ASSERT_EQ(test, mig_irqs_init(&irqs, VECTORS), 0);
	for (step = history->steps; step->action; step++)
		KUNIT_EXPECT_EQ(test, take(&irqs, step), step->error);
	mig_irqs_disable(&irqs);
	for (i = 0; i < 2; i++) {
		KUNIT_EXPECT_EQ(test, eventfds[i].signals, history->signals[i]);
		KUNIT_EXPECT_EQ(test, eventfds[i].references, 0);
		KUNIT_EXPECT_EQ(test, mig_irqs_pba(&irqs, i), history->pending[i]);
	}
	mig_irqs_destroy(&irqs);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(a_history_gives_its_signals, histories_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "mig_irq", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests for mig_mdev's interrupts");
MODULE_LICENSE("GPL");
