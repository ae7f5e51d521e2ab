# SPDX-License-Identifier: GPL-2.0
"""A small convolutional network on ONNX Runtime's CUDA provider, against its CPU provider."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from verdict import agrees

NETWORK = """
<ir_version: 9, opset_import: ["": 17]>
network (float[2, 3, 16, 16] images) => (float[2, 10] classes) {
    features = Conv<pads = [1, 1, 1, 1]>(images, filters, biases)
    positive = Relu(features)
    pooled = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(positive)
    flat = Flatten(pooled)
    normal = LayerNormalization(flat, scales)
    logits = MatMul(normal, weights)
    classes = Softmax(logits)
}
"""
WEIGHTS = {"filters": (8, 3, 3, 3), "biases": (8,), "scales": (512,), "weights": (512, 10)}

onnxruntime.disable_telemetry_events()
random, model = np.random.default_rng(0), onnx.parser.parse_model(NETWORK)
for name, shape in WEIGHTS.items():
    values = random.standard_normal(shape, np.float32) / 4
    model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
model = model.SerializeToString()
inputs = {"images": random.standard_normal((2, 3, 16, 16), np.float32)}

options = onnxruntime.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
gpu = onnxruntime.InferenceSession(model, options, ["CUDAExecutionProvider"], enable_fallback=False)
cpu = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
assert "CUDAExecutionProvider" in gpu.get_providers()
# It multiplies float32 as TF32.
agrees("a network", gpu.run(None, inputs)[0], cpu.run(None, inputs)[0], 2e-3)
