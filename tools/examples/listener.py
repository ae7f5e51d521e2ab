#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Prints each checkout and checkin as it happens. Needs CAP_NET_ADMIN."""

import socket
import struct
from collections.abc import Iterator

NETLINK_GENERIC, SOL_NETLINK, ADD_MEMBERSHIP, NLMSG_ERROR = 16, 270, 1, 2
CONTROL, GET_FAMILY, FAMILY_NAME, GROUPS, GROUP_NAME, GROUP_ID = 16, 3, 2, 7, 1, 2
HEADERS = 20
# From <linux/mig_mdev.h>.
SEQ, LEASE, SLICE, TYPE, PROFILE, READY_NS = 3, 4, 8, 11, 14, 23
TYPES = {5: "checkout", 6: "checkin"}


def attributes(data: bytes) -> Iterator[tuple[int, bytes]]:
    while data:
        length, kind = struct.unpack_from("HH", data)
        yield kind & 0x3FFF, data[4:length]
        data = data[(length + 3) & ~3 :]


def subscribe(link: socket.socket, group: bytes) -> None:
    request = struct.pack("BBxxHH12s", GET_FAMILY, 1, 13, FAMILY_NAME, b"mig-mdev")
    link.send(struct.pack("IHHII", 16 + len(request), CONTROL, 1, 0, 0) + request)
    reply = link.recv(65536)
    if struct.unpack_from("H", reply, 4)[0] == NLMSG_ERROR:
        raise SystemExit("the mig_mdev module is not loaded")
    for _, entry in attributes(dict(attributes(reply[HEADERS:]))[GROUPS]):
        fields = dict(attributes(entry))
        if fields[GROUP_NAME] == group + b"\0":
            link.setsockopt(SOL_NETLINK, ADD_MEMBERSHIP, fields[GROUP_ID])


def main() -> None:
    link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)
    subscribe(link, b"events")
    print("listening", flush=True)
    while True:
        # ENOBUFS here means that events were dropped. event-get replays them from a seq.
        event = dict(attributes(link.recv(65536)[HEADERS:]))
        if kind := TYPES.get(struct.unpack("I", event[TYPE])[0]):
            seq, lease, ready = (struct.unpack("Q", event[a])[0] for a in (SEQ, LEASE, READY_NS))
            name, profile = (event[a].rstrip(b"\0").decode() for a in (SLICE, PROFILE))
            print(seq, kind, lease, name, profile, f"{ready / 1e9:.3f} s ready", flush=True)


if __name__ == "__main__":
    main()
