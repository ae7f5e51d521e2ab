# SPDX-License-Identifier: GPL-2.0
"""The filter scale_cuda of the ffmpeg on PATH, against its filter for the CPU."""

import subprocess

import numpy as np
from verdict import agrees

# The two treat edges and sharp steps differently, so the picture is smooth, and flat at its edges.
WAVES = "128+100*cos(2*PI*(X+.5)/W)*cos(PI*(Y+.5)/H)*cos(N)"
SOURCE = f"color=s=128x96:r=3:d=1,format=yuv420p,geq={WAVES}:cb={WAVES}:cr=255-({WAVES})"
# Each has the names of its method for the two filters, and how many levels they may differ by.
CASES = {
    ("yuv420p", "256:192"): ("nearest", "neighbor", 0),
    ("nv12", "64:48"): ("bilinear", "bilinear", 3),
    ("yuv444p", "200:120"): ("bicubic", "bicubic", 3),
}


def pixels(layout, filters):
    argv = "ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", SOURCE, "-f", "rawvideo", "-vf"
    frames = subprocess.check_output([*argv, f"format={layout},{filters},format={layout}", "-"])
    assert frames
    return np.frombuffer(frames, np.uint8).astype(int)


for (layout, size), (method, flags, levels) in CASES.items():
    got = pixels(layout, f"hwupload_cuda,scale_cuda={size}:interp_algo={method},hwdownload")
    expected = pixels(layout, f"scale={size}:flags={flags}")
    agrees(f"{method}, in {layout}", got - expected, 0, levels)
