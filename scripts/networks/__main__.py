"""The command line: python -m scripts.networks {list,build,check,table}."""

import argparse
import multiprocessing
import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

from . import steps, tables
from .case import Case
from .catalogue import NETWORKS
from .network import Group, Network
from .outcome import Outcome, Step, Verdict

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ONNX2IR", REPOSITORY / "build/onnx2ir")).absolute()
BASELINES = {
    Group.CLASSIC: [],
    Group.PUBLISHED: [Step.OPTIMISED_ORT, Step.OVC],
    Group.BENCHMARK: [Step.OVC],
    Group.CLASSICAL: [],
}
CONVERSIONS = {
    Group.CLASSIC: [Step.V11, Step.V7],
    Group.PUBLISHED: [Step.V11],
    Group.BENCHMARK: [Step.V11],
    Group.CLASSICAL: [Step.V11],
}


def perform(step: Step, case: Case, work: Callable[[], Outcome]) -> Outcome:
    """Do the work in a process of its own, so that a crash in a framework costs one cell of the table."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            outcome = pool.submit(work).result()
        except BrokenProcessPool:
            outcome = Outcome(Verdict.NOT_BUILT if step is Step.BUILD else Verdict.FAILS, "the process crashed")
    case.record(step, outcome)
    print(f"{case.folder.name:40} {step.value:6} {tables.shorten(str(outcome))}", flush=True)
    return outcome


def build(network: Network, case: Case, *, again: bool) -> bool:
    if again or not case.is_built:
        perform(Step.BUILD, case, partial(steps.build, network, case))
    if not case.is_built:
        return False
    for step in BASELINES[network.group]:
        if case.outcome(step) is None:
            perform(step, case, partial(steps.check, step, case, PROGRAM))
    return True


def check(network: Network, case: Case, *, version: int | None) -> bool:
    if not case.is_built:
        print(f"{network.name:40} is not built", flush=True)
        return False
    chosen = [step for step in CONVERSIONS[network.group] if version is None or step.value == f"v{version}"]
    outcomes = [perform(step, case, partial(steps.check, step, case, PROGRAM)) for step in chosen]
    return all(outcome.verdict is Verdict.MATCHES for outcome in outcomes)


def make_parser() -> argparse.ArgumentParser:
    cache = argparse.ArgumentParser(add_help=False)
    cache.add_argument("cache", type=Path, help="the folder that holds one case per network")
    choice = argparse.ArgumentParser(add_help=False)
    choice.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="networks whose name matches")
    choice.add_argument("--group", choices=[group.value for group in Group], help="networks of this group")

    parser = argparse.ArgumentParser(prog="python -m scripts.networks")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", parents=[choice], help="name the networks and their origins")
    building = commands.add_parser("build", parents=[cache, choice], help="export or download what the cache lacks")
    building.add_argument("--again", action="store_true", help="also replace the cases that exist")
    checking = commands.add_parser("check", parents=[cache, choice], help="convert, run and compare")
    checking.add_argument("--ir-version", type=int, choices=[7, 11], help="check only this version")
    table = commands.add_parser("table", parents=[cache], help="write the recorded results as Markdown")
    table.add_argument("-o", "--output", type=Path, default=REPOSITORY / "docs/networks.md")
    return parser


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_args()
    if arguments.command == "table":
        if not arguments.cache.is_dir():
            parser.error(f"{arguments.cache} is not a folder")
        arguments.output.write_text(tables.render(NETWORKS, arguments.cache), encoding="utf-8")
        return 0

    chosen = [n for n in NETWORKS if arguments.only.search(n.name) and arguments.group in (None, n.group.value)]
    if not chosen:
        parser.error("no network matches; `list` names them all")
    if arguments.command == "list":
        for network in chosen:
            print(f"{network.name:40} {network.group.value:10} {network.origin}")
        return 0

    if arguments.command == "build":
        action = partial(build, again=arguments.again)
    elif PROGRAM.is_file():
        action = partial(check, version=arguments.ir_version)
    else:
        parser.error(f"{PROGRAM} does not exist; build it, or set ONNX2IR")
    successes = sum(action(network, Case(arguments.cache.resolve() / network.name)) for network in chosen)
    print(f"{successes} of {len(chosen)} networks {'are built' if arguments.command == 'build' else 'match'}")
    return 0 if successes == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
