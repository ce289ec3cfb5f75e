"""Random graphs, rich in shape arithmetic, fusable pairs and near misses, compute the same after simplifying.

SIMPLIFY_SEEDS sets how many there are.
"""

import os
import random

import numpy as np
import pytest
from harness import model, noise, run_onnxruntime
from simplifying import check

SIZES = [(2, 5), (1, 3), (3, 1)]


class RandomGraph:
    """Grows by one node at a time. ONNX Runtime says which candidates are valid at every input size."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.opset = self.random.choice([13, 15, 18])
        self.feeds = [{"x": noise(batch, 4, height, 6)} for batch, height in SIZES]
        self.lines, self.weights, self.values, self.count = [], {}, {"x": self.feeds[0]["x"].shape}, 0

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def constant(self, value):
        self.weights[name := self.name()] = value
        return name

    def weight(self, *shape):
        return self.constant(noise(*shape, seed=self.count))

    def ints(self, *values):
        return self.constant(np.array(values, np.int64))

    def node(self, op, *inputs):
        self.lines.append(f"{(name := self.name())} = {op}({', '.join(inputs)})")
        return name

    def pick(self):
        names = list(self.values)
        return names[-1] if self.random.random() < 0.75 else self.random.choice(names)

    def size_of(self, x, axis):
        size = self.node("Gather", self.node("Shape", x), self.constant(np.int64(axis)))
        return self.node("Unsqueeze", size, self.ints(0))

    def reshape(self, x, shape):
        sizes = [self.size_of(x, axis) for axis in range(len(shape))]
        at = self.random.randrange(len(sizes))
        if self.random.random() < 0.5:
            sizes[at : at + 2] = [self.node("Mul", sizes[at], sizes[at + 1]) if at + 1 < len(sizes) else sizes[at]]
        elif self.random.random() < 0.5:
            # Rounded up, since Reshape would take a 0 for "as before".
            half = self.node("Div", self.node("Add", sizes[at], self.ints(1)), self.ints(2))
            sizes[at : at + 1] = [half, self.ints(2)]
        else:
            self.random.shuffle(sizes)
        if self.random.random() < 0.4:
            sizes[self.random.randrange(len(sizes))] = self.ints(self.random.choice([-1, -1, 0]))
        return self.node("Reshape", x, self.node("Concat<axis=0>", *sizes))

    def arithmetic(self, x, shape):
        axis = self.random.randrange(len(shape))
        dims = self.random.choice([(), (shape[axis],) + (1,) * (len(shape) - axis - 1), (1,) * (len(shape) + 1)])
        other = self.random.choice([self.weight(*dims)] * 3 + [self.constant(np.ones(dims, np.float32)), self.pick()])
        return self.node(self.random.choice(["Add", "Mul", "Sub"]), *self.random.sample([x, other], 2))

    def convolution(self, x, shape):
        group, kernel = self.random.choice([1, 2]), self.random.choice([1, 3])
        padding = self.random.choice(["pads=[0,0,0,0]", "pads=[1,1,1,1]", 'auto_pad="SAME_UPPER"'])
        op = self.random.choice(["Conv", "Conv", "ConvTranspose"])
        weights = self.constant(noise(shape[1], shape[1] // group, kernel, kernel, seed=self.count) / 4)
        bias = [self.weight(shape[1])] if self.random.random() < 0.5 else []
        return self.node(f"{op}<group={group}, {padding}>", x, weights, *bias)

    def candidate(self):
        x = self.pick()
        shape, choose = self.values[x], self.random.choice
        rank = len(shape)
        axis = self.random.randrange(-rank, rank)
        channels = shape[1 % rank]
        order = self.random.sample(range(rank), rank)
        bounds = choose([(0, 2**62, 1), (1, 2**62, 1), (0, -1, 1), (-1, -(2**62), -1), (0, 2**62, 2)])
        options = [
            lambda: self.reshape(x, shape),
            lambda: self.arithmetic(x, shape),
            lambda: self.arithmetic(x, shape),
            lambda: self.convolution(x, (*shape, 1)),
            lambda: self.convolution(x, (*shape, 1)),
            lambda: self.node(
                "BatchNormalization", x, *(self.constant(abs(noise(channels, seed=k)) + 1) for k in range(4))
            ),
            lambda: self.node(choose(["Identity", "Dropout", "Tanh", "Cast<to=1>", f"Flatten<axis={axis}>"]), x),
            lambda: self.node(f"Transpose<perm={order}>", x),
            lambda: self.node(choose(["Squeeze", "Unsqueeze"]), x, self.ints(axis)),
            lambda: self.node("Slice", x, *(self.ints(k) for k in (bounds[0], bounds[1], axis, bounds[2]))),
            lambda: self.node(f"Concat<axis={axis}>", x, self.pick()),
            lambda: self.node("Pad", x, self.ints(*(choose([0, 1]) * (k % rank > 1) for k in range(2 * rank)))),
            lambda: self.node("Expand", x, self.node("Shape", self.pick())),
            lambda: self.node("MatMul", x, self.weight(shape[-1], 4)),
            lambda: self.node(
                "Gemm<transB=1, alpha=0.5, beta=2.0>", x, self.weight(4, shape[-1]), self.weight(choose([1, 4]))
            ),
            lambda: self.node("Mul", x, self.node("Cast<to=1>", self.size_of(self.pick(), 0))),
        ]
        return choose(options)()

    def build(self, outputs):
        ports = ", ".join(
            f"float[{','.join('?' * len(self.values[name]))}] {name}" if name in self.values else name
            for name in outputs
        )
        return model(f"(float[n,4,h,6] x) => ({ports}) {{ {' '.join(self.lines)} }}", self.opset, **self.weights)

    def grow(self):
        kept = len(self.lines)
        name = self.candidate()
        try:
            results = [run_onnxruntime(self.build([name]), feed)[0] for feed in self.feeds]
        except Exception:
            results = []
        if results and all(
            0 < result.size < 5000 and result.ndim < 7 and abs(result).max() < 100 for result in results
        ):
            self.values[name] = results[0].shape
        else:
            del self.lines[kept:]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SIMPLIFY_SEEDS", "15"))))
def test_random_graph(seed, tmp_path):
    graph = RandomGraph(seed)
    for _ in range(25):
        graph.grow()
    outputs = {list(graph.values)[-1], graph.pick(), graph.random.choice(list(graph.values))}
    check(graph.build(sorted(outputs)), tmp_path, *graph.feeds)
