"""Prints the tables of lines of some large modules, each with the lines that Python finds in it."""
import argparse
import dis
import sys
import typing
from asyncio import base_events


def describe(code):
    table = code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab
    if hasattr(code, "co_lines"):
        starts = [(start, line) for start, end, line in code.co_lines() if line and start < end]
    else:
        starts = list(dis.findlinestarts(code))
    print(sys.version_info.minor, code.co_firstlineno, len(table), *table, len(starts),
          *("%d %d" % (start // 2, line) for start, line in starts))
    for constant in code.co_consts:
        if hasattr(constant, "co_code"):
            describe(constant)


for module in argparse, typing, base_events:
    with open(module.__file__, "rb") as source:
        describe(compile(source.read(), module.__file__, "exec"))
