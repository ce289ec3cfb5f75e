"""How much of a model's files is read, as the kernel sees it."""

import ctypes
import mmap
import os
import struct

import numpy as np
import onnx
import pytest
from harness import model, noise, onnx2ir, save

LIBC = ctypes.CDLL(None, use_errno=True)


def count_opens(path, work):
    in_open = 0x20
    with open(LIBC.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        # Equal events in a row would be merged, so the folder's are put between the file's.
        LIBC.inotify_add_watch(events.fileno(), bytes(path.parent), in_open)
        watch = LIBC.inotify_add_watch(events.fileno(), bytes(path), in_open)
        assert watch >= 0, os.strerror(ctypes.get_errno())
        work()
        return events.read(1 << 20).count(struct.pack("iIII", watch, in_open, 0, 0))


def network(body):
    return model(f"(float[N,4] x) => (y) {{ r = MatMul(x, w) {body} }}", domains=["acme"], w=noise(4, 4))


@pytest.mark.parametrize("command", ["convert", "coverage"])
@pytest.mark.parametrize(
    ("body", "flags", "status"),
    [
        ("y = Relu(r)", [], 0),
        ("y = Relu(r)", ["--ir-version=7", "--batch=2", "--fp16", "--scale=2", "--output=r"], 0),
        ("d = Cast<to = 11>(r) y = Sin(d)", [], 0),
        ("y = NonZero(r)", ["--ir-version=7", "--batch=2"], 1),
        ("u = acme.Warp(r) y = Relu(u)", [], 1),
    ],
    ids=["plain", "edited", "warned of", "refused by the target", "unknown operator"],
)
@pytest.mark.posix
def test_the_model_is_opened_once(command, body, flags, status, tmp_path):
    path = save(network(body), tmp_path)
    assert count_opens(path, lambda: onnx2ir(command, path, *flags, status=status, cwd=tmp_path)) == 1


def pages_in_memory(path):
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as mapped:
        pages = (ctypes.c_ubyte * (len(mapped) // mmap.PAGESIZE))()
        assert LIBC.mincore(ctypes.byref(ctypes.c_char.from_buffer(mapped)), ctypes.c_size_t(len(mapped)), pages) == 0
        return sum(page & 1 for page in pages)


def with_unread_weights(proto, folder, **shapes):
    """The weights are a hole in a file, so none of its pages is in memory before it is read."""
    size = 0
    for name, shape in shapes.items():
        tensor = proto.graph.initializer.add(name=name, data_type=onnx.TensorProto.FLOAT, dims=shape)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        length = 4 * np.prod(shape)
        for key, value in {"location": "weights", "offset": size, "length": length}.items():
            tensor.external_data.add(key=key, value=str(value))
        size += length
    with open(folder / "weights", "wb") as file:
        file.truncate(size)
    return save(proto, folder)


@pytest.mark.parametrize("flags", [[], ["--fp16"], ["--ir-version=7"], ["--mean_values=x[1]", "--scale_values=x[2]"]])
@pytest.mark.posix
def test_coverage_reads_no_large_weights(flags, tmp_path):
    proto = model(
        """(float[1,512,3,3] x, int32[1] token) => (float[1,1024] y) {
          shifted = Add(x, k) c = Conv(shifted, w) n = BatchNormalization(c, k1, k1, k1, k1) flat = Flatten(n)
          embedded = Gather(table, token) sum = Add(flat, embedded)
          g = Gemm<alpha = 2.0, transB = 1>(sum, square) turned = Transpose(square) m = MatMul(g, turned)
          y = MatMul(m, tied) }""",
        k=noise(512, 1, 1),
        k1=abs(noise(512)),
    )
    path = with_unread_weights(
        proto, tmp_path, w=(512, 512, 3, 3), table=(1024, 512), square=(512, 512), tied=(512, 1024)
    )
    onnx2ir("coverage", path, *flags)
    assert pages_in_memory(tmp_path / "weights") == 0
    onnx2ir(path, "-o", tmp_path, *flags)
    assert pages_in_memory(tmp_path / "weights") > 0
