"""Seeded random models with dynamic sizes, control flow, mixed ranks and types, and empty tensors.

All numbers stay small and whole, so every node is exact and no rounding can tip a comparison. Nothing here works out a
shape: a node is proposed blindly, and kept if ONNX Runtime can run it on every feed.
"""

import random

import numpy as np
import onnx
from harness import model, run_onnxruntime

TYPES = {"float": np.float32, "int32": np.int32, "int64": np.int64, "bool": np.bool_}
LARGEST_NUMBER, MOST_ELEMENTS = 2000, 5000


class RestlessGraph:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines, self.constants, self.names = [], {}, 0
        axes = [self.pick("N", "N", 2), self.pick(1, 2, 3), *self.pick(["W"], ["H", "W"], [4, "W"], [])]
        self.inputs = {"x": ("float", axes), "z": (self.pick(*TYPES), axes[self.rng.randrange(len(axes)) :])}
        sizes = [{name: self.rng.randint(1, 6) for name in "NHW"} for _ in range(3)]
        self.may_be_empty = self.rng.random() < 0.2
        if self.may_be_empty:
            sizes[1]["N"] = 0
        self.feeds = [
            {
                name: self.numbers([size.get(a, a) for a in shape], TYPES[kind])
                for name, (kind, shape) in self.inputs.items()
            }
            for size in sizes
        ]
        self.samples = dict(self.feeds[0])
        for _ in range(40):
            if len(self.lines) < 12:
                self.propose()
        self.outputs = [name for name in self.samples if name not in self.inputs and self.is_output(name)]

    def model(self, lines=None, outputs=None):
        ports = ", ".join(f"{kind}[{','.join(map(str, shape))}] {name}" for name, (kind, shape) in self.inputs.items())
        body = " ".join(self.lines if lines is None else lines)
        return model(f"({ports}) => ({', '.join(outputs or self.outputs)}) {{ {body} }}", 18, **self.constants)

    def is_output(self, name):
        readers = sum(f"{name}{end}" in line for line in self.lines for end in ",)")
        return readers == 0 or self.rng.random() < 0.1

    def propose(self):
        known = dict(self.constants)
        x = self.pick(*list(self.samples)[self.pick(0, -2, -1) :])
        y = self.fresh()
        *preparation, call = np.atleast_1d(self.pick(*self.STEPS)(self, x))
        line = " ".join([*preparation, f"{y} = {call}"])
        try:
            proto = self.model([*self.lines, line], [y])
            onnx.shape_inference.infer_shapes(proto, check_type=True, strict_mode=True)
            results = [run_onnxruntime(proto, feed)[0] for feed in self.feeds]
        except Exception:  # ONNX Runtime's errors share no other base class.
            results = None
        if results and all(self.is_tame(result, results[0]) for result in results):
            self.lines.append(line)
            self.samples[y] = results[0]
        else:
            self.constants = known

    def is_tame(self, result, first):
        fits = (
            result.ndim == first.ndim <= 5 and (result.size > 0 or self.may_be_empty) and result.size <= MOST_ELEMENTS
        )
        return fits and abs(result.astype(float)).max(initial=0) <= LARGEST_NUMBER

    def pick(self, *choices):
        return self.rng.choice(choices)

    def fresh(self):
        self.names += 1
        return f"v{self.names}_"

    def numbers(self, shape, dtype):
        values = [self.rng.randint(-3, 3) for _ in range(int(np.prod(shape)))]
        return np.reshape(np.array(values) > 0 if dtype == np.bool_ else values, shape).astype(dtype)

    def constant(self, values):
        name = self.fresh()
        self.constants[name] = np.asarray(values)
        return name

    def axis(self, x):
        rank = max(self.samples[x].ndim, 1)
        return self.rng.randrange(-rank, rank)

    def sizes(self):
        return [line.split()[0] for line in self.lines if line.split()[2].startswith("Shape(")]

    def operand(self, x):
        """Another tensor, or a constant of the same type that may have more axes."""
        if self.rng.random() < 0.5:
            return self.pick(*self.samples)
        sample = self.samples[x]
        shape = [self.pick(1, 1, size) for size in (1, *sample.shape)]
        return self.constant(self.numbers(shape[self.rng.randrange(len(shape) + 1) :], sample.dtype))

    # The steps. Each returns a call on x, or the nodes that it needs and then the call.

    def function(self, x):
        return f"{self.pick('Abs', 'Neg', 'Relu', 'Sign', 'Not', 'Floor', 'Transpose', 'Shape', 'NonZero')}({x})"

    def arithmetic(self, x):
        op = self.pick("Add", "Sub", "Mul", "Max", "Min", "Less", "Equal", "And", "Xor", "MatMul")
        return f"{op}({', '.join(self.rng.sample([x, self.operand(x)], 2))})"

    def choice(self, x):
        return f"Where({self.pick(*self.samples)}, {x}, {self.operand(x)})"

    def cast(self, x):
        return f"Cast<to = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(self.pick(*TYPES.values())))}>({x})"

    def reduction(self, x):
        axis, keeps = self.axis(x), self.pick(0, 1)
        if self.samples[x].ndim == 0:
            return self.function(x)
        if self.may_be_empty or self.rng.random() < 0.7:
            op = "Sum" if self.may_be_empty else self.pick("Sum", "Max", "Min")
            return f"Reduce{op}<keepdims = {keeps}>({x}, {self.constant([axis])})"
        return f"ArgMax<axis = {axis}, keepdims = {keeps}>({x})"

    def movement(self, x):
        axis, rank = self.axis(x), self.samples[x].ndim
        return self.pick(
            lambda: f"Unsqueeze({x}, {self.constant([axis])})",
            lambda: f"Flatten<axis = {axis}>({x})",
            lambda: f"Concat<axis = {axis}>({x}, {self.pick(x, *self.samples)})",
            lambda: f"Gather<axis = {axis}>({x}, {self.constant(self.pick(0, -1, [0, 0], [-1]))})",
            lambda: (
                f"Slice({x}, {', '.join(self.constant([n]) for n in (self.pick(0, 1, -2), self.pick(1, -1, 9), axis))})"
            ),
            lambda: f"Tile({x}, {self.constant(np.int64([self.pick(1, 1, 2) for _ in range(rank)]))})",
            lambda: f"Pad({x}, {self.constant(np.int64([self.pick(0, 0, 1) for _ in range(2 * rank)]))})",
            lambda: f"Expand({x}, {self.pick(*self.sizes(), self.constant([2, 1, 1]))})",
        )()

    def window(self, x):
        shape = self.samples[x].shape
        if self.may_be_empty or len(shape) < 3:
            return self.function(x)
        strides = [self.pick(1, 2) for _ in shape[2:]]
        frame = f"kernel_shape = {[2] * len(strides)}, strides = {strides}, pads = {[1] * 2 * len(strides)}"
        if self.rng.random() < 0.5:
            return f"MaxPool<{frame}>({x})"
        return f"Conv<{frame}>({x}, {self.constant(self.numbers([2, shape[1], *[2] * len(strides)], np.float32))})"

    def branch(self, x):
        total, test, first, second = (self.fresh() for _ in range(4))
        joined = f"Concat<axis = {self.axis(x)}>({x}, {x})"
        call = self.pick(f"Abs({x})", f"Transpose({x})", f"Mul({x}, {x})", joined)
        bodies = f"then_branch = a () => ({first}) {{ {first} = {call} }}, "
        bodies += f"else_branch = b () => ({second}) {{ {second} = Identity({x}) }}"
        return (
            f"{total} = Size({x}) {test} = Less({total}, {self.constant(self.pick(6, 20))})",
            f"If({test}) <{bodies}>",
        )

    def loop(self, x):
        if self.may_be_empty:
            return self.function(x)
        step, goes, state, still, result = (self.fresh() for _ in range(5))
        # A state keeps its rank, so its partner may have no more axes.
        partner = self.pick(*(name for name, sample in self.samples.items() if sample.ndim <= self.samples[x].ndim))
        work = f"{still} = Identity({goes}) {result} = {self.pick('Add', 'Max', 'Sub')}({state}, {partner})"
        ports = f"(int64 {step}, bool {goes}, {state}) => (bool {still}, {result})"
        return f'Loop({self.constant(self.pick(1, 2, 3))}, "", {x}) <body = c {ports} {{ {work} }}>'

    STEPS = (*[arithmetic, movement] * 4, *[function, cast, reduction, window] * 2, choice, branch, loop)
