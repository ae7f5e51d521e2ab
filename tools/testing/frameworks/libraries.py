# SPDX-License-Identifier: GPL-2.0
"""What PyTorch does with cuDNN, cuFFT and cuSOLVER, against the CPU.

Where kernels do not execute, each test makes its calls and is then skipped. MIG_TEST_SIMULATED=1
leaves out what the simulated libraries lack.
"""

import copy
import os
import unittest

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_leaves, tree_map_only

KERNELS_RUN = not os.environ.get("MIG_KERNELS_DO_NOT_RUN")
SIMULATED = bool(os.environ.get("MIG_TEST_SIMULATED"))
not_simulated = unittest.skipIf(SIMULATED, "the simulated cuDNN lacks this")


def on_gpu(value, dtype=None):
    if isinstance(value, nn.Module):
        return copy.deepcopy(value).to("cuda", dtype)
    kept = dtype if value.is_floating_point() else None
    return value.detach().to("cuda", kept).requires_grad_(value.requires_grad)


def with_gradients(function):
    """Gives the results, and the gradients of its tensors and its modules' parameters."""

    def run(*arguments):
        results = [each for each in tree_leaves(function(*arguments)) if each.is_floating_point()]
        inputs = [
            tensor
            for each in arguments
            for tensor in (each.parameters() if isinstance(each, nn.Module) else [each])
            if tensor.requires_grad
        ]
        loss = sum(each.float().sin().sum() for each in results)
        return results, torch.autograd.grad(loss, inputs)

    return run


@with_gradients
def forward(module, *inputs):
    return module(*inputs)


def random(*shape, **options):
    return torch.randn(*shape, **options).requires_grad_()


class Case(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def tearDown(self):
        torch.cuda.synchronize()

    def agree(self, got, expected, error):
        """The error is measured against each tensor's whole length."""
        if not KERNELS_RUN:
            self.skipTest("kernels do not execute here")
        for ours, theirs in zip(tree_leaves(got), tree_leaves(expected), strict=True):
            self.assertEqual(ours.shape, theirs.shape)
            distance = (ours.detach().cpu().to(theirs.dtype) - theirs).norm().item()
            self.assertLessEqual(distance, error * (theirs.norm().item() + 1e-2))

    def compare(self, function, *arguments, error=1e-2, dtype=None):
        """The usual error is that of convolutions in TF32, which is PyTorch's default."""
        moved = tree_map_only((torch.Tensor, nn.Module), lambda x: on_gpu(x, dtype), arguments)
        self.agree(function(*moved), function(*arguments), error)


class ResNet(Case):
    def setUp(self):
        super().setUp()
        try:
            from torchvision.models import resnet18
        except ImportError:
            self.skipTest("this Python has no torchvision")
        self.assertTrue(torch.backends.cudnn.enabled and torch.backends.cudnn.version() >= 90000)
        self.model, self.images = resnet18(), torch.randn(8, 3, 64, 64)

    def test_inference(self):
        with torch.no_grad():
            self.compare(lambda model, images: model(images), self.model.eval(), self.images)

    def test_a_training_step(self):
        def step(model, images, labels):
            optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
            before = functional.cross_entropy(model(images), labels)
            before.backward()
            optimizer.step()
            after = functional.cross_entropy(model(images), labels)
            return before, before - after, model.fc.weight.grad, model.bn1.running_var

        self.compare(step, self.model, self.images, torch.arange(8), error=5e-2)


class Convolution(Case):
    def test_each_kind(self):
        for layer, shape in (
            (nn.Conv1d(4, 8, 3, dilation=2), (2, 4, 33)),
            (nn.Conv2d(8, 16, 3, stride=2, padding=1, groups=2), (2, 8, 17, 15)),
            (nn.Conv3d(2, 4, 3), (2, 2, 7, 8, 9)),
            (nn.ConvTranspose2d(8, 4, 3, stride=2), (2, 8, 9, 9)),
        ):
            with self.subTest(layer):
                self.compare(forward, layer, random(shape))

    def test_types_and_layouts(self):
        for dtype in torch.float16, torch.bfloat16, *[torch.float64] * (not SIMULATED):
            with self.subTest(dtype):
                layer = nn.Conv2d(16, 16, 3).to(memory_format=torch.channels_last)
                self.compare(forward, layer, random(2, 16, 12, 12), dtype=dtype, error=3e-2)

    def test_with_a_search_for_the_fastest(self):
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            self.compare(forward, nn.Conv2d(8, 8, 5), random(4, 8, 20, 20))

    def test_fused_with_bias_and_relu(self):
        x, w, bias = torch.randn(2, 8, 9, 9), torch.randn(8, 8, 3, 3), torch.randn(8)
        got = torch.cudnn_convolution_relu(*map(on_gpu, (x, w, bias)), (1, 1), (0, 0), (1, 1), 1)
        self.agree(got, functional.conv2d(x, w, bias).relu(), 1e-2)

    def test_in_a_graph(self):
        model, x = nn.Sequential(nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8)), torch.randn(2, 8, 9, 9)
        moved, place, graph = on_gpu(model), torch.zeros_like(x).cuda(), torch.cuda.CUDAGraph()
        with torch.no_grad():
            moved(place)
            with torch.cuda.graph(graph):
                got = moved(place)
            place.copy_(x)
            graph.replay()
            self.agree(got, model(x), 1e-2)

    def test_batch_normalisation(self):
        for dtype in torch.float32, *[torch.float64] * (not SIMULATED):
            for training in True, False:
                with self.subTest(dtype, training=training):
                    layer = nn.BatchNorm2d(8, dtype=dtype).train(training)
                    self.compare(forward, layer, random(4, 8, 6, 6, dtype=dtype), error=1e-3)

    @not_simulated
    def test_sampling_a_grid(self):
        def sample(x, theta):
            grid = functional.affine_grid(theta, (2, 3, 5, 6), align_corners=True)
            return functional.grid_sample(x, grid, align_corners=True)

        self.compare(with_gradients(sample), random(2, 3, 8, 8), random(2, 2, 3))


@not_simulated
class Attention(Case):
    def attend(self, q, k, v, mask=None, **options):
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION if q.is_cuda else SDPBackend.MATH):
            return functional.scaled_dot_product_attention(q, k, v, mask, **options)

    def test_in_bfloat16(self):
        for causal in False, True:
            with self.subTest(causal=causal):
                attend = with_gradients(lambda *qkv: self.attend(*qkv, is_causal=causal))  # noqa: B023
                qkv = [random(2, 4, 128, 64) for _ in range(3)]
                self.compare(attend, *qkv, dtype=torch.bfloat16, error=3e-2)

    def test_with_a_mask_and_a_scale(self):
        arguments = [random(2, 4, 64, 64) for _ in range(3)] + [torch.randn(2, 4, 64, 64)]
        attend = with_gradients(lambda *each: self.attend(*each, scale=0.2))
        self.compare(attend, *arguments, dtype=torch.float16)

    def test_dropout_keeps_the_mean(self):
        q = torch.zeros(2, 4, 256, 64, device="cuda", dtype=torch.bfloat16)
        got = self.attend(q, q, q + 1, dropout_p=0.5).float()
        self.agree((got.mean(), got.std()), (torch.tensor(1.0), torch.tensor(1 / 16)), 0.1)


@not_simulated
class Sequences(Case):
    def test_each_network(self):
        for layer in (
            nn.LSTM(8, 16, 2, bidirectional=True),
            nn.LSTM(8, 16, proj_size=4, batch_first=True),
            nn.GRU(8, 16, bias=False),
            nn.RNN(8, 16),
        ):
            with self.subTest(layer):
                self.compare(forward, layer, random(7, 3, 8))

    def test_of_different_lengths(self):
        def run(layer, x):
            packed = nn.utils.rnn.pack_padded_sequence(x, [7, 4, 2])
            return layer(packed)[0].data

        self.compare(with_gradients(run), nn.LSTM(8, 16), random(7, 3, 8))

    def test_dropout_between_layers(self):
        layer, x = nn.GRU(8, 16, 2, dropout=0.5).cuda(), torch.ones(7, 3, 8, device="cuda")
        (_, first), (_, second) = layer(x), layer(x)
        self.agree(first[0], second[0].cpu(), 1e-6)
        self.assertFalse(torch.equal(first[1], second[1]))

    def test_ctc_loss(self):
        def loss(x):
            labels = torch.arange(12, dtype=torch.int32) % 5 + 1
            return functional.ctc_loss(x.log_softmax(2), labels, [20] * 3, [3, 4, 5])

        self.compare(with_gradients(loss), random(20, 3, 6), error=1e-3)


class Fourier(Case):
    def test_each_transform(self):
        for dtype in torch.float32, torch.float64:
            for name in "fft ifft rfft irfft hfft fft2 rfft2 irfft2 fftn rfftn irfftn".split():
                with self.subTest(name, dtype=dtype):
                    x = torch.randn(6, 10, 17, dtype=dtype)
                    self.compare(getattr(torch.fft, name), x, error=1e-5)

    def test_along_strides(self):
        self.compare(lambda x: torch.fft.rfft(x[::2, 1:], dim=0), torch.randn(62, 9), error=1e-5)

    def test_with_a_work_area(self):
        self.compare(torch.fft.fft, torch.randn(3, 10007, dtype=torch.complex64), error=1e-4)


def rebuilt_from_svd(a, driver):
    u, s, vh = torch.linalg.svd(a, full_matrices=False, driver=driver if a.is_cuda else None)
    return s, u * s.unsqueeze(-2) @ vh


def rebuilt_from_eigh(a):
    values, vectors = torch.linalg.eigh(a)
    return values, vectors * values.unsqueeze(-2) @ vectors.mH


class Solver(Case):
    ROUTINES = {
        "cholesky": lambda a: torch.linalg.cholesky_ex(a).L,
        "cholesky_solve": lambda a: torch.cholesky_solve(a[..., :1], a.tril()),
        "lu": lambda a: torch.linalg.lu_factor_ex(a).LU,
        "solve": lambda a: torch.linalg.solve_ex(a, a.flip(-1)).result,
        "qr": lambda a: torch.matmul(*torch.linalg.qr(a)),
        "ormqr": lambda a: torch.ormqr(*torch.geqrf(a), a).abs(),
        "eigh": rebuilt_from_eigh,
        "gesvdj": lambda a: rebuilt_from_svd(a, "gesvdj"),
        "gesvd": lambda a: rebuilt_from_svd(a, "gesvd"),
    } | ({} if SIMULATED else {"gesvda": lambda a: rebuilt_from_svd(a, "gesvda")})

    def test_each_routine(self):
        torch.backends.cuda.preferred_linalg_library("cusolver")
        for dtype, batch, n in (
            (torch.float32, (), 40),
            (torch.float32, (3,), 9),
            (torch.complex128, (), 12),
        ):
            a = torch.randn(*batch, n, n, dtype=dtype)
            a = a @ a.mH + n * torch.eye(n)
            for name, routine in self.ROUTINES.items():
                with self.subTest(name, dtype=dtype, batch=batch):
                    self.compare(routine, a, error=1e-3)


if __name__ == "__main__":
    unittest.main()
