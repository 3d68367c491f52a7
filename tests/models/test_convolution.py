"""The CPU's convolutions, against SciPy's and against those of XLA that a GPU runs."""

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy.ndimage import correlate

from tradewind.models.neural import convolution, map_networks, training
from tradewind.models.neural.architecture import Design


def drawn(*shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=shape).astype("f4") for shape in shapes]


def with_gradients(function, arrays):
    def total(*arrays):
        outputs = function(*arrays)
        return (outputs**2).mean(), outputs

    return jax.tree.leaves(jax.jit(jax.grad(total, tuple(range(len(arrays))), has_aux=True))(*arrays))


def assert_same_on_a_gpu(monkeypatch, function, arrays):
    on_cpu = with_gradients(function, arrays)
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *given, cpu, default: default(*given))
    for found, expected in zip(on_cpu, with_gradients(function, arrays), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-5 * abs(expected).max())


@pytest.mark.parametrize(("kernel", "wraps"), [((3, 3), True), ((1, 9), True), ((2, 4), False)])
def test_a_convolution_equals_scipys_on_a_map_of_odd_size(kernel, wraps):
    image, weights = drawn((3, 7), kernel)
    found = jax.jit(convolution.convolved, static_argnums=(2, 3))(
        image[None, None], weights[..., None, None], wraps, False
    )
    globes = np.hstack([wraps * image, image, wraps * image])
    expected = correlate(globes, weights, mode="constant", origin=[size % 2 - 1 for size in kernel])
    np.testing.assert_allclose(found[0, 0], expected[:, 7:14], atol=1e-4)


@pytest.mark.parametrize(("kernel", "pools"), [((3, 3), True), ((2, 4), False)])
def test_a_layer_and_its_gradients_equal_xlas(monkeypatch, kernel, pools):
    arrays = drawn((2, 3, 4, 6), (*kernel, 2, 5))
    assert_same_on_a_gpu(monkeypatch, lambda *given: convolution.convolved(*given, True, pools), arrays)


def test_the_first_layer_and_its_gradients_equal_xlas_even_where_cells_tie(monkeypatch):
    images, gates, weights = drawn((2, 3, 2, 8, 12), (2, 3), (4, 3, 3, 5))
    images[..., :6] = 0  # land
    arrays = [images, gates, weights]
    assert_same_on_a_gpu(monkeypatch, lambda *given: convolution.gated_and_pooled(*given, False), arrays)


def test_an_epoch_for_cuda_uses_xlas_convolutions_and_one_for_a_cpu_does_not():
    design = Design((1, 4, 8), True, 2, (0, 1), ((3, 3),) * 3, 2, 2, 0.25, True, True, 2, "gain")
    network = map_networks.untrained(design, np.random.default_rng(0))
    maps, outcomes, ones = *drawn((2, 3, 1, 4, 8), (2, 2, 2)), np.ones(2, int)
    rows = jax.device_put(training.Rows(map_networks.Batch(maps, ones, ones), outcomes, ones))
    weights, static = eqx.partition(network, eqx.is_inexact_array)
    loop = training._Loop(static, rows, rows, training.Schedule(0.01, 1, 1, 2))
    epoch, given = loop.run_epoch, (loop.initial_state(weights), jax.random.key(0))
    for platform in ("cuda", "cpu"):
        code = jax.export.export(jax.jit(lambda *each: epoch(*each).weights.weights), platforms=[platform])(
            *given
        )
        assert ("stablehlo.convolution" in code.mlir_module()) == (platform == "cuda")
