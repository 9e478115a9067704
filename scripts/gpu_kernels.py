"""Counts what the CUDA kernels cost on sm_90, without a GPU. Usage: gpu_kernels.py FILE [PATTERN]

FILE is libopmark_cuda.so or an object file. docs/internals/cuda.md explains the figures.
"""

import os
import re
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

# The limits of one multiprocessor of an H100, and the size of our blocks.
REGISTERS, SHARED_BYTES, RESIDENT_THREADS, THREADS = 65536, 228 * 1024, 2048, 256
WIDTHS = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16}


@dataclass
class Kernel:
    name: str
    instructions: int
    bytes_moved: int
    registers: int
    shared_bytes: int
    spills: int  # instructions that read or write local memory

    @property
    def per_byte(self) -> float:
        return self.instructions / self.bytes_moved if self.bytes_moved else float("nan")

    @property
    def occupancy(self) -> float:
        """Registers are handed out in eights, and the system takes 1 KiB of each block's memory."""
        by_registers = REGISTERS // (THREADS * 8 * -(-self.registers // 8))
        by_memory = SHARED_BYTES // (self.shared_bytes + 1024)
        return min(1, min(by_registers, by_memory) * THREADS / RESIDENT_THREADS)


def _dump(path: Path, flag: str) -> str:
    """NVIDIA's wheels nvidia-cuda-cuobjdump and nvidia-cuda-nvdisasm have the tools."""
    wheels = Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin")
    env = {**os.environ, "PATH": os.pathsep.join([*map(str, wheels), os.environ["PATH"]])}
    return subprocess.check_output(["cuobjdump", "-arch", "sm_90", flag, path], env=env, text=True)


def _body(listing: str) -> list[str]:
    """The opcodes up to the last EXIT. Functions that are not inlined come after it."""
    opcodes = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?:@\S+ )?(\S+)", listing)
    return opcodes[: len(opcodes) - opcodes[::-1].index("EXIT")]


def _bytes_moved(opcode: str) -> int:
    kind, *modifiers = opcode.split(".")
    if kind not in ("LDG", "STG", "LD", "ST"):
        return 0
    return next((WIDTHS[each] for each in modifiers if each in WIDTHS), 4)


def kernels_of(path: Path) -> list[Kernel]:
    pattern = r"Function (\S+):\s+REG:(\d+) STACK:\d+ SHARED:(\d+)"
    resources = {name: rest for name, *rest in re.findall(pattern, _dump(path, "-res-usage"))}
    _, *parts = re.split(r"Function : (\S+)", _dump(path, "-sass"))
    symbols, listings = parts[::2], parts[1::2]
    names = subprocess.check_output(["c++filt", "-p", *symbols], text=True).splitlines()
    found = []
    for symbol, name, listing in zip(symbols, names, listings, strict=True):
        body, (registers, shared) = _body(listing), map(int, resources[symbol])
        short = re.sub(
            r"\(anonymous namespace\)::|\(om::\w+\)|\(om_dtype\)|om::|__nv_|__| (?=>)", "", name
        )
        moved, spills = sum(map(_bytes_moved, body)), sum(op[:3] in ("LDL", "STL") for op in body)
        found.append(Kernel(short, len(body), moved, registers, shared, spills))
    return sorted(found, key=lambda kernel: kernel.name)


def main(path: str, pattern: str = "") -> None:
    print("instructions  bytes  per byte  registers  spills  occupancy  kernel")
    for k in kernels_of(Path(path)):
        if re.search(pattern, k.name):
            print(
                f"{k.instructions:12} {k.bytes_moved:6} {k.per_byte:9.1f} {k.registers:10}"
                f" {k.spills:7} {k.occupancy:10.0%}  {k.name}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
