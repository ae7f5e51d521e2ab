# SPDX-License-Identifier: GPL-2.0
"""JAX's compiled functions, gradients and loops, against its own CPU back end."""

import jax
import numpy as np
from jax import numpy as jnp
from verdict import agrees


def loss(weights, inputs):
    return jnp.mean(jnp.tanh(jnp.tanh(inputs @ weights) @ weights) ** 2)


def training(weights, inputs):
    def step(_, weights):
        return weights - jax.grad(loss)(weights, inputs)

    return jax.lax.fori_loop(0, 5, step, weights / 8)


FUNCTIONS = {
    "softmax": lambda a, b: jax.nn.softmax(a * b),
    "a product": jnp.matmul,
    "random numbers": lambda a, b: a + jax.random.uniform(jax.random.key(0), b.shape),
    "training": training,
}

jax.config.update("jax_default_matmul_precision", "highest")
operands = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
for name, function in FUNCTIONS.items():
    got, expected = (
        jax.jit(function)(*jax.device_put(list(operands), jax.devices(platform)[0]))
        for platform in ("cuda", "cpu")
    )
    assert got.device.platform == "gpu"
    agrees(name, np.asarray(got), np.asarray(expected), 1e-4)
