"""`--one-in=N` runs a sample of the tests, for builds that are too slow to run them all."""

import zlib
from collections import defaultdict


def pytest_addoption(parser):
    parser.addoption("--one-in", type=int, default=1, metavar="N", help="run every test, with one in N of its cases")


def pytest_collection_modifyitems(config, items):
    cases = defaultdict(list)
    for item in items:
        cases[item.path, item.originalname].append(item)
    chosen = set()
    for siblings in cases.values():
        # By a hash, since a fixed step would keep in step with a parameter, and always choose the same value of it.
        siblings.sort(key=lambda item: zlib.crc32(item.name.encode()))
        chosen.update(siblings[:: config.getoption("one_in")])
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = [item for item in items if item in chosen]
