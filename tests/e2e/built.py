"""What the build leaves beside the program: the libraries and the Python module."""

import os
import subprocess
import sys

import pytest
from harness import PROGRAM

BUILD = PROGRAM.parent
PACKAGE_FOLDER = BUILD / "python"
COMPILER = os.environ.get("CXX", "c++")


def call(*command, status=0, **options):
    """Run another program than ours, expecting this exit status, and return what it prints."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def python_module():
    """Skips the tests that ask for it, if it is not built."""
    sys.path.insert(0, str(PACKAGE_FOLDER))
    pytest.importorskip("onnx2ir._native", reason="build with -DONNX2IR_BUILD_PYTHON=ON")
    return sys.modules["onnx2ir"]
