# SPDX-License-Identifier: GPL-2.0
"""Hypervisors and programs that start from files in the test host's memory.

Each open of a shared file waits for the machine outside, for a time that is not the VM's doing
and differs from one start to the next.
"""

import functools
import re
import shutil
import tempfile
from pathlib import Path

from common import run


@functools.cache
def copy(path):
    target = Path(tempfile.mkdtemp(), path.name)
    return (shutil.copytree if path.is_dir() else shutil.copy)(path, target)


@functools.cache
def loader_command(program, prefix):
    """@prefix is the env command, if any, with which the program finds its libraries."""
    directory = Path(tempfile.mkdtemp())
    libraries = re.findall(r"(/\S+) \(0x", run(*prefix, "ldd", program).stdout)
    for library in libraries:
        shutil.copy(library, directory)
    (loader,) = directory.glob("ld-linux*")
    return loader, "--library-path", directory, copy(Path(program))


def local_command(argv):
    start = 2 if argv[0] == "env" else 0
    shared = {"-L", "-kernel", "-initrd", "--kernel", "--initramfs"}
    return [
        *loader_command(argv[start], tuple(argv[:start])),
        *(copy(Path(word)) if option in shared else word
          for option, word in zip(argv[start:], argv[start + 1 :], strict=False)),
    ]  # fmt: skip


def local(kind):
    def command(self, slices):
        return local_command(kind.command(self, slices))

    return type(kind.__name__, (kind,), {"command": command})


def local_on_standin(program, standin):
    """A line for a shell that @standin has started. It includes the library that compiles PTX."""
    loader, option, directory, copied = loader_command(program, (standin, "--"))
    libraries = Path(run(standin, "--", "printenv", "LD_LIBRARY_PATH").stdout.split(":")[0].strip())
    shutil.copy(libraries / "libnvidia-ptxjitcompiler.so.1", directory)
    return f"LD_PRELOAD={directory}/standin.so {loader} {option} {directory} {copied}"
