#!/usr/bin/env python3
"""check_structure.py [ROOT]: prints what breaks the rules of the source tree, and exits 1 if any.

- Includes between folders run one way.
- No tool includes another, and common includes no tool.
- No two structs or unions share a name, so that a search or a debugger finds the one meant.
"""
import os
import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

LIBRARY = "common"
TOOLS = ("record", "report", "annotate")

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""",
                                re.DOTALL)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)
DEFINITION = re.compile(r"\b(?:struct|union)\s+(?:__attribute__\(\(.*?\)\)\s+)?(\w+)\s*\{")


class Include(NamedTuple):
    source: Path
    header: Path

    def __str__(self) -> str:
        return f"{self.source} includes {self.header}"


# For each folder, the others that it includes from, with one example of each.
Graph = dict[Path, dict[Path, Include]]


def read_sources(root: Path) -> dict[Path, str]:
    """The text of each file, without its comments."""
    def keep_literal(match: re.Match[str]) -> str:
        return " " if match[0].startswith("/") else match[0]

    return {path.relative_to(root): COMMENT_OR_LITERAL.sub(keep_literal, path.read_text("utf-8"))
            for top in (LIBRARY, *TOOLS) for path in sorted((root / top).rglob("*.[ch]"))}


def find_includes(sources: dict[Path, str]) -> Iterator[Include]:
    """Those of our own files. As for the compiler, one beside the source comes first."""
    for source, text in sources.items():
        for name in INCLUDE.findall(text):
            places = (Path(os.path.normpath(start / name)) for start in (source.parent, Path()))
            header = next((place for place in places if place in sources), None)
            if header:
                yield Include(source, header)


def crossings(includes: list[Include]) -> Iterator[str]:
    for include in includes:
        user, owner = include.source.parts[0], include.header.parts[0]
        if owner not in (user, LIBRARY):
            yield f"{user} must not include from {owner}: {include}"


def shortest_cycle(graph: Graph, start: Path) -> list[Include]:
    """The includes that lead from the folder back to it; or none."""
    routes: deque[tuple[Path, list[Include]]] = deque([(start, [])])
    seen = {start}
    while routes:
        folder, route = routes.popleft()
        for following, include in graph.get(folder, {}).items():
            if following == start:
                return [*route, include]
            if following not in seen:
                seen.add(following)
                routes.append((following, [*route, include]))
    return []


def cycles(includes: list[Include]) -> Iterator[str]:
    graph: Graph = defaultdict(dict)
    for include in includes:
        if include.source.parent != include.header.parent:
            graph[include.source.parent].setdefault(include.header.parent, include)
    reported: set[Path] = set()
    for folder in sorted(graph):
        cycle = [] if folder in reported else shortest_cycle(graph, folder)
        reported.update(include.source.parent for include in cycle)
        if cycle:
            yield "folders include each other: " + "; ".join(map(str, cycle))


def namesakes(sources: dict[Path, str]) -> Iterator[str]:
    places: dict[str, list[Path]] = defaultdict(list)
    for path, text in sources.items():
        for name in set(DEFINITION.findall(COMMENT_OR_LITERAL.sub(" ", text))):
            places[name].append(path)
    for name, paths in sorted(places.items()):
        if len(paths) > 1:
            yield f"struct {name} is defined more than once: " + ", ".join(map(str, paths))


def main(arguments: list[str]) -> int:
    root = Path(arguments[0]) if arguments else Path(__file__).resolve().parent.parent
    sources = read_sources(root)
    includes = list(find_includes(sources))
    faults = [*crossings(includes), *cycles(includes), *namesakes(sources)]
    if not sources:
        faults.append(f"found no sources in {root}")
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
