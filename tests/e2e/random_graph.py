"""Seeded random models, rich in patterns that the passes fuse and in near misses that they must not."""

import math

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class RandomGraph:
    """Grows a graph step by step. Shapes here are those of the sample input, whose batch size may be dynamic."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.opset = self.pick([11, 13, 17])
        self.dynamic = self.chance(0.4)
        self.nodes, self.initializers, self.shapes, self.weights = [], [], {}, {}
        self.shapes["x"] = (self.number(1, 3), self.pick([2, 4, 6]), self.number(4, 8), self.number(4, 8))
        last = "x"
        for _ in range(self.number(3, 12)):
            # Going back to an earlier value gives it a second consumer.
            source = self.pick(list(self.shapes)) if self.chance(0.15) else last
            last = self.pick(self.STEPS)(self, source) or last
        extra = [name for name in self.shapes if name not in ("x", last) and self.chance(0.12)]
        self.outputs = [self.node("Identity", [last], self.shapes[last]), *extra]

    def model(self):
        first, *rest = self.shapes["x"]
        source = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch" if self.dynamic else first, *rest])
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "random", [source], outputs, self.initializers)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", self.opset)])

    def feed(self):
        return {"x": self.rng.standard_normal(self.shapes["x"]).astype(np.float32)}

    def number(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, choices):
        return choices[self.number(0, len(choices) - 1)]

    def constant(self, values, dtype=np.float32):
        name = f"k{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def ints(self, *values):
        return self.constant(values, np.int64)

    def factor(self, shape):
        """Of either sign, and away from zero."""
        return self.constant(self.rng.uniform(0.5, 1.5, shape) * self.rng.choice([-1, 1], shape))

    def weight(self, shape, fan_in):
        """Often one that is in use already."""
        if shape not in self.weights or self.chance(0.5):
            self.weights[shape] = self.constant(self.rng.standard_normal(shape) / math.sqrt(fan_in))
        return self.weights[shape]

    def node(self, op, inputs, shape=None, **attributes):
        """With a shape, the result is a float tensor that later steps may use."""
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        if shape is not None:
            self.shapes[name] = tuple(shape)
        return name

    def with_axes(self, op, x, axes, shape, **attributes):
        if self.opset >= 13 and op in ("Squeeze", "Unsqueeze", "ReduceSum"):
            return self.node(op, [x, self.ints(*axes)], shape, **attributes)
        return self.node(op, [x], shape, axes=axes, **attributes)

    # The steps. Each returns its result, or None if it does not suit the shape of x. All leave axis 0 alone.

    def convolution(self, x):
        batch, channels, *sizes = self.shapes[x]
        if not 1 <= len(sizes) <= 2:
            return None
        groups = self.pick([g for g in (1, 1, 2, channels) if channels % g == 0])
        filters = groups * self.pick([1, 2, 3] if groups > 2 else [1, 2, 3, 48])
        kernel = [self.number(1, min(3, size)) for size in sizes]
        strides = [self.pick([1, 1, 2]) for _ in sizes]
        pads = [self.number(0, k - 1) for k in kernel * 2] if self.chance(0.5) else [0] * 2 * len(sizes)
        margins = [sum(pads[axis :: len(sizes)]) for axis in range(len(sizes))]
        axes = list(zip(sizes, kernel, strides, margins, strict=True))
        if self.chance(0.3):
            op, shape = "ConvTranspose", (channels, filters // groups, *kernel)
            result = [(size - 1) * stride + k - margin for size, k, stride, margin in axes]
        else:
            op, shape = "Conv", (filters, channels // groups, *kernel)
            result = [(size + margin - k) // stride + 1 for size, k, stride, margin in axes]
        if min(result) < 1 or max(result) > 40:
            return None
        inputs = [x, self.weight(shape, channels // groups * math.prod(kernel))]
        inputs += [self.factor([filters])] if self.chance(0.5) else []
        return self.node(op, inputs, (batch, filters, *result), group=groups, strides=strides, pads=pads)

    def product(self, x):
        *rows, inner = self.shapes[x]
        columns = self.pick([inner, self.number(1, 6)])
        if columns * inner > 100_000:
            return None
        if len(rows) == 1 and self.chance(0.6):
            flipped = self.chance(0.5)
            weights = self.weight((columns, inner) if flipped else (inner, columns), inner)
            addend = self.factor(self.pick([[columns], [1, columns], [1]]))
            scales = {"alpha": self.pick([1.0, 0.5]), "beta": self.pick([1.0, 2.0])}
            return self.node("Gemm", [x, weights, addend], (*rows, columns), transB=int(flipped), **scales)
        if self.chance(0.3):
            weights = self.node("Transpose", [self.weight((columns, inner), inner)])
        else:
            weights = self.weight((inner, columns), inner)
        return self.node("MatMul", [x, weights], (*rows, columns))

    def batch_norm(self, x):
        channels = self.shapes[x][1]
        variance = self.constant(self.rng.uniform(0.5, 2, channels))
        return self.node(
            "BatchNormalization", [x, *(self.factor([channels]) for _ in range(3)), variance], self.shapes[x]
        )

    def arithmetic(self, x):
        shape = self.shapes[x]
        axis = self.pick([1, 1, len(shape) - 1, self.number(1, len(shape) - 1)])
        varied = [self.pick([2, 1, 1, 1]) if shape[axis] == 1 else shape[axis]] + [1] * (len(shape) - axis - 1)
        dims = self.pick([varied, varied, [1] * axis + varied, [], list(shape[1:])])
        op = self.pick(["Add", "Mul", "Sub", "Div"])
        operand = self.constant(np.full(dims, op in ("Mul", "Div"))) if self.chance(0.1) else self.factor(dims)
        inputs = [operand, x] if op != "Div" and self.chance(0.3) else [x, operand]
        return self.node(op, inputs, np.broadcast_shapes(shape, tuple(dims)))

    def join(self, x):
        other = self.pick([name for name, shape in self.shapes.items() if shape == self.shapes[x]])
        if self.chance(0.7):
            return self.node(self.pick(["Add", "Sub", "Max"]), [x, other], self.shapes[x])
        batch, channels, *rest = self.shapes[x]
        return self.node("Concat", [x, other], (batch, 2 * channels, *rest), axis=1)

    def activation(self, x):
        return self.node(self.pick(["Relu", "Tanh", "Sigmoid", "LeakyRelu", "Neg", "Dropout"]), [x], self.shapes[x])

    def softmax(self, x):
        return self.node("Softmax", [x], self.shapes[x], axis=self.number(1, len(self.shapes[x]) - 1))

    def pad(self, x):
        shape = self.shapes[x]
        mode = self.pick(["constant", "constant", "edge", "reflect"])
        first = 1 if mode == "constant" and self.chance(0.2) else 2
        pads = [self.number(0, min(2, size - 1)) * (axis >= first) for _ in "ab" for axis, size in enumerate(shape)]
        inputs = [x, self.ints(*pads), self.constant(self.pick([0, 0, 0, 1]))]
        return self.node(
            "Pad", inputs, [size + sum(pads[axis :: len(shape)]) for axis, size in enumerate(shape)], mode=mode
        )

    def pooling(self, x):
        batch, channels, *sizes = self.shapes[x]
        if len(sizes) != 2 or min(sizes) < 3:
            return None
        kernel, stride, pad, ceil = self.number(2, 3), self.number(1, 2), self.number(0, 1), self.number(0, 1)
        steps = [(size + 2 * pad - kernel + ceil * (stride - 1)) // stride for size in sizes]
        if any(step * stride >= size + pad for step, size in zip(steps, sizes, strict=True)):
            return None  # ONNX's shape inference and ONNX Runtime disagree about such a window in these opsets.
        window = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [pad] * 4, "ceil_mode": ceil}
        shape = (batch, channels, *(step + 1 for step in steps))
        if self.chance(0.5):
            return self.node("MaxPool", [x], shape, **window)
        return self.node("AveragePool", [x], shape, count_include_pad=self.number(0, 1), **window)

    def reduction(self, x):
        shape = self.shapes[x]
        axis = self.number(1, len(shape) - 1)
        keep = len(shape) == 2 or self.chance(0.5)
        result = (*shape[:axis], *[1] * keep, *shape[axis + 1 :])
        return self.with_axes(self.pick(["ReduceMean", "ReduceMax"]), x, [axis], result, keepdims=int(keep))

    def transpose(self, x):
        order = [0, *(int(axis) + 1 for axis in self.rng.permutation(len(self.shapes[x]) - 1))]
        return self.node("Transpose", [x], [self.shapes[x][axis] for axis in order], perm=order)

    def reshape(self, x):
        batch, *rest = self.shapes[x]
        count, sizes = math.prod(rest), []
        for _ in range(self.number(0, 2)):
            sizes.append(self.pick([size for size in range(1, 9) if count % size == 0]))
            count //= sizes[-1]
        sizes.append(count)
        if self.chance(0.5):
            target = self.ints(*self.pick([(0, *sizes), (-1, *sizes), (0, *sizes[:-1], -1)]))
        else:
            first = self.node("Gather", [self.node("Shape", [x]), self.ints(0)])
            target = self.node("Concat", [first, self.ints(*sizes)], axis=0)
        return self.node("Reshape", [x, target], (batch, *sizes))

    def unit_axis(self, x):
        shape = self.shapes[x]
        if 1 in shape[1:] and len(shape) > 2:
            axis = shape.index(1, 1)
            return self.with_axes("Squeeze", x, [axis], shape[:axis] + shape[axis + 1 :])
        axis = self.number(1, len(shape))
        return self.with_axes("Unsqueeze", x, [axis], (*shape[:axis], 1, *shape[axis:])) if len(shape) < 5 else None

    def slice(self, x):
        shape = list(self.shapes[x])
        axis = self.number(1, len(shape) - 1)
        start, end, step = self.pick([(0, 2**31, 1), (1, 99, 1), (0, -1, 1), (0, 99, 2), (-1, -(2**31), -1)])
        shape[axis] = len(range(shape[axis])[start:end:step])
        return self.node("Slice", [x, *map(self.ints, (start, end, axis, step))], shape) if shape[axis] else None

    STEPS = (
        *[convolution, arithmetic] * 4,
        *[batch_norm, product, reshape, transpose, pad] * 2,
        *[join, activation, softmax, pooling, reduction, unit_axis, slice],
    )
