"""The spectral suite, the shape fuzzer and the check of Fourier transforms."""

import collections
import math
import os

import pytest
from support import cells, listed, opmark, refusal


def parameters(case):
    pairs = (part.split("=") for part in case.split("/")[1:])
    return {name: value.replace("x", ",").split(",") for name, value in pairs if name != "dtype"}


def tensors(*flags, bench="fft_complex"):
    """The distinct shapes and strides, in order; strides are empty where they are row-major."""
    found = (parameters(case) for case in listed("spectral", "--bench", bench, *flags))
    pairs = ((tuple(map(int, p["shape"])), tuple(map(int, p.get("strides", ())))) for p in found)
    return list(dict.fromkeys(pairs))


def is_regular(length):
    return 30**14 % length == 0


@pytest.mark.parametrize("bench", ["fft_real", "fft_complex", "ifft", "rfft", "irfft"])
def test_the_default_tensors_are_the_original_ones(bench):
    assert len(listed("spectral", "--bench", bench)) == 37
    assert tensors(bench=bench) == [
        ((90, 256, 162), ()),
        ((14580,), ()),
        ((8100, 1024), ()),
        ((4096, 500), ()),
        ((1296, 11250), (1, 20736)),
        ((1152, 135), ()),
        ((648, 2160, 18), (155520, 72, 4)),
        ((10800, 625), ()),
        ((960, 81, 400), ()),
        ((8748, 2025), ()),
    ]


def test_a_seed_draws_the_same_tensors_again():
    assert tensors("--seed", 1) == tensors("--seed", 1, "--samples", 20)[:10]
    assert tensors("--seed", 1) not in (tensors(), tensors("--seed", 2))
    assert tensors("--samples", 12)[:10] == tensors()


@pytest.mark.parametrize("probability", [0, 1])
def test_drawn_tensors_follow_the_distribution(probability):
    drawn = tensors("--seed", 7, "--samples", 600, "--probability_regular", probability)
    lengths = [length for shape, _ in drawn for length in shape]
    assert min(lengths) >= 16
    assert max(lengths) <= 16384
    assert all(4096 <= math.prod(shape) <= 2**25 for shape, _ in drawn)
    spans = [sum((n - 1) * step for n, step in zip(*tensor, strict=False)) for tensor in drawn]
    assert 8 * max(spans) < 2**31
    regular = sum(map(is_regular, lengths)) / len(lengths)
    assert regular == 1 if probability else regular < 0.3
    if not probability:  # regular 1-D tensors repeat each other
        ranks = collections.Counter(len(shape) for shape, _ in drawn)
        assert [ranks[rank] / 600 for rank in (1, 2, 3)] == pytest.approx([0.3, 0.4, 0.3], abs=0.06)
    matrices = [strides for shape, strides in drawn if len(shape) == 2]
    assert sum(not strides for strides in matrices) / len(matrices) == pytest.approx(0.48, abs=0.1)
    turned = sum(strides[:1] < strides[1:] for strides in matrices)
    assert turned / len(matrices) == pytest.approx(0.25, abs=0.08)


def test_other_operators_can_be_fuzzed(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("""
        - op: [cumsum, transpose]
          fuzz: {ranks: [1, 1, 1, 1], lengths: [1, 40], elements: [1, 9999]}
        """)
    results = cells(path, "-b", "opmark", "--runs", 1, "--probability-regular", 0.5)
    assert [cell["status"] for cell in results] == ["ok"] * 20


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("op: cumsum, fuzz: {rank: 2}", "did you mean 'ranks'"),
        ("op: cumsum, fuzz: {lengths: [9, 2]}", "[least, most]"),
        ("op: cumsum, fuzz: {lengths: 5}", "2 numbers"),
        ("op: cumsum, fuzz: {ranks: [0, 0]}", "no rank"),
        ("op: cumsum, fuzz: {lengths: [2, 3]}", "1000 attempts"),
        ("op: cumsum, fuzz: {}, shape: 4", "twice"),
        ("op: cumsum, fuzz: {}, rank: two", "whole number"),
        ("op: cumsum, fuzz: {first: [{shape: [2x2, 3x3]}]}", "one tensor"),
        ("op: cumsum, fuzz: yes", "mapping"),
        ("op: random_normal, fuzz: {}", "no strides"),
    ],
)
def test_a_faulty_fuzz_is_refused(tmp_path, entry, cause):
    (tmp_path / "mine.yaml").write_text(f"- {{{entry}}}")
    message = refusal("list", tmp_path / "mine.yaml")
    assert "mine.yaml:1:" in message
    assert cause in message


def test_a_suite_chooses_its_threads_up_to_the_cores(tmp_path):
    (tmp_path / "mine.yaml").write_text("{threads: [1, 1000, 1024], cases: [cumsum/shape=9]}")
    run = (tmp_path / "mine.yaml", "cumsum/shape=5", "-b", "opmark", "--runs", 1)
    *wide, plain = cells(*run)
    assert (plain["elements"], plain["threads"], wide[0]["threads"]) == (5, 1, 1)
    assert len(wide) <= 2
    assert wide[-1]["threads"] <= os.cpu_count()
    assert [cell["threads"] for cell in cells(*run, "--threads", 1)] == [1, 1]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("fftn/shape=2x3/axes=1,-1", "axis 1 twice"),
        ("fftn/shape=3x0/axes=1", "length 0"),
        ("irfftn/shape=4x1", "length 0"),
        ("fftn/shape=()", "no axis"),
        ("rfftn/shape=4/dtype=complex64", "complex64"),
    ],
)
def test_faulty_transforms_are_refused(case, cause):
    assert cause in refusal("list", case)


TRANSFORM = """
def faulty(transform):
    def call(x, out, *, axes, norm):
        out[...] = transform(x, axes=axes, norm=norm)
        {fault}
    return call

fftn, irfftn = faulty(np.fft.fftn), faulty(np.fft.irfftn)
"""


@pytest.mark.parametrize(
    "fault",
    [
        "",
        "out[17, :, 5] = out[17, :, 6]",
        "out[[3, 4]] = out[[4, 3]]",
        "out[50, 30, 20] = 0",
        "out[1, 2, 3] = np.nan",
        "out *= 1.0001",
    ],
)
def test_a_small_fault_in_a_transform_is_found(plugin, fault):
    cases = [
        f"{op}/shape=60x50x40/axes={axes}" for op in ("fftn", "irfftn") for axes in (1, "0,1,2")
    ]
    results = cells(*cases, "-b", plugin(TRANSFORM.format(fault=fault)), "--runs", 1)
    assert [cell["status"] for cell in results] == ["wrong" if fault else "ok"] * 4


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_the_reported_error_is_the_relative_l2_error(plugin, dtype):
    size = 1e-6 if dtype == "complex64" else 2e-15
    noise = f"out += {size} * np.linalg.norm(out) / out.size**0.5 * np.random.randn(*out.shape)"
    path = plugin(TRANSFORM.format(fault=noise))
    (cell,) = cells(f"fftn/dtype={dtype}/shape=30x20x500", "-b", path, "--runs", 1)
    assert (cell["status"], cell["error"]) == ("ok", pytest.approx(size, rel=0.25))


def test_flops_and_the_true_length_are_shown(tmp_path):
    path = tmp_path / "r.jsonl"
    run = ("irfftn/shape=3x9/axes=1", "fftn/shape=8x4", "-b", "opmark", "--runs", 1, "-o", path)
    assert [cell["flops"] for cell in cells(*run)] == [2.5 * 48 * 4, 5 * 32 * 5]
    table = opmark("report", path).stdout
    assert "length 16" in table
    assert table.count(" GF ") == 2


def test_spectral_csv_has_the_original_columns():
    run = ("run", "fftn/dtype=float32/shape=4x5x6/axes=0,2", "irfftn/shape=4x5/strides=1,4")
    flags = ("cumsum/shape=4", "--format", "spectral-csv", "--runs", 4, "-b", "opmark")
    head, *lines = opmark(*run, *flags).stdout.splitlines()
    assert head == (
        "benchmark,device,num_threads,numel,shape,contiguous,dim,mean (us),median (us),iqr (us)"
    )
    assert [line.rsplit(",", 3)[0] for line in lines] == [
        "fft_real,cpu,1,120,4x5x6,True,0-2",
        "irfft,cpu,1,20,4x5,False,None",
    ]
    assert all(0.01 < float(line.split(",")[8]) < 1e6 for line in lines)
    assert opmark(*run, *flags, "-b", "other=opmark").stdout.endswith(",other\n")
