"""What the tools must say of a golden recording, kept as NAME.json beside NAME.data.

    expected.py write RECORDING...             stores the output of each view that has data
    expected.py check PREFIX RECORDING...      checks the stored commands that start with PREFIX

Fields may be added to the output, but none may go or change.
"""
import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterator

COMMANDS = [
    "kreport info",
    "kreport hotspots -n 12",
    "kreport hotspots -n 3 -e page-faults",
    "kreport hotspots -n 8 --by line",
    "kreport hotspots --by thread",
    "kreport hotspots --by cpu",
    "kreport folded -n 12",
    "kreport samples -n 12",
    "kreport timeline -n 3 --interval 250ms",
    "kreport system",
    "kreport system --by cpu",
    "kreport locks",
    "kreport locks --by function",
    "kreport waits",
    "kreport heap",
    "kreport heap --by size",
    "kreport leaks",
    "kreport topdown",
    "kreport topdown -n 12 --by function",
    "kreport branches -n 8",
    "kreport memory-errors",
    "kreport data -n 6",
    "kreport data -n 3 --by cacheline",
    "kreport data -n 6 --by site",
    "kreport data --by node",
    "kreport gc",
    "kreport io -n 8",
    "kreport io --by device",
    "kreport drops",
    "kreport capacity",
    "kreport stat",
    "kannotate source hot@bare.c",
    "kannotate asm hot@bare.c",
]
# Sentences for people may be reworded, and objdump's spelling varies.
UNSTABLE = {"warnings", "explanation", "title", "remedy", "description", "remark"}
ASM_FIELDS = ("address", "file", "line", "self_samples", "total_samples", "inlined_from")


def stable_part(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: stable_part(each) for key, each in value.items() if key not in UNSTABLE}
    return [stable_part(each) for each in value] if isinstance(value, list) else value


def run(command: str, recording: Path, quiet: bool = False) -> Any:
    """The stable part of the command's JSON, or None if the recording has nothing for it."""
    result = subprocess.run([*command.split(), "-i", recording.name, "--format", "json"],
                            cwd=recording.parent, capture_output=True, encoding="utf-8")
    if result.returncode:
        if not quiet:
            print(f"{recording.name}: {command}: {result.stderr}", end="", file=sys.stderr)
        return None
    if " samples" in command:
        return {"rows": [json.loads(line) for line in result.stdout.splitlines()]}
    document = json.loads(result.stdout)
    if " asm" in command:
        document["rows"] = [{key: row[key] for key in ASM_FIELDS}
                            for row in document["rows"] if row["total_samples"]]
    if " info" in command:
        document["warning_codes"] = {each["code"]: True for each in document["warnings"]}
    else:
        del document["recording"]
    return stable_part(document)


def is_close(expected: Any, actual: Any) -> bool:
    """Allows for the last digit of a computed figure, which another CPU may round otherwise."""
    if {type(expected), type(actual)} <= {int, float}:
        rounding = 0.0011 if float in (type(expected), type(actual)) else int(expected > 10000)
        return math.isclose(expected, actual, rel_tol=0, abs_tol=rounding)
    return type(expected) is type(actual) and bool(expected == actual)


def differences(expected: Any, actual: Any, place: str) -> Iterator[str]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            if key in actual:
                yield from differences(value, actual[key], f"{place}.{key}")
            else:
                yield f"{place}.{key} is gone"
    elif isinstance(expected, list) and isinstance(actual, list):
        if len(expected) != len(actual):
            yield f"{place} has {len(actual)} items, not {len(expected)}"
        for index, (left, right) in enumerate(zip(expected, actual)):
            yield from differences(left, right, f"{place}[{index}]")
    elif not is_close(expected, actual):
        yield f"{place} is {actual!r}, not {expected!r:.200}"


def write(recording: Path) -> None:
    outputs = {command: output for command in COMMANDS
               if (output := run(command, recording, quiet=True))}
    text = json.dumps(outputs, separators=(",", ":")).replace("},{", "},\n{")
    for command in outputs:
        text = text.replace(f',"{command}":', f',\n\n"{command}":')
    recording.with_suffix(".json").write_text(text + "\n", encoding="utf-8")


def check(prefix: str, recording: Path) -> Iterator[str]:
    stored = json.loads(recording.with_suffix(".json").read_bytes())
    commands = [command for command in stored if command.startswith(prefix)]
    if not commands:
        yield f"{recording.name} has no command that starts with {prefix}"
    for command in commands:
        yield from differences(stored[command], run(command, recording),
                               f"{recording.name}: {command}: ")


if __name__ == "__main__":
    if sys.argv[1] == "write":
        for path in sys.argv[2:]:
            write(Path(path))
    else:
        found = [line for path in sys.argv[3:] for line in check(sys.argv[2], Path(path))]
        sys.exit("\n".join(found[:40]) or None)
