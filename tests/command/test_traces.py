"""PyTorch profiler traces as input: real ones, and small made-up ones for nesting and faults."""

import gzip
import json
import random
import subprocess

import pytest
from declared import operators
from support import ENVIRONMENT, OPMARK, ROOT, listed, opmark, read_lines, refusal

TORCH = ROOT / "build/peers/torch/bin/python"

RECORDER = """
import json, runpy, sys
import torch
from torch.nn.functional import affine_grid, grid_sample
from torch.func import grad, jvp, vmap
from torch.profiler import profile, record_function, schedule, tensorboard_trace_handler
from torch.utils.flop_counter import FlopCounterMode

x, c = torch.rand(4, 6, 8), torch.randn(4, 6, 8, dtype=torch.complex64)
out, ints, weights = torch.empty(4, 6, 8), x.int(), torch.rand(3, 9)
images, theta = torch.rand(2, 3, 5, 7), torch.rand(2, 2, 3)
grid = torch.rand(2, 4, 6, 2)
q, r = (torch.quantize_per_tensor(x, 0.1, 3, t) for t in (torch.quint8, torch.qint8))

def gradient(function, of):
    of = of.detach().requires_grad_()
    y = function(of)
    torch.autograd.grad(y, of, torch.ones_like(y))

def record(path, code, shapes=True, **options):
    with profile(record_shapes=shapes, **options) as profiler:
        exec(code)
    profiler.export_chrome_trace(path)

def everywhere(profiler, text):
    "Puts the text wherever a user can, around three sums."
    profiler.add_metadata("k", text)
    profiler.add_metadata(text, "v")
    profiler.add_metadata_json("raw", text)
    with record_function(text):
        x.cumsum(0)
    exec(compile("x.cumsum(1)", text, "exec"))
    keywords = {"k": text, "list": [text, text], 'a"b': float("nan"), "c": float("-inf")}
    with torch._C._profiler._RecordFunctionFast(text, [x], keywords):
        x.cumsum(2)

calls, texts = json.load(sys.stdin)
for number, call in enumerate(calls):
    record(f"{number}.json", call)
record("all.json.gz", "\\n".join(calls))
record("shapeless.json", "x.cumsum(0)", shapes=False)
verbose = torch._C._profiler._ExperimentalConfig(verbose=True)
for number, text in enumerate(texts):
    record(f'text"{number}.json', f"everywhere(profiler, {text!r})", with_stack=True,
           profile_memory=True, experimental_config=verbose)
for packed in (False, True):
    steps, handler = schedule(wait=0, warmup=1, active=1), tensorboard_trace_handler
    with profile(record_shapes=True, schedule=steps,
                 on_trace_ready=handler("log", use_gzip=packed)) as profiler:
        for _ in range(4):
            x.cumsum(int(packed))
            profiler.step()
runpy.run_path(sys.argv[1])
"""

SAMPLED = "dtype=float32/shape=2x3x5x7/target_shape=4x6/padding=border/grid=smooth/out=fresh"
GRID = "dtype=float32/transform_type=affine/shape=2x6/target_shape=4x6/align_corners=false"
DTYPES = (
    "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float64 complex128"
)

# Each call, and all the cases that it makes.
CALLS = {
    "x.permute(2, 0, 1).contiguous()": ["transpose/dtype=float32/shape=4x6x8/perm=2,0,1"],
    "x.transpose(0, 1).reshape(-1)": ["transpose/dtype=float32/shape=4x6x8/perm=1,0,2"],
    "images[:1].contiguous(memory_format=torch.channels_last)": [
        "transpose/dtype=float32/shape=1x3x5x7/perm=0,2,3,1"
    ],
    "x[:, ::2].mT.contiguous()": ["transpose/dtype=float32/shape=4x3x8/strides=48,16,1/perm=0,2,1"],
    f"for t in {DTYPES.split()}: weights.to(getattr(torch, t)).T.contiguous()": [
        f"transpose/dtype={dtype}/shape=3x9/perm=1,0" for dtype in DTYPES.split()
    ],
    "x.mT.clone(); x.mT.double(); x[:, ::2].contiguous(); x[:1].expand(4, 6, 8).contiguous()": [],
    "out[:, :3].copy_(x.mT[:, :3, :1].expand(4, 3, 8)); out[:, :, :6].copy_(x.mT[:, :6])": [],
    "x.mT.cumsum(-1)": ["cumsum/dtype=float32/shape=4x8x6/strides=48,1,8/axis=2/out=fresh"],
    "ints.cumsum(1)": ["cumsum/dtype=int32/shape=4x6x8/axis=1/out=fresh"],
    "torch.cumsum(x, 0, out=out); out.cumsum_(0)": ["cumsum/dtype=float32/shape=4x6x8"],
    "ints.cumsum(1, dtype=torch.int32); x.cumsum(0, dtype=torch.float64); ints.cumsum_(0)": [],
    "torch.fft.rfft(x, n=16, norm='ortho')": [
        "rfftn/dtype=float32/shape=4x6x16/axes=2/norm=ortho/out=fresh"
    ],
    "torch.fft.fft(x, dim=1)": ["fftn/dtype=float32/shape=4x6x8/axes=1/out=fresh"],
    "torch.fft.fft2(c, norm='forward')": [
        "fftn/dtype=complex64/shape=4x6x8/axes=1,2/norm=forward/out=fresh"
    ],
    "torch.fft.ifftn(c, dim=(2, 0))": ["ifftn/dtype=complex64/shape=4x6x8/axes=2,0/out=fresh"],
    "torch.fft.irfftn(c, s=(6, 15))": [
        "irfftn/dtype=complex64/shape=4x6x8/axes=1,2/odd=true/out=fresh"
    ],
    "torch.fft.irfft(c, n=6, norm='forward')": [
        "irfftn/dtype=complex64/shape=4x6x4/strides=48,8,1/axes=2/norm=forward/out=fresh"
    ],
    "gradient(lambda x: grid_sample(x, grid, 'bilinear', 'border', True), images)": [
        f"BilinearSampler/{SAMPLED}",
        f"BilinearSampler_backward/{SAMPLED}",
    ],
    "grid_sample(images, grid, 'nearest', align_corners=True)": [],
    "gradient(lambda t: affine_grid(t, (2, 3, 4, 6), False), theta)": [
        f"GridGenerator/{GRID}/out=fresh",
        f"GridGenerator_backward/{GRID}/out=fresh",
    ],
    "torch.rand(3, 4); torch.normal(1.5, 2, (5,)); out.exponential_(2.5)": [
        "random_uniform/dtype=float32/shape=3x4",
        "random_normal/dtype=float32/shape=5/loc=1.5/scale=2",
        "random_exponential/dtype=float32/shape=4x6x8/lam=2.5",
    ],
    "torch.randint(2, 9, (3, 4)); ints.random_(5); ints.random_(5, None); ints.random_()": [
        "random_randint/dtype=int64/shape=3x4/low=2/high=9",
        "random_randint/dtype=int32/shape=4x6x8/low=0/high=5",
    ],
    "torch.normal(x, 2.0); torch.poisson(x[0, 0].expand(5, 8)); torch._standard_gamma(x[0])": [
        "sample_normal/dtype=float32/shape=()/mu=0/sigma=1/rows=192/out=fresh",
        "sample_poisson/dtype=float32/shape=5/lam=4/rows=8/out=fresh",
        "sample_gamma/dtype=float32/shape=()/alpha=2/beta=1/rows=48/out=fresh",
    ],
    "torch.multinomial(weights, 5, True); torch.multinomial(weights[0].double(), 1)": [
        "sample_multinomial/dtype=int64/probs=3x9/shape=5/out=fresh",
        "sample_multinomial/dtype=int64/probs=9/probs_dtype=float64/shape=1/out=fresh",
    ],
    "torch.multinomial(weights, 2)": ["random_exponential/dtype=float32/shape=3x9"],
    "torch.quantize_per_tensor(x, 0.1, 3, torch.qint32).dequantize()": [
        "quantize/dtype=qint32/shape=4x6x8/scale=0.1/zero_point=3/out=fresh",
        "dequantize/dtype=qint32/shape=4x6x8/out=fresh",
    ],
    "q == r[0]; q < 0.5; x > x": [
        "eq/dtype=quint8/shape=4x6x8/other_dtype=qint8/other_shape=6x8/out=fresh",
        "lt/dtype=quint8/shape=4x6x8/scalar=0.5/out=fresh",
    ],
    "vmap(lambda r: r.cumsum(0))(x)": ["cumsum/dtype=float32/shape=4x6x8/axis=1/out=fresh"],
    "vmap(vmap(grad(lambda r: r.cumsum(0).square().sum())))(x.double())": [
        "cumsum/dtype=float64/shape=4x6x8/axis=2/out=fresh"
    ],
    "vmap(lambda r, o: o.copy_(r.T))(x, out.view(4, 8, 6))": [
        "transpose/dtype=float32/shape=4x6x8/perm=0,2,1"
    ],
    "vmap(lambda o: o.copy_(weights.T))(torch.empty(2, 9, 3))": [],  # a broadcast, in truth
    "vmap(torch.fft.rfft)(x)": ["rfftn/dtype=float32/shape=4x6x8/axes=2/out=fresh"],
    "vmap(lambda g: grid_sample(images[:1], g[None], 'bilinear', 'border', True))(grid)": [
        "BilinearSampler/dtype=float32/shape=1x3x5x7/target_shape=8x6/padding=border/grid=smooth"
        "/out=fresh"
    ],
    "vmap(lambda r: r.normal_(), randomness='different')(out)": [
        "random_normal/dtype=float32/shape=4x6x8"
    ],
    "vmap(lambda t: affine_grid(t, (2, 3, 4, 6), False))(theta.expand(5, 2, 2, 3))": [
        f"GridGenerator/{GRID}/out=fresh"
    ],
    "jvp(lambda r: r.cumsum(0), (weights,), (weights,))": [
        "cumsum/dtype=float32/shape=3x9/out=fresh"
    ],
    "with FlopCounterMode(display=False): weights.cumsum(1)": [
        "cumsum/dtype=float32/shape=3x9/axis=1/out=fresh"
    ],
}

# What PyTorch pastes into its JSON as it is.
TEXTS = [
    'a "b"',
    '"',
    'f{"device": "cpu", "n": [1, {"m": "]}"}]}',
    '", "pid": 3, "cat": "cpu_op", "x": "',
    "C:\\users\\new\\",
    "two\nlines\r\t\x01\x1b[2J caf\xe9",
    '{"loss": NaN, "best": -Infinity}',
    "",
]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    if not TORCH.exists():
        pytest.skip("needs `make peers`")
    folder = tmp_path_factory.mktemp("traces")
    done = subprocess.run(
        [TORCH, "-c", RECORDER, ROOT / "examples/profile_model.py"],
        input=json.dumps([list(CALLS), TEXTS]),
        cwd=folder,
        env={**ENVIRONMENT, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return folder


def replayed(folder, *arguments):
    """The rows of the shortest possible run, by case."""
    path = folder / "replayed.jsonl"
    path.unlink(missing_ok=True)
    opmark("run", *arguments, "-b", "opmark", "--runs", 1, "--warmup", 0, "--quiet", "-o", path)
    return {row["case"]: row for row in read_lines(path)[1:] if row["type"] == "result"}


@pytest.mark.needs_package
@pytest.mark.parametrize("number", range(len(CALLS)))
def test_a_real_call_becomes_its_cases(recorded, number):
    call, cases = list(CALLS.items())[number]
    if cases:
        assert listed(recorded / f"{number}.json") == cases, call
    else:
        assert "no call that opmark can replay" in refusal("list", recorded / f"{number}.json")


@pytest.mark.needs_package
def test_every_case_of_a_real_trace_runs(recorded):
    rows = replayed(recorded, recorded / "all.json.gz")
    assert set(rows) >= {case for cases in CALLS.values() for case in cases}
    assert {row["status"] for row in rows.values()} == {"ok"}
    assert rows["cumsum/dtype=float32/shape=4x6x8"]["count"] == 2
    assert rows["cumsum/dtype=float32/shape=3x9/out=fresh"]["count"] == 2  # a value and a tangent
    assert rows["cumsum/dtype=float32/shape=3x9/axis=1/out=fresh"]["count"] == 1
    assert rows[f"GridGenerator/{GRID}/out=fresh"]["count"] == 1 + 5  # vmap loops over this one
    assert rows[f"BilinearSampler/{SAMPLED}"]["tags"] == ["approximate"]
    assert rows["transpose/dtype=float32/shape=4x6x8/perm=2,0,1"]["tags"] == []


@pytest.mark.needs_package
def test_the_example_shows_each_family(recorded):
    operators = {case.split("/")[0] for case in listed(recorded / "trace.json")}
    assert operators >= {"transpose", "cumsum", "rfftn", "irfftn", "BilinearSampler_backward"}


@pytest.mark.needs_package
def test_mistakes_in_recording_are_explained(recorded):
    assert "record_shapes=True" in refusal("list", recorded / "shapeless.json")


SUMS = [f"cumsum/dtype=float32/shape=4x6x8{axis}/out=fresh" for axis in ("", "/axis=1", "/axis=2")]


@pytest.mark.needs_package
@pytest.mark.parametrize("number", range(len(TEXTS)))
def test_text_that_pytorch_does_not_escape_changes_no_case(recorded, number):
    assert listed(recorded / f'text"{number}.json') == SUMS


@pytest.mark.needs_package
def test_the_folder_of_tensorboard_trace_handler_is_read(recorded, tmp_path):
    rows = replayed(tmp_path, recorded / "log")
    assert {case: row["count"] for case, row in rows.items()} == dict.fromkeys(SUMS[:2], 2)


def event(name, start, duration, tid=1, **args):
    head = {"ph": "X", "cat": "cpu_op", "name": name, "pid": 1, "tid": tid}
    return {**head, "ts": start, "dur": duration, "args": args}


def cumsum(start, duration, length=4, axis="0", tid=1):
    arguments = {
        "Concrete Inputs": ["", axis, ""],
        "Input type": ["float", "Scalar", ""],
        "Input Strides": [[1], [], []],
        "Input Dims": [[length], [], []],
    }
    return event("aten::cumsum", start, duration, tid, **arguments)


def sum_of(length):
    return f"cumsum/dtype=float32/shape={length}/out=fresh"


EVENTS = [
    {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": "main"}},
    {**event("step", 0, 1000), "cat": "user_annotation"},
    event("autograd::engine::evaluate_function: Outer", 10, 50),
    cumsum(10, 20),  # starts with the call around it
    {**cumsum(12, 5, length=5), "name": "aten::cumsum_"},  # within a case
    cumsum(12, 10.5, length=6, tid=2),  # at the same time, but on another thread
    cumsum(60, 9.5),  # starts as the first ends
    event("aten::cat", 70, 22, **{"Input Dims": [[[2], [3]], []], "Input type": ["TensorList"]}),
    cumsum(92, 8, axis="3"),  # no valid case
]
TRACE = json.dumps({"schemaVersion": 1, "traceEvents": EVENTS, "traceName": "t"}, indent=1)
IDS = [sum_of(4), sum_of(6)]
COVERAGE = (
    "the cases cover 40.0% of 100 µs of operator time; "
    "the most left out: Outer 30.0%, aten::cat 22.0%, aten::cumsum 8.0%\n"
)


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
    done = opmark("list", path)
    assert done.stdout.splitlines() == IDS
    assert done.stderr == f"opmark: {path}: {COVERAGE}"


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
        assert opmark("list", path).stderr == f"opmark: {path}: {COVERAGE}", text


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
    calls = [(row.get("count"), row.get("trace_ns")) for row in rows.values()]
    assert calls == [(3, 29501), (1, 10500), (None, None)]


def test_a_call_on_a_gpu_has_the_time_of_its_kernels(saved, tmp_path):
    def numbered(call, number, category="cpu_op"):
        return {**call, "cat": category, "args": {**call["args"], "External id": number}}

    calls = [event("aten::mm", 0, 50), cumsum(10, 20), event("aten::inner", 12, 1)]
    calls += [cumsum(35, 10, length=6), event("aten::view", 60, 30)]  # these launch nothing
    work = [(1, 600, "kernel"), (2, 100, "kernel"), (2, 200, "kernel"), (3, 60, "gpu_memset")]
    path = saved(
        [numbered(call, number) for number, call in enumerate(calls, 1)]
        + [numbered(event("k", 900, time, tid=7), number, kind) for number, time, kind in work]
    )
    said = opmark("list", path).stderr
    assert "those of the kernels" in said
    assert "37.0% of 1.00 ms of operator time; the most left out: aten::mm 60.0%" in said
    assert [row["trace_ns"] for row in replayed(tmp_path, path).values()] == [360_000, 10_000]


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
    ],
    ids=range(2),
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
