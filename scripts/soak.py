#!/usr/bin/python3
"""soak BUILD [SECONDS]: records short-lived processes and threads for an hour, in three ways at
once, and fails unless each recorder's memory, mappings, descriptors and threads stay flat."""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The medians of the second and the last quarter may differ by this much.
ALLOWED_GROWTH = {'heap KiB': 1024, 'mappings': 8, 'descriptors': 2, 'threads': 1}
READINGS = 720


@dataclass
class Recorder:
    name: str
    process: 'subprocess.Popen[bytes]'
    readings: list[dict[str, int]] = field(default_factory=list)

    def read(self) -> None:
        proc = Path(f'/proc/{self.process.pid}')
        status = dict(line.split(':', 1) for line in (proc / 'status').read_text().splitlines())
        self.readings.append({
            'heap KiB': int(status['RssAnon'].split()[0]) + int(status['VmSwap'].split()[0]),
            'mappings': len((proc / 'maps').read_text().splitlines()),
            'descriptors': len(os.listdir(proc / 'fd')),
            'threads': int(status['Threads'])})

    def is_flat(self) -> bool:
        count = len(self.readings)
        quarters = [self.readings[count * i // 4:count * (i + 1) // 4] for i in range(4)]
        verdicts = []
        for what, allowed in ALLOWED_GROWTH.items():
            medians = [statistics.median_low(each[what] for each in part) for part in quarters]
            verdicts.append(medians[3] - medians[1] <= allowed)
            peak = max(each[what] for each in self.readings)
            print(f'{self.name:9}{what:12}', *(f'{value:8}' for value in [*medians, peak]),
                  '' if verdicts[-1] else ' GROWS')
        return all(verdicts)


def start_recorders(build: Path, seconds: int) -> list[Recorder]:
    every = max(seconds // 240, 1)
    rotate = ['--rotate', f'{every}s', '--keep', f'{8 * every}s', '--on-file', 'true']
    ways = {'launched': [*rotate, '--locks', './service', 'churn', '200'],
            'followed': [*rotate, '--name', f'^soak{os.getpid()}$'],
            'flight': ['--keep', f'{8 * every}s', './service', 'churn', '200']}
    return [Recorder(name, subprocess.Popen([build / 'krecord', '-q', '-o', f'{name}/', *options],
                                            start_new_session=True))
            for name, options in ways.items()]


def start_service() -> 'subprocess.Popen[bytes]':
    return subprocess.Popen([f'./soak{os.getpid()}', 'churn', '200'])


def stop(process: 'subprocess.Popen[bytes]') -> int:
    process.terminate()
    return process.wait()


def has_samples(build: Path, recorder: Recorder) -> bool:
    output = subprocess.check_output(
        [build / 'kreport', 'hotspots', '--format', 'json', '-i', recorder.name],
        stderr=subprocess.DEVNULL)
    samples: int = json.loads(output)['recording']['samples']
    print(f'{recorder.name}: {len(os.listdir(recorder.name))} files are left, '
          f'with {samples} samples')
    return samples > 0


def soak(build: Path, seconds: int) -> bool:
    service = start_service()
    recorders = start_recorders(build, seconds)
    try:
        for number in range(1, READINGS + 1):
            time.sleep(seconds / READINGS)
            for recorder in recorders:
                if recorder.process.poll() is not None:
                    sys.exit(f'soak: the recorder "{recorder.name}" has ended')
                recorder.read()
            if number % 12 == 0:
                stop(service)
                service = start_service()
            if number % 60 == 0:
                recorders[-1].process.send_signal(signal.SIGUSR1)
    finally:
        stop(service)
        for recorder in recorders:
            if recorder.process.poll() is None:
                os.killpg(recorder.process.pid, signal.SIGTERM)
                recorder.process.wait()
    print(f'{seconds} s. The medians of each quarter, and the peak:')
    return all([*(each.is_flat() for each in recorders),
                *(has_samples(build, each) for each in recorders)])


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory(prefix='kprof-soak-') as directory:
        os.chdir(directory)
        subprocess.run(['gcc', '-O2', '-g', '-pthread', '-D_GNU_SOURCE', f'-I{ROOT}', '-o',
                        'service', ROOT / 'tests/workloads/service.c'], check=True)
        os.link('service', f'soak{os.getpid()}')
        passed = soak(build, int(sys.argv[2]) if len(sys.argv) > 2 else 3600)
    print('soak:', 'flat' if passed else 'FAILED')
    sys.exit(not passed)


if __name__ == '__main__':
    main()
