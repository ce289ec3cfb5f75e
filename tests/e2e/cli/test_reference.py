"""The completions, in the real shells, and the manual page."""

import re

import pytest
from built import call
from harness import onnx2ir

pytestmark = pytest.mark.posix


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sim", ["simplify"]),
        ("model.onnx --compress-w", ["--compress-weights"]),
        ("convert --target 2022", ["2022.1", "2022.3"]),
        ("verify --tol", ["--tolerance"]),
        ("simplify --compress", []),
    ],
)
def test_bash_completes(line, words, tmp_path):
    script = f"""{onnx2ir("reference", "bash").stdout}
        COMP_WORDS=(onnx2ir {line}); COMP_CWORD={len(line.split())}
        _onnx2ir onnx2ir "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}" """
    assert call("bash", "-c", script, cwd=tmp_path).split() == words


def test_zsh_gets_each_flag_with_its_help():
    script = f"""_arguments() {{ print -rl -- "$@" }}; words=(onnx2ir convert --); CURRENT=3
        {onnx2ir("reference", "zsh").stdout}"""
    specifications = call("zsh", "-c", script).splitlines()
    assert (
        "*--compress-weights[Store the weights as integers, which needs no data]:int8|int4:(int8 int4)"
        in specifications
    )
    assert any("the model's own layout" in one for one in specifications)


def test_the_manual_page_lists_each_flag():
    page = call("groff", "-man", "-Tascii", "-P-cbou", "-rHY=0", "-ww", input=onnx2ir("reference", "man").stdout)
    for command in ("convert", "verify", "simplify"):
        flags = set(re.findall(r"--[-a-z]+", onnx2ir(command, "--help").stdout)) - {"--help", "--version"}
        assert [flag for flag in flags if flag not in page] == []
