// SPDX-License-Identifier: MIT
#include <errno.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "netlink.h"
#include "lib/util.h"

struct mig_nl {
	struct mnl_socket *socket;
	uint16_t family;
	uint32_t seq;
	char buf[32768] __aligned(8);
};

static __thread char last_error[256];

const char *mig_error(void)
{
	return last_error;
}

int nl_fail(int error, const char *message)
{
	if (!message && error == EPERM)
		message = "permission denied; run this as root";
	copy_string(last_error, message ?: strerror(error), sizeof(last_error));
	errno = error;
	return -error;
}

static void decode(const struct nlattr *attr, const struct field *field, void *object)
{
	const char *payload = (const char *)attr + NLA_HDRLEN;
	size_t len = attr->nla_len - NLA_HDRLEN;
	char *member;

	while (field->attr && field->attr != (attr->nla_type & NLA_TYPE_MASK))
		field++;
	if (!field->attr)
		return;

	member = (char *)object + field->offset;
	if (field->kind == FIELD_NEST)
		field->nest(attr, object);
	else if (field->kind == FIELD_FLAG)
		*(bool *)member = true;
	else if (field->kind == FIELD_STRING)
		*(char *)mempcpy(member, payload, MIN(len, field->size - 1)) = '\0';
	else if (len == field->size && len == sizeof(uint64_t))
		memcpy(member, payload, sizeof(uint64_t));
	else if (len == field->size && len == sizeof(uint32_t))
		memcpy(member, payload, sizeof(uint32_t));
	else if (len == field->size)
		memcpy(member, payload, len);
}

/* libmnl's iterator makes five calls into the library for each attribute of the journal. */
static void decode_all(const char *payload, size_t len, const struct field *fields, void *object)
{
	for (size_t at = 0; at + NLA_HDRLEN <= len;) {
		const struct nlattr *attr = (const void *)(payload + at);

		if (attr->nla_len < NLA_HDRLEN || attr->nla_len > len - at)
			return;
		decode(attr, fields, object);
		at += NLA_ALIGN(attr->nla_len);
	}
}

static void decode_from(const struct nlmsghdr *msg, size_t offset, const struct field *fields,
			void *object)
{
	size_t len = mnl_nlmsg_get_payload_len(msg);

	if (len > offset)
		decode_all(mnl_nlmsg_get_payload_offset(msg, offset), len - offset, fields, object);
}

void decode_message(const struct nlmsghdr *msg, const struct field *fields, void *object)
{
	decode_from(msg, GENL_HDRLEN, fields, object);
}

void decode_nest(const struct nlattr *nest, const struct field *fields, void *object)
{
	decode_all(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), fields, object);
}

struct nlmsghdr *nl_request(struct mig_nl *nl, uint8_t cmd, uint16_t flags)
{
	struct nlmsghdr *msg = mnl_nlmsg_put_header(nl->buf);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(msg, sizeof(*genl));

	msg->nlmsg_type = nl->family;
	msg->nlmsg_flags = NLM_F_REQUEST | (flags ?: NLM_F_ACK);
	msg->nlmsg_seq = ++nl->seq;
	genl->cmd = cmd;
	genl->version = MIG_MDEV_FAMILY_VERSION;
	return msg;
}

/* Both kinds of last message start with the error and may carry an extack. */
static int result(const struct nlmsghdr *msg)
{
	struct extack {
		char text[sizeof(last_error)];
	} extack = {};
	static const struct field fields[] = {
		FIELD(STRING, NLMSGERR_ATTR_MSG, struct extack, text),
		{}
	};
	int error = -*(const int *)mnl_nlmsg_get_payload(msg);

	if (!error)
		return 0;
	decode_from(msg, msg->nlmsg_type == NLMSG_DONE ? sizeof(int) : sizeof(struct nlmsgerr),
		    fields, &extack);
	return nl_fail(error, *extack.text ? extack.text : NULL);
}

int nl_exchange(struct mig_nl *nl, mig_message_fn *each, void *arg)
{
	const struct nlmsghdr *msg = (const void *)nl->buf;

	if (mnl_socket_sendto(nl->socket, msg, msg->nlmsg_len) < 0)
		return nl_fail(errno, NULL);
	for (;;) {
		int len = (int)mnl_socket_recvfrom(nl->socket, nl->buf, sizeof(nl->buf));

		if (len < 0 && errno != EINTR)
			return nl_fail(errno, NULL);
		for (msg = (const void *)nl->buf; mnl_nlmsg_ok(msg, len);
		     msg = mnl_nlmsg_next(msg, &len)) {
			if (msg->nlmsg_seq != nl->seq)
				continue;
			if (msg->nlmsg_type == NLMSG_DONE || msg->nlmsg_type == NLMSG_ERROR)
				return result(msg);
			if (each)
				each(msg, arg);
		}
	}
}

struct family {
	const char *group;
	uint16_t id;
	uint32_t group_id;
};

static void decode_groups(const struct nlattr *groups, void *object)
{
	struct group {
		char name[GENL_NAMSIZ];
		uint32_t id;
	};
	static const struct field fields[] = {
		FIELD(STRING, CTRL_ATTR_MCAST_GRP_NAME, struct group, name),
		FIELD(NUMBER, CTRL_ATTR_MCAST_GRP_ID, struct group, id),
		{}
	};
	struct family *family = object;
	const struct nlattr *attr;

	mnl_attr_for_each_payload(mnl_attr_get_payload(groups), mnl_attr_get_payload_len(groups)) {
		struct group group = {};

		decode_nest(attr, fields, &group);
		if (family->group && !strcmp(group.name, family->group))
			family->group_id = group.id;
	}
}

static void decode_family(const struct nlmsghdr *msg, void *family)
{
	static const struct field fields[] = {
		FIELD(NUMBER, CTRL_ATTR_FAMILY_ID, struct family, id),
		NEST(CTRL_ATTR_MCAST_GROUPS, decode_groups),
		{}
	};

	decode_message(msg, fields, family);
}

static int connect_family(struct mig_nl *nl, const char *group)
{
	struct family family = { .group = group };
	int on = 1, ret;

	nl->socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	if (!nl->socket || mnl_socket_bind(nl->socket, 0, MNL_SOCKET_AUTOPID) ||
	    mnl_socket_setsockopt(nl->socket, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(nl->socket, NETLINK_CAP_ACK, &on, sizeof(on)))
		return nl_fail(errno, NULL);

	nl->family = GENL_ID_CTRL;
	mnl_attr_put_strz(nl_request(nl, CTRL_CMD_GETFAMILY, 0), CTRL_ATTR_FAMILY_NAME,
			  MIG_MDEV_FAMILY_NAME);
	ret = nl_exchange(nl, decode_family, &family);
	if (ret == -ENOENT)
		return nl_fail(ENOENT, "the mig_mdev module is not loaded; run modprobe mig_mdev");
	nl->family = family.id;

	if (!ret && group && mnl_socket_setsockopt(nl->socket, NETLINK_ADD_MEMBERSHIP,
						   &family.group_id, sizeof(family.group_id)))
		return nl_fail(errno, NULL);
	return ret;
}

struct mig_nl *mig_subscribe(const char *group)
{
	struct mig_nl *nl = xcalloc(1, sizeof(*nl));
	int ret = connect_family(nl, group);

	if (!ret)
		return nl;
	mig_close(nl);
	errno = -ret;
	return NULL;
}

struct mig_nl *mig_open(void)
{
	return mig_subscribe(NULL);
}

void mig_close(struct mig_nl *nl)
{
	if (nl && nl->socket)
		mnl_socket_close(nl->socket);
	free(nl);
}

int mig_fd(const struct mig_nl *nl)
{
	return mnl_socket_get_fd(nl->socket);
}

void mig_drain(struct mig_nl *nl)
{
	struct mmsghdr hints[256] = {};

	/* Bounded, so that a flood of hints cannot keep the caller from its dump. */
	for (int i = 0; i < 8; i++)
		if (recvmmsg(mig_fd(nl), hints, ARRAY_SIZE(hints), MSG_DONTWAIT, NULL) < 0 &&
		    errno != ENOBUFS)
			break;
}

void mig_drain_gpus(struct mig_nl *nl, void (*each)(const char *pci))
{
	struct hint {
		char pci[MIG_MDEV_NAME_SIZE];
	} hint = {};
	static const struct field fields[] = {
		FIELD(STRING, MIG_MDEV_A_GPU_PCI, struct hint, pci),
		{}
	};

	for (int i = 0; i < 64; i++) {
		if (recv(mig_fd(nl), nl->buf, sizeof(nl->buf), MSG_DONTWAIT) < 0) {
			if (errno == EAGAIN)
				return;
			break;
		}
		decode_message((const void *)nl->buf, fields, &hint);
		each(hint.pci);
	}
	mig_drain(nl);
	each(NULL);
}
