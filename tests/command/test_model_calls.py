"""The cases that real calls become, from a profiler trace and from a recording."""

import json
import math
import subprocess

import pytest
from made_up_traces import NO_PYTHON, event, replayed
from support import BUILD, ENVIRONMENT, ROOT, listed, opmark, refusal

TORCH = ROOT / "build/peers/torch/bin/python"

pytestmark = pytest.mark.needs_package

RECORDER = """
import json, sys
import opmark, torch
from torch.nn.functional import embedding, gelu, grid_sample, linear, pad
from torch.func import grad, jvp, vmap
from torch.profiler import profile, record_function, schedule, tensorboard_trace_handler
from torch.utils.flop_counter import FlopCounterMode

x, c = torch.rand(4, 6, 8), torch.randn(4, 6, 8, dtype=torch.complex64)
out, ints, weights = torch.empty(4, 6, 8), x.int(), torch.rand(3, 9)
images, picks = torch.rand(2, 3, 5, 7), torch.tensor([[0, 1, 2], [1, 1, 2]])
grid = torch.rand(2, 4, 6, 2)
meta, many = torch.empty(64, 64, device="meta"), [torch.rand(3) for _ in range(31)]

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
record("all.json.gz", "\\n".join(calls))
with opmark.record("all.yaml"):
    exec("\\n".join(calls))
record("quantized.json", '''
q = torch.quantize_per_tensor(x, 0.1, 3, torch.qint8)
r = torch.quantize_per_tensor(x[0], torch.tensor(0.5), torch.tensor(1), torch.quint8)
q.dequantize(), q == r, q.mT < 1.5
''')
sparse = weights.to_sparse()
record("sparse.json", "weights.clone().add_(sparse)")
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
"""

DTYPES = (
    "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float64 complex128"
)

# Each call, and all the built-in cases that it makes.
BUILT_IN = {
    "x.permute(2, 0, 1).contiguous()": ["transpose/dtype=float32/shape=4x6x8/perm=2,0,1"],
    "x.transpose(0, 1).reshape(-1)": ["transpose/dtype=float32/shape=4x6x8/perm=1,0,2"],
    "images[:1].contiguous(memory_format=torch.channels_last)": [
        "transpose/dtype=float32/shape=1x3x5x7/perm=0,2,3,1"
    ],
    "images.to(memory_format=torch.channels_last)": [
        "transpose/dtype=float32/shape=2x3x5x7/perm=0,2,3,1"
    ],
    "images[:, :2].to(torch.float16, memory_format=torch.channels_last)": [],
    "x[:, ::2].mT.contiguous()": ["transpose/dtype=float32/shape=4x3x8/strides=48,16,1/perm=0,2,1"],
    f"for t in {DTYPES.split()}: weights.to(getattr(torch, t)).T.contiguous()": [
        f"transpose/dtype={dtype}/shape=3x9/perm=1,0" for dtype in DTYPES.split()
    ],
    "x.mT.clone(); x.mT.double(); x[:, ::2].contiguous(); x[:1].expand(4, 6, 8).contiguous()": [],
    "out[:, :3].copy_(x.mT[:, :3, :1].expand(4, 3, 8)); out[:, :, :6].copy_(x.mT[:, :6])": [],
    "x.mT.cumsum(-1)": ["cumsum/dtype=float32/shape=4x8x6/strides=48,1,8/axis=2/out=fresh"],
    "ints.cumsum(1)": ["cumsum/dtype=int32/shape=4x6x8/axis=1/out=fresh"],
    "torch.cumsum(x, 0, out=out)": ["cumsum/dtype=float32/shape=4x6x8"],
    "ints.cumsum(1, dtype=torch.int32); x.cumsum(0, dtype=torch.float64); out.cumsum_(0)": [],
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
    "torch.rand(3, 4); torch.normal(1.5, 2, (5,)); out.exponential_(2.5)": [
        "random_uniform/dtype=float32/shape=3x4",
        "random_normal/dtype=float32/shape=5/loc=1.5/scale=2",
        "random_exponential/dtype=float32/shape=4x6x8/lam=2.5",
    ],
    "torch.randint(2, 9, (3, 4)); ints.random_(5); ints.random_(5, None); ints.random_()": [
        "random_randint/dtype=int64/shape=3x4/low=2/high=9",
        "random_randint/dtype=int32/shape=4x6x8/low=0/high=5",
    ],
    "torch.multinomial(weights, 5, True); torch.multinomial(weights[0].double(), 1)": [
        "sample_multinomial/dtype=int64/probs=3x9/shape=5/out=fresh",
        "sample_multinomial/dtype=int64/probs=9/probs_dtype=float64/shape=1/out=fresh",
    ],
    "out.mT.normal_(); torch.multinomial(weights, 2); torch.poisson(x); torch.normal(x, 2.0)": [],
    "grid_sample(images, grid, align_corners=True)": [],
    "vmap(lambda r: r.cumsum(0))(x)": ["cumsum/dtype=float32/shape=4x6x8/axis=1/out=fresh"],
    "vmap(vmap(grad(lambda r: r.cumsum(0).square().sum())))(x.double())": [
        "cumsum/dtype=float64/shape=4x6x8/axis=2/out=fresh"
    ],
    "vmap(lambda r, o: o.copy_(r.T))(x, out.view(4, 8, 6))": [
        "transpose/dtype=float32/shape=4x6x8/perm=0,2,1"
    ],
    "vmap(lambda o: o.copy_(weights.T))(torch.empty(2, 9, 3))": [],  # a broadcast, in truth
    "vmap(torch.fft.rfft)(x)": ["rfftn/dtype=float32/shape=4x6x8/axes=2/out=fresh"],
    "vmap(lambda r: r.normal_(), randomness='different')(out)": [
        "random_normal/dtype=float32/shape=4x6x8"
    ],
    "jvp(lambda r: r.cumsum(0), (weights,), (weights,))": [
        "cumsum/dtype=float32/shape=3x9/out=fresh"
    ],
    "with FlopCounterMode(display=False): weights.cumsum(1)": [
        "cumsum/dtype=float32/shape=3x9/axis=1/out=fresh"
    ],
}

F32 = "dtype=float32"
# Each call, and ATen cases that it makes in both sources.
EXACT = {
    "linear(x, x[0, :5], x[0, 0, :5])": [f"aten.addmm/{F32}/self=5/mat1=24x8/mat2=8x5@1,8"],
    "with torch.inference_mode(): x @ x.mT": [f"aten.bmm/{F32}/self=4x6x8/mat2=4x8x6@48,1,8"],
    "with torch.autocast('cpu'): torch.bmm(x.mT, x); x.bfloat16().sum(0).trace()": [
        "aten.bmm/dtype=bfloat16/self=4x8x6@48,1,8/mat2=4x6x8",
        f"aten.trace/{F32}/self=6x8",
    ],
    "x.sum(); x.sum(1, True)": [
        f"aten.sum/{F32}/self=4x6x8",
        f"aten.sum.dim_IntList/{F32}/self=4x6x8/dim=1/keepdim=true",
    ],
    "x.half(); torch.arange(5)": [
        f"aten._to_copy/{F32}/self=4x6x8/dtype_=float16",
        "aten.arange/dtype=int64/end=5",
    ],
    "pad(x, (1, 2), 'reflect')": [f"aten.reflection_pad1d/{F32}/self=4x6x8/padding=1,2"],
    "torch.einsum('ab,cb->ac', weights, weights[:2])": [
        f"aten.bmm/{F32}/self=1x3x9/mat2=1x9x2@9,1,9"
    ],
    "x.clamp(min=float('-inf'))": [f"aten.clamp/{F32}/self=4x6x8/min=-inf"],
    "out.cumsum_(1)": [f"aten.cumsum_/{F32}/self=4x6x8/dim=1"],
    "gradient(torch.tanh, weights)": [f"aten.tanh_backward/{F32}/grad_output=3x9/output=3x9"],
    "meta @ meta; meta + meta; meta.cumsum(0); gelu(meta)": [],
}
# Each call, its case in a recording, and what a trace makes of it.
GUESSED = {
    "gelu(x, approximate='tanh')": (
        f"aten.gelu/{F32}/self=4x6x8",
        "/approximate=tanh",
        "",
        "string",
    ),
    "weights * 0.25": (f"aten.mul.Tensor/{F32}/self=3x9/other=number:", "0.25", "2.0", "number"),
    "torch.cat([x, x[:1]])": (f"aten.cat/{F32}/tensors=4x6x8+1x6x8", "", "", "dtype"),
    "x.index_select(1, picks[0])": (
        f"aten.index_select/{F32}/self=4x6x8/dim=1/index=int64:3",
        "",
        "",
        "range",
    ),
    "x[:, picks]": (f"aten.index.Tensor/{F32}/self=4x6x8/indices=none+int64:2x3", "", "", "list"),
}
QUANTIZED = [
    "quantize/dtype=qint8/shape=4x6x8/scale=0.1/zero_point=3/out=fresh",
    "quantize/dtype=quint8/shape=6x8/out=fresh",
    "dequantize/dtype=qint8/shape=4x6x8/out=fresh",
    "eq/dtype=qint8/shape=4x6x8/other_dtype=quint8/other_shape=6x8/out=fresh",
    "lt/dtype=qint8/shape=4x8x6/strides=48,1,8/scalar=1.5/out=fresh",
]
LONG_LIST = "torch._foreach_neg_(many)"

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
        [TORCH, "-c", RECORDER],
        input=json.dumps([[*BUILT_IN, *EXACT, *GUESSED, LONG_LIST], TEXTS]),
        cwd=folder,
        env={**ENVIRONMENT, "OMP_NUM_THREADS": "1", "PYTHONPATH": str(BUILD / "python")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return folder


def rows_of(folder, *arguments):
    return replayed(folder, *arguments, "--all-cases")


@pytest.fixture(scope="module")
def sources(recorded):
    """The rows of the trace, and those of the recording."""
    return rows_of(recorded, recorded / "all.json.gz"), rows_of(recorded, recorded / "all.yaml")


def test_exact_calls_become_built_in_cases_and_run(sources):
    for rows in sources:
        built_in = {case: row for case, row in rows.items() if not case.startswith("aten.")}
        assert set(built_in) == {case for cases in BUILT_IN.values() for case in cases}
        assert {(row["status"], *row["tags"]) for row in built_in.values()} == {("ok",)}
        assert rows[f"cumsum/{F32}/shape=3x9/out=fresh"]["count"] == 2  # a value and a tangent
        assert rows[f"cumsum/{F32}/shape=3x9/axis=1/out=fresh"]["count"] == 1


def test_other_calls_become_the_same_aten_cases_in_both(sources):
    for rows in sources:
        for case in (case for cases in EXACT.values() for case in cases):
            assert (rows[case]["count"], rows[case]["tags"]) == (1, []), case
        assert [case for case in rows if "64x64" in case] == []


def test_a_trace_marks_what_it_guessed(sources):
    traced, exact = sources
    for start, real, guess, what in GUESSED.values():
        assert exact[start + real]["tags"] == []
        assert {"approximate", f"guessed-{what}"} <= set(traced[start + guess]["tags"])


def test_a_sparse_tensor_in_a_trace_is_not_taken_for_a_number(recorded):
    done = opmark("list", recorded / "sparse.json")
    assert f"aten.clone/{F32}/self=3x9" in done.stdout
    assert "aten.add" not in done.stdout
    assert "aten::add" in done.stderr


def test_a_list_that_a_trace_drops_is_replayed_by_its_inner_calls(sources):
    traced, exact = sources
    assert traced[f"aten.neg_/{F32}/self=3"]["count"] == 31
    assert exact[f"aten._foreach_neg_/{F32}/self={'+'.join(['3'] * 31)}"]["count"] == 1


def on_gpu(number, name, start, duration, *arguments):
    """A call that launches a kernel of 100 µs. An argument is a tensor's shape, or a value."""
    shapes = [each if isinstance(each, tuple) else () for each in arguments]
    args = {
        "Input Dims": shapes,
        "Input Strides": [[math.prod(s[k + 1 :]) for k in range(len(s))] for s in shapes],
        "Input type": [
            "float" if s else "" if x == "" else "Scalar"
            for s, x in zip(shapes, arguments, strict=True)
        ],
        "Concrete Inputs": ["" if s else str(x) for s, x in zip(shapes, arguments, strict=True)],
        "External id": number,
    }
    kernel = {**event("k", 0, 100, 7, **{"External id": number}), "cat": "kernel"}
    return [event(name, start, duration, **args), kernel]


def test_operators_that_only_a_gpu_has_replay_through_portable_ones(recorded, saved):
    q, x, w, c = (1, 2, 8, 16), (2, 3, 8, 8), (4, 3, 3, 3), (3,)
    events = [
        *on_gpu(
            1, "aten::_scaled_dot_product_flash_attention", 0, 5, q, q, q, 0.0, True, False, ""
        ),
        *on_gpu(
            2, "aten::cudnn_convolution", 10, 5, x, w, [1, 1], [2, 2], [1, 1], 1, False, False, True
        ),
        *on_gpu(3, "aten::cudnn_batch_norm", 20, 5, x, c, c, c, c, False, 0.1, 1e-5),
        on_gpu(4, "aten::conv2d", 30, 9, x, w, "", [1, 1], [0, 0], [1, 1], 1)[0],
        *on_gpu(5, "aten::convolution_on_tomorrows_gpu", 31, 5, x, w),
        *on_gpu(6, "mine::__import__('os')", 40, 5, x),
    ]
    done = opmark("list", saved(events))
    assert [case.split("/")[0] for case in done.stdout.splitlines()] == [
        "aten.scaled_dot_product_attention",
        "aten.convolution",
        "aten.native_batch_norm",
        "aten.conv2d",
    ]
    assert "/is_causal=true" in done.stdout
    assert "/stride=2,2/padding=1,1/" in done.stdout
    assert "80.0% of 500 µs of operator time; the most left out: mine::__import__" in done.stderr


@pytest.fixture
def without_pytorch(monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "OPMARK_PYTHON", NO_PYTHON)


@pytest.mark.usefixtures("without_pytorch")
def test_a_trace_gives_its_built_in_cases_without_pytorch(recorded):
    exact = {case for cases in BUILT_IN.values() for case in cases}
    assert set(listed(recorded / "all.json.gz")) >= exact
    assert listed(recorded / "quantized.json") == QUANTIZED


def test_quantized_calls_are_built_in_cases_with_a_guessed_scale(recorded):
    assert listed(recorded / "quantized.json", "--tag", "guessed-scale") == QUANTIZED[1:]


@pytest.mark.usefixtures("without_pytorch")
def test_mistakes_in_recording_are_explained(recorded):
    assert "record_shapes=True" in refusal("list", recorded / "shapeless.json")


SUMS = [f"cumsum/dtype=float32/shape=4x6x8{axis}/out=fresh" for axis in ("", "/axis=1", "/axis=2")]


@pytest.mark.usefixtures("without_pytorch")
@pytest.mark.parametrize("number", range(len(TEXTS)))
def test_text_that_pytorch_does_not_escape_changes_no_case(recorded, number):
    assert listed(recorded / f'text"{number}.json') == SUMS


@pytest.mark.usefixtures("without_pytorch")
def test_the_folder_of_tensorboard_trace_handler_is_read(recorded, tmp_path):
    rows = replayed(tmp_path, recorded / "log")
    assert {case: row["count"] for case, row in rows.items()} == dict.fromkeys(SUMS[:2], 2)
