# SPDX-License-Identifier: GPL-2.0
"""How the programs named with_*.py report a result."""

import os

from numpy.testing import assert_allclose


def agrees(name, got, expected, error=1e-5):
    """Where NVIDIA's libraries run on a stand-in that executes no kernel, it compares nothing."""
    if "MIG_KERNELS_DO_NOT_RUN" in os.environ:
        print(f"launched: {name}", flush=True)
    else:
        assert_allclose(got, expected, rtol=error, atol=error, err_msg=name)
        print(f"correct: {name}", flush=True)
