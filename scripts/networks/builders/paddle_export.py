"""Seeds and exports one network, inside PaddlePaddle's environment. Arguments: NAME SAMPLES.npy TARGET.onnx."""

import math
import sys
import tempfile

import numpy as np
import paddle
import paddle2onnx
from paddle import nn

from .paddle_layers import ARCHITECTURES


def randomise(network: nn.Layer) -> None:
    random = np.random.default_rng(0)
    for layer in network.sublayers(include_self=True):
        if isinstance(layer, nn.BatchNorm2D):
            weight, bias_limits = random.uniform(0.3, 0.9, layer.weight.shape), (0.2, 0.6)
        elif isinstance(layer, nn.Conv2D | nn.Linear):
            shape = layer.weight.shape
            variance = 2 / math.prod(shape[1:]) if isinstance(layer, nn.Conv2D) else 1 / shape[0]
            weight, bias_limits = random.normal(0, variance**0.5, shape), (-0.2, 0.2)
        else:
            continue
        layer.weight.set_value(weight.astype(np.float32))
        if layer.bias is not None:
            layer.bias.set_value(random.uniform(*bias_limits, layer.bias.shape).astype(np.float32))


def measure_statistics(network: nn.Layer, samples: paddle.Tensor) -> None:
    """Give each BatchNormalization the mean and variance of what reaches it."""

    def adopt(layer: nn.BatchNorm2D, inputs: tuple[paddle.Tensor]) -> None:
        data = inputs[0].numpy()
        state = layer.state_dict()
        state["_mean"].set_value(data.mean(axis=(0, 2, 3)))
        state["_variance"].set_value(data.var(axis=(0, 2, 3)) + np.float32(0.01))  # a channel may be constant

    hooks = [part.register_forward_pre_hook(adopt) for part in network.sublayers() if isinstance(part, nn.BatchNorm2D)]
    with paddle.no_grad():
        network(samples)
    for hook in hooks:
        hook.remove()


def main(name: str, samples_file: str, target: str) -> None:
    samples = np.load(samples_file)
    network = ARCHITECTURES[name]()
    network.eval()
    randomise(network)
    measure_statistics(network, paddle.to_tensor(samples))
    with tempfile.TemporaryDirectory() as scratch:
        stem = f"{scratch}/model"
        paddle.jit.save(network, stem, [paddle.static.InputSpec([1, *samples.shape[1:]], "float32", "x")])
        paddle2onnx.export(f"{stem}.json", f"{stem}.pdiparams", target, opset_version=11, optimize_tool="None")


if __name__ == "__main__":
    main(*sys.argv[1:])
