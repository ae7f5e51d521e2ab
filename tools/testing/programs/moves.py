# SPDX-License-Identifier: GPL-2.0
"""Has `mig-local --movable` save this process's worker, and restore it as a new one."""

import os
import random
import socket
from contextlib import contextmanager

# With this, a binding asks for a move after one call in so many, chosen at random.
ODDS = int(os.environ.get("MIG_MOVE_ODDS", 0))
chooser = random.Random(os.environ.get("MIG_MOVE_SEED"))


def timed_move():
    """As move(), but "moved" is followed by the milliseconds of the save and of the restore."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ["MIG_LOCAL_MOVE"])
        return connection.makefile().read()


def move():
    """Gives "moved", or else "save-failed" or "restore-failed" and the reason."""
    outcome = timed_move()
    return "moved" if outcome.startswith("moved") else outcome


def move_by_chance():
    if ODDS and not chooser.randrange(ODDS):
        move()


@contextmanager
def no_moves():
    """For what a move is known to change."""
    global ODDS
    odds, ODDS = ODDS, 0
    try:
        yield
    finally:
        ODDS = odds
