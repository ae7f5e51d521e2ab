# SPDX-License-Identifier: GPL-2.0
"""PyTorch's own samples of its operators, in float32, against the CPU. Prints a JSON line for each.

An operator "agrees", is "wrong", "raises" or "crashes". One whose values PyTorch does not expect
to be the CPU's, such as a random one, "runs" if its shapes are. After a crash or a fault, a new
process goes on with the next operator.
"""

import argparse
import faulthandler
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings

# PyTorch's own, for this comparison.
TOLERANCE = {"rtol": 1e-3, "atol": 1e-3, "equal_nan": True}
OPERATOR_SECONDS = 600


def is_comparable(op):
    marks = [getattr(mark, "test_name", "") for mark in op.decorators]
    calls = op.op.__code__.co_names if hasattr(op.op, "__code__") else ()
    return "test_compare_cpu" not in marks and "wrapper_set_seed" not in calls


def compare(op, most):
    """Returns the result, and how many samples gave it or what was wrong."""
    import torch
    from torch.utils._pytree import tree_leaves

    def to_cpu(value):
        return value.detach().cpu() if isinstance(value, torch.Tensor) else value

    def outputs(sample):
        found = sample.output_process_fn_grad(op(sample.input, *sample.args, **sample.kwargs))
        return [to_cpu(leaf) for leaf in tree_leaves(found)]

    def shapes(leaves):
        return [getattr(leaf, "shape", None) for leaf in leaves]

    torch.manual_seed(0)
    samples = list(op.sample_inputs("cuda", torch.float32))
    samples = samples[:: -(-len(samples) // most)]
    for sample in samples:
        on_cpu = sample.transform(to_cpu)
        if on_cpu.kwargs.get("device"):
            on_cpu.kwargs["device"] = "cpu"
        got, expected = outputs(sample), outputs(on_cpu)
        # Outside training, only the GPU fills in the statistics that follow the result.
        if "batch_norm" in op.name and not expected[-1].numel():
            got, expected = got[:1], expected[:1]
        try:
            assert shapes(got) == shapes(expected), f"{shapes(got)}, not {shapes(expected)}"
            if is_comparable(op):
                torch.testing.assert_close(got, expected, **TOLERANCE)
        except AssertionError as error:
            return {"result": "wrong", "error": f"{error}\n{sample.summary()}"}
    return {"result": "agrees" if is_comparable(op) else "runs", "samples": len(samples)}


def work(args):
    """Writes each operator's name, and then its outcome. Ends early if the context is broken."""
    import torch

    # A GPU's convolutions are in TF32 by default, which is too coarse for the tolerance. The
    # import below forbids changing this.
    torch.backends.cudnn.allow_tf32 = False
    from torch.testing._internal.common_methods_invocations import op_db

    warnings.simplefilter("ignore")
    ops = [op for op in op_db if all(op.supports_dtype(torch.float32, d) for d in ("cpu", "cuda"))]
    ops = [op for op in ops if op.full_name in args.names] if args.names else ops[:: args.every]
    # These claim a CPU form, and have none.
    ops = [op for op in ops if not op.name.startswith("jiterator")]
    ops = [op for op in ops if re.search(args.match, op.full_name)][args.part :: args.parts]
    with os.fdopen(args.pipe, "w", buffering=1) as pipe:
        for op in ops[args.skip :]:
            print(op.full_name, file=pipe)
            faulthandler.dump_traceback_later(OPERATOR_SECONDS, exit=True)
            try:
                outcome = compare(op, args.samples)
            except Exception as error:
                outcome = {"result": "raises", "error": f"{type(error).__name__}: {error}"}
            print(json.dumps(outcome), file=pipe)
            # The next operator starts once this one's messages have been read.
            input()
            torch.cuda.synchronize()


def supervise(skip):
    """Returns how many operators one process got through, and its exit status."""
    ours, theirs = os.pipe()
    argv = [sys.executable, "-B", *sys.argv, f"--pipe={theirs}", f"--skip={skip}"]
    count = 0
    with (
        tempfile.NamedTemporaryFile("a") as log,
        open(log.name, errors="replace") as messages,
        open(ours) as pipe,
    ):
        streams = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
        child = subprocess.Popen(argv, bufsize=0, pass_fds=[theirs], **streams)
        os.close(theirs)
        while name := pipe.readline().strip():
            began, line = time.monotonic(), pipe.readline()
            outcome = (
                json.loads(line) if line else {"result": "crashes", "error": f"{child.wait()}"}
            )
            outcome |= {"seconds": round(time.monotonic() - began, 1), "stderr": messages.read()}
            print(json.dumps({"name": name} | outcome), flush=True)
            count += 1
            if line:
                child.stdin.write(b"\n")
        if child.wait() and not count:
            sys.exit(messages.read() or f"the process ended with status {child.returncode}")
    return count, child.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these operators")
    parser.add_argument("--every", type=int, default=3, metavar="N", help="each Nth operator")
    parser.add_argument("--samples", type=int, default=10, metavar="N", help="at most N of each")
    parser.add_argument("--match", default="", metavar="REGEX", help="only those with such names")
    parser.add_argument("--parts", type=int, default=1, metavar="N", help="share them among N runs")
    parser.add_argument("--part", type=int, default=0, metavar="N", help="which run, from 0")
    parser.add_argument("--skip", type=int, default=0, metavar="N", help="not the first N")
    parser.add_argument("--pipe", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.pipe:
        return work(args)
    status = 1
    while status:
        count, status = supervise(args.skip)
        args.skip += count


if __name__ == "__main__":
    main()
