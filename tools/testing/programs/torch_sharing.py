# SPDX-License-Identifier: GPL-2.0
"""torch.multiprocessing passes CUDA tensors and an event between two processes."""

import torch
import torch.multiprocessing as mp

ROUNDS = 3


def step(tensor, number):
    tensor.mul_(1.5).add_(number).sin_()


def child(inbox, outbox):
    shared, view, done = inbox.get()
    for number in range(ROUNDS):
        inbox.get()
        done.wait()
        step(shared, -number)
        done.record()
        outbox.put(None)
    made_here = view * 2
    outbox.put(made_here)
    del shared, view
    inbox.get()


def main():
    context = mp.get_context("spawn")
    there, back = context.Queue(), context.Queue()
    process = context.Process(target=child, args=(there, back), daemon=True)
    process.start()
    expected = torch.randn(64, 96, generator=torch.Generator().manual_seed(1))
    # With this before it, the tensor does not start its allocation.
    _neighbour = torch.zeros(1000, device="cuda")
    shared, done = expected.cuda(), torch.cuda.Event(interprocess=True)
    there.put((shared, shared[3:9, ::2], done))
    # Only the event keeps the two processes' kernels in order.
    for number in range(ROUNDS):
        step(shared, number)
        done.record()
        there.put(None)
        back.get(timeout=600)
        done.wait()
        step(expected, number)
        step(expected, -number)
    theirs = back.get(timeout=600)
    torch.testing.assert_close(shared.cpu(), expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(theirs.cpu(), expected[3:9, ::2] * 2, atol=2e-4, rtol=0)
    del theirs
    there.put(None)
    process.join()
    assert process.exitcode == 0, process.exitcode
    expandable = any(segment["is_expandable"] for segment in torch.cuda.memory_snapshot())
    print("correct:", "expandable" if expandable else "plain")


if __name__ == "__main__":
    main()
