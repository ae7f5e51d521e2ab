# SPDX-License-Identifier: GPL-2.0
"""vLLM's greedy tokens from a tiny Llama with random weights, against Transformers on the CPU.

usage: with_vllm.py [ENGINE-OPTIONS-AS-JSON]
"""

import json
import os
import sys
import tempfile

# It must report to no one, and listen on loopback alone.
os.environ |= {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1"}
os.environ |= {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}

import torch
import vllm
from transformers import LlamaConfig, LlamaForCausalLM
from verdict import agrees

PROMPTS, TOKENS = [[5, 17, 99, 3, 42], [7, 200, 31, 64, 8]], 6
MODEL = {"vocab_size": 256, "hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2}
MODEL |= {"num_attention_heads": 2, "max_position_embeddings": 64, "initializer_range": 0.2}
ENGINE = {"skip_tokenizer_init": True, "max_num_seqs": 2, "max_num_batched_tokens": 64}
ENGINE |= {"kv_cache_memory_bytes": 4 << 20, "gpu_memory_utilization": 0.1}


def main(options="{}"):
    torch.manual_seed(0)
    model = LlamaForCausalLM(LlamaConfig(**MODEL, eos_token_id=None))
    expected = model.generate(torch.tensor(PROMPTS), max_new_tokens=TOKENS, do_sample=False)
    with tempfile.TemporaryDirectory() as directory:
        model.save_pretrained(directory)
        engine = vllm.LLM(directory, **ENGINE | json.loads(options))
        greedy = vllm.SamplingParams(temperature=0, max_tokens=TOKENS, ignore_eos=True)
        answers = engine.generate([{"prompt_token_ids": each} for each in PROMPTS], greedy)
    got = [answer.outputs[0].token_ids for answer in answers]
    agrees("greedy tokens", got, expected[:, -TOKENS:], 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
