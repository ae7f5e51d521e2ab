# SPDX-License-Identifier: GPL-2.0
"""Calls a C library whose functions return a status, and their results through pointers."""

from ctypes import addressof, byref, c_int, c_uint64

from moves import move_by_chance

# What a handle, a device pointer or a size comes back as.
WORD = c_uint64


def word(value):
    return c_uint64(value) if isinstance(value, int) else value


def words(*values):
    return (c_uint64 * len(values))(*values)


def ints(*values):
    return (c_int * len(values))(*values)


def address(buffer):
    return addressof(buffer)


class Binding:
    """find(name) gives the C function for an attribute, and check(status) raises its errors."""

    def __init__(self, find, check):
        self.find, self.check = find, check

    def __getattr__(self, name):
        function, check = self.find(name), self.check

        def call(*args):
            """Each ctypes class among the arguments stands for a result, which is returned."""
            made = {i: arg() for i, arg in enumerate(args) if isinstance(arg, type)}
            check(function(*(byref(made[i]) if i in made else word(a) for i, a in enumerate(args))))
            move_by_chance()
            results = tuple(value.value for value in made.values())
            return results[0] if len(results) == 1 else results

        setattr(self, name, call)
        return call
