"""The messages between the command and a worker, and the constants that both sides share.

tool/model/protocol.h defines and explains them, and a test holds this file to that one.
"""

from __future__ import annotations

import json
import os
import socket
import sys
from dataclasses import dataclass, field
from typing import Any

WORKER_CHANNEL_FD = 3
WORKER_SOURCE_FD = 4
MAX_COPIES = 64
FENCE_BYTES = 1 << 20
HUGE_TENSOR_BYTES = 4 << 20
HUGE_PAGE_BYTES = 2 << 20
HEAP_MAPPED_BYTES = 32 << 20
HEAP_FIRST_BYTES = 8 << 20
CACHE_LINE_BYTES = 64
POISON_NAN = 0xFF
POISON_NUMBER = 0x7B
FIRST_TOUCH_BYTE = 0x5A
MARK_HALF = -0x5A5A5B
MARKS_PER_OUTPUT = 8
CLOCK_TRIALS = 101
MOST_GAP_BYTES = 16 << 20

TIMEOUT_VARIABLE = "OPMARK_WORKER_TIMEOUT"
GPU_INDEX_VARIABLE = "OPMARK_WORKER_GPU"
GPU_MODULE_VARIABLE = "OPMARK_WORKER_GPU_MODULE"
TF32_VARIABLE = "OPMARK_WORKER_TF32"

Json = dict[str, Any]


@dataclass
class Message:
    """A request is decoded by its constructor, which refuses a field that it does not know."""

    def encoded(self) -> Json:
        """Without the fields that are false, 0 or None."""
        return {name: value for name, value in vars(self).items() if value not in (None, 0)}


@dataclass
class Greeting(Message):
    version: str | None = None
    operators: list[str] | None = None
    threads: int | None = None
    python: str | None = None
    gpu: Json | None = None


@dataclass
class StartFailure(Message):
    missing: str | None = None
    elsewhere: str | None = None
    failed: str | None = None


@dataclass
class RequestFailure(Message):
    unsupported: str | None = None
    skipped: str | None = None
    wrong: str | None = None
    crashed: str | None = None
    broken: bool = False


@dataclass
class WireTensor(Message):
    name: str
    dtype: str = "uint8"
    shape: list[int] = field(default_factory=list)
    strides: list[int] = field(default_factory=list)
    bytes: int = 0
    touched: int = 0
    absent: bool = False
    in_list: bool = False
    empty_list: bool = False
    updated: bool = False
    twin: int = 0
    constant: bool = False
    cold: bool = False
    varied: bool = False
    optional: bool = False


@dataclass
class LoadRequest(Message):
    op: str
    params: Json
    keywords: list[str]
    inputs: list[Json]
    outputs: list[Json]
    fresh: bool = False
    seed: int = 0
    cold: bool = False
    copies: int = 1
    evict_bytes: int = 0
    tf32: bool = False
    small_pages: bool = False
    names: list[str] = field(default_factory=list)
    call: Any = None


@dataclass
class LoadReply(Message):
    tensors: list[int]
    fragmented: bool


@dataclass
class PrepareRequest(Message):
    written: list[list[int]] = field(default_factory=list)


@dataclass
class PrepareReply(Message):
    method: str | None = None
    allocates: bool = False
    threads: int | None = None


@dataclass
class TimeRequest(Message):
    written: list[list[int]] = field(default_factory=list)
    warm_calls: int = 0
    calls: int = 0
    calls_per_batch: int = 0
    is_sample: bool = False
    will_check: bool = False
    poison: bool = False
    use_given: bool = False
    pause: bool = False
    slowdown: float = 0
    gap_bytes: int = 0
    gap_step: int = 0


@dataclass
class TimeReply(Message):
    batches_ns: list[float]
    restoring_ns: float
    faults: int
    tensors: list[int]
    ungated: bool
    method: str | None
    throttled: bool = False
    gpu_bytes: int = 0


@dataclass
class UnloadReply(Message):
    hoards: bool = False


@dataclass
class Declaration(Message):
    operators: list[str]
    name: str | None = None
    params: list[Json] | None = None
    cases: list[str] | None = None
    implementations: list[str] | None = None
    group: str | None = None
    generic: str | None = None
    summary: str | None = None
    signature: str | None = None
    others: list[Json] | None = None


@dataclass
class WireParam(Message):
    name: str
    kind: str
    fallback: str | None = None
    choices: list[str] | None = None
    optional: bool = False
    keyword: bool = False
    of_schema: bool = False
    nullable: bool = False
    length: int = 0
    role: str | None = None


@dataclass
class ReferenceRequest(Message):
    params: Json = field(default_factory=dict)
    seed: int = 0
    op: str = ""
    cell: int = 0
    event: Any = None
    definition: Any = None


@dataclass
class MatchReply(Message):
    found: Json


@dataclass
class FindReply(Message):
    overloads: list[Json] | None = None
    names: list[str] | None = None
    refused: str | None = None


@dataclass
class DescribeReply(Message):
    inputs: list[Json] | None = None
    outputs: list[Json] | None = None
    bytes: float | None = None
    flops: float | None = None
    flops_dtype: str | None = None
    params: Json | None = None
    call: Any = None
    note: str | None = None
    checked: str | None = None
    check_bytes: int = 0
    tf32: bool = False
    own_values: bool = False
    only_writes: bool = False
    refused: str | None = None

    def encoded(self) -> Json:
        """An operator can move 0 bytes."""
        return super().encoded() | ({} if self.bytes is None else {"bytes": self.bytes})


@dataclass
class FillReply(Message):
    inputs: list[int]
    outputs: list[int]


@dataclass
class CheckReply(Message):
    error: float
    mismatch: str | None
    undecided: bool = False
    checked: str | None = None


@dataclass
class VariantsReply(Message):
    variants: list[str]


def frozen_params(params: Json) -> Json:
    """Users' functions get lists of numbers as tuples."""
    return {k: tuple(value) if isinstance(value, list) else value for k, value in params.items()}


class Channel:
    """One line of JSON per message."""

    def __init__(self) -> None:
        os.set_inheritable(WORKER_CHANNEL_FD, False)
        self.socket = socket.socket(fileno=WORKER_CHANNEL_FD)
        self.lines = self.socket.makefile("rb")
        self.owner = os.getpid()

    def send(self, message: Json) -> None:
        if os.getpid() != self.owner:  # a backend's fork has returned into the worker's loop
            os._exit(0)
        sys.stdout.flush()
        text = json.dumps(message, ensure_ascii=False).replace("\\u0000", " ")
        self.socket.sendall(text.encode(errors="replace") + b"\n")

    def receive(self) -> Json | None:
        line = self.lines.readline()
        return json.loads(line) if line else None
