# SPDX-License-Identifier: GPL-2.0
"""A process group of one rank, as servers make even for one GPU. Prints each stage it gets through.

usage: one_rank.py [STAGE...]
"""

import sys

import torch
from torch import distributed


def group():
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    distributed.new_group([0])
    assert torch.cuda.nccl.version() >= (2,)


def work():
    assert torch.arange(4.0).cuda().cpu().tolist() == [0, 1, 2, 3]


def all_reduce():
    values = torch.arange(4.0).cuda()
    distributed.all_reduce(values)
    gathered = torch.ones(4, device="cuda")
    distributed.all_gather_into_tensor(gathered, values)
    assert values.cpu().tolist() == gathered.cpu().tolist() == [0, 1, 2, 3]


for name in sys.argv[1:] or ["group", "work", "all_reduce"]:
    {"group": group, "work": work, "all_reduce": all_reduce}[name]()
    print(name, flush=True)
distributed.destroy_process_group()
