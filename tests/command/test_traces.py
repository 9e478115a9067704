"""The files of profiler traces: their forms, limits and faults. None of this starts PyTorch."""

import gzip
import json
import random
import subprocess

import pytest
from declared import operators
from made_up_traces import (
    COVERAGE,
    EVENTS,
    IDS,
    NO_PYTHON,
    TRACE,
    coverage_of,
    cumsum,
    event,
    replayed,
    sum_of,
)
from support import ENVIRONMENT, OPMARK, ROOT, listed, opmark, refusal


@pytest.fixture(autouse=True)
def without_pytorch(monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "OPMARK_PYTHON", NO_PYTHON)


def as_pytorch_writes(events, text="plain"):
    """PyTorch's layout, with this text unescaped in a label, the stacks and the metadata."""

    def write(e):
        name = text if e.get("cat") == "user_annotation" else e["name"]
        return (
            f'\n  {{\n    "ph": "{e["ph"]}", "cat": "{e.get("cat")}", "name": "{name}", '
            f'"pid": 1, "tid": {e["tid"]},\n    "ts": {e.get("ts", 0)}, "dur": {e.get("dur", 0)},\n'
            f'    "args": {{\n      "External id": 1,"Call stack": "{text}", '
            f"{json.dumps({**e['args'], 'Ev Idx': 0})[1:-1]}\n    }}\n  }}"
        )

    return (
        f'\n{{\n  "schemaVersion": 1,\n  "{text}": {text},\n  "traceEvents": ['
        f'{",".join(map(write, events))}\n  ],\n  "traceName": "{text}"\n}}'
    )


@pytest.mark.parametrize(
    "content",
    [
        TRACE,
        TRACE.replace("\n", "\r\n"),
        TRACE.encode("utf-8-sig"),
        f"\n\n{TRACE}\n\n",
        gzip.compress(TRACE.encode("utf-8-sig")),
        gzip.compress(TRACE[:99].encode()) + gzip.compress(TRACE[99:].encode()),
        TRACE.replace('"t"', '"caf\xe9"').encode("latin-1"),
        json.dumps({"traceEvents": EVENTS}, sort_keys=True),
        EVENTS,
        [{**e, "ts": str(e.get("ts", 0) + 1_790_000_000_000_000)} for e in EVENTS],
        [*EVENTS[3:], *EVENTS[:3]],
        TRACE.replace("cpu_op", "Operator"),
        json.dumps({"loss": [float("nan"), float("-inf")], "traceEvents": EVENTS}),
        json.dumps(EVENTS).replace("step", "\x00\x01\t\\q\\u12"),
        json.dumps(EVENTS, indent=2),
        json.dumps(json.loads(TRACE), indent=2),
        as_pytorch_writes(EVENTS),
        as_pytorch_writes(EVENTS).replace("\n", "\r\n"),
    ],
    ids=range(18),
)
def test_other_forms_give_the_same_cases_and_coverage(saved, content):
    path = saved(content)
    assert listed(path) == IDS
    assert coverage_of(path) == COVERAGE


def test_a_trace_of_many_blocks_may_come_through_a_pipe():
    filler = json.dumps({"ph": "M", "name": "x" * 100_000}) + ",\n"
    text = f"[{filler * 200}{json.dumps(EVENTS)[1:]}"
    assert opmark("list", "/dev/stdin", input=text).stdout.splitlines() == IDS
    assert "/dev/stdin:201:" in refusal("list", "/dev/stdin", input=text[:-1])


def test_any_text_may_stand_where_pytorch_pastes_it(saved):
    draw = random.Random(2)
    pieces = [*'""\\,: []{}u\n\r\x01\xff', '", "pid": ', '": "', '", "', '"},', "nan", "\0."]
    for _ in range(60):
        text = "".join(draw.choices(pieces, k=draw.randrange(12))).replace("\n}", "")
        path = saved(as_pytorch_writes(EVENTS, text).encode("latin-1"))
        assert coverage_of(path) == COVERAGE, text


def test_unescaped_text_may_lie_across_blocks(saved, tmp_path):
    calls = [cumsum(start, 1) for start in range(400)]
    path = saved(as_pytorch_writes(calls, '"a", \\' * 20_000))
    assert path.stat().st_size > 32 << 20
    assert replayed(tmp_path, path)[sum_of(4)]["count"] == 400


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('cumsum", "pid": 1, "tid": 2', 'cumsum, "pid": 1, "tid": 2'),
        ('"dur": 9.5', '"dur": 9,5'),
        ("[[6], [], []]", "[[6], [, []]"),
        ('"Input Dims": [[6]', '"Input Dims: [[6]'),
        ('"Input Dims": [[6]', '"Input Dims" [[6]'),
        ('"External id": 1,', '"External id": 1'),
        ('"External id": 1,', '"External id: 1,'),
        ('stack": "a', 'stack": "\0\0\0\0'),
        ('"aten::cat"', '"aten\0\0\0\0\0"'),
    ],
    ids=range(9),
)
def test_damage_beside_unescaped_text_is_refused_with_its_line(saved, old, new):
    text = as_pytorch_writes(EVENTS, 'a "b"')
    line = text[: text.index(old)].count("\n") + 1
    path = saved(text.replace(old, new))
    assert f"{path}:{line}:" in refusal("list", path)


def test_a_trace_with_unescaped_text_is_refused_wherever_it_is_cut(saved):
    text = as_pytorch_writes(EVENTS, 'a "b"')
    for end in [*range(40, len(text), 37), len(text) - 1]:
        path = saved(text[:end])
        message = refusal("list", path)
        assert f"{path}:{text[:end].count(chr(10)) + 1}:" in message
        assert "truncated" in message


def test_a_folder_stands_for_the_traces_in_it(saved, tmp_path):
    assert "a folder with no PyTorch trace" in refusal("list", tmp_path)
    saved([cumsum(0, 1, length=10)], "step10.json")
    saved(gzip.compress(json.dumps([cumsum(0, 1, length=9)]).encode()), "step9.json.gz")
    saved({"traceEvents": []}, "idle.pt.trace.json")
    saved({"learning_rate": 1}, "config.json")
    saved(TRACE[:500], "unfinished.pt.trace.json.tmp")
    (tmp_path / "folder.json").mkdir()
    assert listed(tmp_path) == [sum_of(9), sum_of(10)]
    for content in (TRACE[:500], ""):
        cut = saved(content, "cut.pt.trace.json")
        assert f"{cut}:" in refusal("list", tmp_path)


def test_calls_add_up_over_traces(saved, tmp_path):
    other = saved([cumsum(0, 0.001)], "other.json")
    rows = replayed(tmp_path, saved(TRACE), other, "transpose/shape=2x3")
    calls = {(row.get("count"), row.get("trace_ns")) for row in rows.values()}
    assert calls == {(3, 29501), (1, 10500), (None, None)}


def test_filters_select_from_a_trace(saved):
    assert listed(saved(TRACE), "--filter", "shape=6") == [sum_of(6)]
    assert "--dtype" in refusal("list", saved(TRACE), "--dtype", "float16")


def test_a_trace_without_cases_is_a_fault_only_on_its_own(saved):
    other = saved([event("aten::\x1b[2Jmm", 0, 1, **{"Input Dims": []})], "other.json")
    assert "the most left out: aten::?[2Jmm 100.0%" in refusal("list", other)
    assert listed(other, saved(TRACE)) == IDS


def test_a_recorded_value_cannot_add_parameters(saved):
    assert listed(saved([cumsum(0, 1, axis="0/reverse=true"), cumsum(1, 1)])) == [sum_of(4)]


@pytest.mark.parametrize(
    ("content", "remark"),
    [
        (TRACE.replace("Input Strides", "Other"), "has no strides"),
        ([*EVENTS, {**event("gemm", 0, 1), "cat": "kernel"}], "ran on a GPU"),
        ([*EVENTS, event("Torch-Compiled Region: 0/0", 200, 100)], "have 50.0% of the time"),
    ],
    ids=range(3),
)
def test_what_limits_a_replay_is_said(saved, content, remark):
    done = opmark("list", saved(content))
    assert done.stdout.splitlines() == IDS
    assert remark in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"dur": 9.5', '"dur": -1', "no valid 'dur'"),
        ('"dur": 9.5', '"dur": 9,5', "not valid JSON"),
        ('"ts": 60', '"ts": null', "no valid 'ts'"),
        ('"ts": 60', '"ts": 1e300', "no valid 'ts'"),
        ('"name": "aten::cumsum", "pid": 1, "tid": 2', '"pid": 1, "tid": 2', "no 'name'"),
        ("[[6]", "[[6.5]", "whole numbers"),
        ("[[6]", "[6", "whole numbers"),
        ('{"ph": "X", "cat": "user', '7, {"ph": "X", "cat": "user', "must be a JSON object"),
        ('"main"', "[" * 40, "32 deep, the limit"),
    ],
)
def test_a_fault_is_refused_with_file_and_line(saved, tmp_path, old, new, cause):
    text = "[" + ",\n".join(map(json.dumps, EVENTS)) + "]"
    line = text[: text.index(old)].count("\n") + 1
    path, results = saved(text.replace(old, new)), tmp_path / "r.jsonl"
    message = refusal("run", path, "-o", results)
    assert f"{path}:{line}:" in message
    assert cause in message
    assert not results.exists()


PACKED = gzip.compress(TRACE.encode())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TRACE[:500], f":{TRACE[:500].count(chr(10)) + 1}:"),
        (TRACE[:500], "truncated"),
        (PACKED[:-20], "gzip file is truncated"),
        (PACKED[:-8] + bytes(8), "gzip file is damaged"),
        (TRACE + TRACE, "trailing garbage"),
        (TRACE.encode("utf-16"), "save it as UTF-8"),
        ("", "'traceEvents'"),
        (b"PK\x03\x04\xff", "'traceEvents'"),
        ({"type": "FeatureCollection"}, "'traceEvents'"),
        ({"traceEvents": {}}, "must be an array"),
        ({"traceEvents": EVENTS[:2]}, "no PyTorch operators"),
        ([event("aten::cumsum", 0, 1)], "record_shapes=True"),
        ([{**event("aten::t", 0, 1, **{"Input dims": [[2]]}), "cat": "Operator"}], "too old"),
        ([cumsum(0, 1e15)], "100 days"),
        ((ROOT / "tests/command/format-1.jsonl").read_text(), "`opmark report`"),
    ],
    ids=range(15),
)
def test_truncated_and_foreign_files_are_named(saved, content, cause):
    path = saved(content, "trace.json")
    message = refusal("list", path)
    assert str(path) in message
    assert cause in message


def test_a_missing_trace_is_named():
    assert "cannot read nowhere.json.gz" in refusal("list", "nowhere.json.gz")


@pytest.mark.parametrize(
    "content",
    [{"description": "ph", "cases": IDS}, IDS, gzip.compress(f"cases: {IDS}".encode())],
    ids=range(3),
)
def test_a_suite_in_json_or_gzip_is_still_a_suite(saved, content):
    done = opmark("list", saved(content))
    assert (done.stdout.splitlines(), done.stderr) == (IDS, "")


def test_oversized_traces_are_refused(saved):
    path = saved(TRACE)
    with path.open("r+b") as file:
        file.truncate((1 << 30) + 1)  # sparse
    assert "1 GiB, the limit" in refusal("list", path)
    endless = gzip.compress(b'[{"ph": "') + gzip.compress(b"x" * (1 << 20)) * 2048
    assert "16 MiB, the limit" in refusal("list", saved(endless))
    names = ",".join(
        f'{{"ph":"X","cat":"cpu_op","name":"{n}","ts":0,"dur":0}}' for n in range(100_001)
    )
    assert "100000 different operator names" in refusal("list", saved(f"[{names}]"))


def test_damaged_traces_never_crash_it(saved):
    """Each operator with a mapping, on arguments that it does not expect."""
    names = [mapping["event"] for entry in operators().values() for mapping in entry["aten"]]
    draw = random.Random(1)
    lengths = [[], [0], [2, 3], [3, 1], [1, 2], [2, 3, 4, 2], [2**53] * 4, [2] * 33, [-1], [[2]]]
    types = ["float", "float", "c10::quint8", "c10::complex<float>", "long int", "Scalar", ""]
    values = ["", "0", "1", "2", "-1", "13", "True", "inf", "[0]", "[9]", "[2, 3, 4, 2]", "9" * 19]
    events = []
    for start in range(4000):
        count = draw.randrange(11)
        dims = draw.choices(lengths, k=count)
        arguments = {
            "Input Dims": dims,
            "Input Strides": [draw.choice([d, d[::-1], draw.choice(lengths)]) for d in dims],
            "Input type": draw.choices(types, k=count),
            "Concrete Inputs": draw.choices(values, k=count),
        }
        events.append(event(f"aten::{draw.choice(names)}", start, 1, **arguments))
    assert len(listed(saved(events))) > 10
    for _ in range(30):
        content = bytearray(json.dumps(EVENTS).encode())
        at = draw.randrange(len(content))
        content[at : at + draw.randint(0, 3)] = draw.choices(b'[]{}:,"-e9', k=2)
        command = [OPMARK, "list", saved(bytes(content))]
        done = subprocess.run(command, capture_output=True, env=ENVIRONMENT, check=False)
        assert done.returncode in (0, 2), content
