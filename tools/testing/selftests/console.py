# SPDX-License-Identifier: GPL-2.0
"""A hypervisor whose standard input and output are its guest's serial console."""

import os
import pty
import re
import select
import subprocess
import time
import tty


class Console:
    """The guest runs each line that it is sent, then prints "@@ STATUS @@"."""

    def __init__(self, argv, **popen):
        self.line, far_end = pty.openpty()
        tty.setraw(far_end)
        self.text, self.seen = "", 0
        self.process = subprocess.Popen(
            [str(word) for word in argv], stdin=far_end, stdout=far_end, stderr=far_end, **popen
        )
        os.close(far_end)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        os.close(self.line)
        assert not re.search("WARNING: CPU|BUG: |Call Trace:", self.text), self.text[-8000:]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def expect(self, pattern, timeout=180):
        """Returns the next match, and leaves the text before it in self.before."""
        deadline = time.monotonic() + timeout
        while not (found := re.compile(pattern).search(self.text, self.seen)):
            try:
                ready = select.select([self.line], [], [], max(0, deadline - time.monotonic()))[0]
                more = os.read(self.line, 65536) if ready else b""
            except OSError:
                more = b""
            assert more, f"no {pattern!r} after:\n{self.text[-6000:]}"
            self.text += more.decode(errors="replace").replace("\r", "")
        self.before, self.seen = self.text[self.seen : found.start()], found.end()
        return found

    def send(self, command):
        os.write(self.line, command.encode() + b"\n")

    def finish(self, status=0, timeout=180):
        actual = int(self.expect(r"@@ (\d+) @@", timeout)[1])
        assert status in (None, actual), f"status {actual}:\n{self.text[-6000:]}"
        return self.before

    def sh(self, command, status=0, timeout=180):
        self.send(command)
        return self.finish(status, timeout)
