"""The formats and flags of the five original benchmarks."""

import csv
import io
import json

import pytest
from made_up import FORMATS, NOISE, as_json, result, write_results
from support import listed, opmark, read_lines, refusal

EQ = "eq_N8_dtypetorch.quint8_contigFalse_other_scalarTrue_out_variantFalse"
BRIEF = ("-b", "opmark", "-q", "-r", 2)


def row(case, time, backend="a", **more):
    figures = {"mean_ns": time, "calls": 40, "peak_bytes": 2048}
    return {**result(1, backend, time, **figures, **more), "case": case, "op": case.split("/")[0]}


COMPARISON = row("eq/shape=8x8/strides=1,8/scalar=42/out=fresh", 12345, name=EQ, tags=["short"])
SAMPLERS = [
    row("sample_negative_binomial/shape=10x1/k=20,49/p=0.4,1", 2e6),
    row("random_uniform/dtype=float16/shape=1024x1024/high=5", 1234567),
    row("random_normal/shape=7", 1000),
    row("BilinearSampler/shape=2x3x4x5", 3e6),
    row("BilinearSampler_backward/shape=2x3x4x5", 5e6),
]


@pytest.fixture
def shown(tmp_path):
    def show(form, *rows):
        return opmark("report", write_results(tmp_path / "r.jsonl", rows), "--format", form).stdout

    return show


def test_op_bench(shown):
    assert shown("op-bench", COMPARISON).splitlines()[1:] == [
        "# PyTorch/Caffe2 Operator Micro-benchmarks",
        "# " + 40 * "-",
        "# Tag : short",
        "",
        "# Benchmarking PyTorch: eq",
        "# Mode: Eager",
        f"# Name: {EQ}",
        "# Input: N: 8, dtype: torch.quint8, contig: False, other_scalar: True, out_variant: False",
        "Forward Execution Time (us) : 12.345",
        "Peak Memory (KB) : 2.0",
        "",
    ]
    line = shown("op-bench-csv", COMPARISON).splitlines()[1]
    assert line == f"PyTorch,eq,{EQ},short,False,12.345000,2.000000"
    (record,) = json.loads(shown("op-bench-json", COMPARISON))
    assert record.items() >= {"test_name": EQ, "latency": 12.345, "N": "8"}.items()


def test_opperf_json(shown):
    report = json.loads(shown("opperf-json", *SAMPLERS))
    assert list(report) == sorted(report)
    assert list(report["BilinearSampler"][0].items()) == [
        ("inputs", {"data": [2, 3, 4, 5], "grid": [2, 2, 4, 5]}),
        ("max_storage_mem_alloc_cpu/0", 2048),
        ("avg_time_forward_BilinearSampler", 3),
        ("avg_time_backward_BilinearSampler", 5),
    ]


def test_opperf_markdown(shown):
    assert shown("opperf-md", *SAMPLERS).splitlines()[-3:] == [
        "| random_normal | {'shape': (7,), 'dtype': 'float32'} | 2048 | 0.001 | --- |",
        "| random_uniform | {'low': 0, 'high': 5, 'shape': (1024, 1024), 'dtype': 'float16'} "
        "| 2048 | 1.2346 | --- |",
        "| sample_negative_binomial | {'k': [20, 49], 'shape': (10, 1), 'dtype': 'float32', "
        "'p': [0.4, 1.0]} | 2048 | 2 | --- |",
    ]


def test_tensorflows_transpose_text(shown):
    case = row("transpose/shape=2x5000x16/perm=0,2,1", 20000, device="cuda")
    assert shown("tf-text", case).splitlines() == [
        "transpose benchmark:",
        "gpu <class 'numpy.float32'> inputshape:[2,5000,16] perm:[0,2,1] 40 0.000020sec, "
        "64.0000GB/s.",
        "entry {",
        "  name: \"TransposeBenchmark.transpose_gpu_<class\\'numpy.float32\\'>"
        '_input_shape_[2,5000,16]_perm_[0,2,1]"',
        "  iters: 40",
        "  wall_time: 2e-05",
        "}",
        "",
    ]


def test_tensorflows_cumsum_text_counts_every_input_element_once(shown):
    case = row("cumsum/shape=32x64x64/axis=1", 131072, name="BM_Sum3DYCumsumGPU/64/64")
    assert shown("tf-text", case).splitlines() == [
        "Benchmark                  Time(ns) Iterations",
        46 * "-",
        "BM_Sum3DYCumsumGPU/64/64     131072         40\t 4000.0MB/s 1000.0M items/s",
    ]


def test_gbench_has_a_repetition_per_round_and_names_what_it_leaves_out(tmp_path):
    rows = [result(1, "a", 100, name="x"), result(1, "b", 1, name="x", status="wrong")]
    rows += [result(2, "a", 5, name="shared"), result(3, "a", 5, name="shared")]
    path = write_results(tmp_path / "r.jsonl", rows)
    entries = as_json(path, form="gbench")["benchmarks"]
    assert [each["real_time"] for each in entries if each["name"] == "x/a"] == [
        100 * noise for noise in NOISE
    ]
    assert [each["name"] for each in entries if each["run_type"] == "aggregate"] == [
        "x/a_median",
        "cumsum/dtype=float32/shape=2/a_median",
        "cumsum/dtype=float32/shape=3/a_median",
    ]
    assert {each["time_unit"] for each in entries} == {"ns"}
    assert "leaves out 1 of the 4" in opmark("report", path, "--format=gbench").stderr


@pytest.mark.parametrize("form", ["gbench", *FORMATS[FORMATS.index("op-bench") :]])
def test_an_unknown_operator_with_a_long_name_is_shown_whole(shown, form):
    op, value = "aten." + 80 * "o", 5000 * "7"
    text = shown(form, row(f"{op}/dtype=float32/self={value}", 1000))
    assert op in text
    assert value in text


def test_backends_are_told_apart_and_their_labels_stay_text(shown):
    label = "=a|b,\n<i>"
    rows = [COMPARISON, {**COMPARISON, "backend": label}]
    assert "\n# =a|b, <i>\n" in shown("op-bench", *rows)
    assert "\n# =a|b, <i>\n" in shown("tf-text", *rows)
    assert "\n## =a\\|b, &lt;i&gt;\n" in shown("opperf-md", *rows)
    lines = csv.DictReader(io.StringIO(shown("op-bench-csv", *rows)))
    assert [line["Backend"] for line in lines] == ["a", "'" + label]
    records = json.loads(shown("opperf-json", *rows))["eq"]
    assert [record["backend"] for record in records] == ["a", label]


@pytest.mark.parametrize(
    ("suite", "theirs", "ours"),
    [
        ("spectral", "--bench rfft ifft --probability_regular 1", "--tag rfft,ifft"),
        ("qcompare", "--tag_filter all --operator-range e,k-m", "--operators eq,lt,le"),
        ("qcompare", f"--test-name {EQ} --use-jit false", f"--filter {EQ}"),
        ("cumsum", "--test_name=BM_OneDCumsumGPU/1", "--filter BM_OneDCumsumGPU/[1]"),
        ("cumsum", "--benchmark_filter=^BM_OneD.*(Half|e)/[0-9]$", "--filter BM_OneD*[fe]/?"),
        ("transpose", "--benchmarks=all", ""),
        ("transpose", "--benchmark_filter=^TransposeB", ""),
    ],
)
def test_their_filters_select_as_ours(suite, theirs, ours):
    chosen = opmark("run", suite, *theirs.split(), "--list-tests").stdout.splitlines()
    assert chosen == listed(suite, *ours.split())


def test_their_timing_flags_reach_the_run(tmp_path):
    flags = "--iterations 6 --num_runs=3 --warmup-iterations 2 --omp-num-threads 1 --ctx cpu"
    path = tmp_path / "r.jsonl"
    opmark("run", "eq/shape=8x8", "-b", "opmark", *flags.split(), "--device", "None", "-o", path)
    head, cell = read_lines(path)
    assert (cell["calls"], len(cell["samples_ns"]), head["settings"]["warmup"]) == (6, 3, 2)


@pytest.mark.parametrize(
    ("flags", "name", "start"),
    [
        ("random_normal/shape=9 -f md -o", "out", "# Runtime Features"),
        ("random_normal/shape=9 --output-file", "out", '{\n    "random_normal"'),
        ("eq/shape=8x8 --output-csv", "out", "Benchmarking Framework"),
        ("spectral --filter 14580 --bench rfft --threads 1 -o", "out.csv", "benchmark,device"),
    ],
)
def test_their_output_flags_name_the_report(tmp_path, flags, name, start):
    command = ("run", *BRIEF, *flags.split(), tmp_path / name)
    opmark(*command)
    assert "--overwrite" in refusal(*command)
    assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--use_jit", "--use_jit has no counterpart in opmark: to time compiled PyTorch, use -b"),
        ("--report-aibench true", "--format json"),
        ("--output-json-for-dashboard x", "--format json"),
        ("-p python", "p99_ns"),
        ("--device cpu cuda", "run once with --device cpu"),
        ("--operator-range e-", "such as a-c"),
        ("--operator-range z", "no operator starts"),
        ("--benchmark_filter=(", "no regular expression"),
        ("-f csv", "json or md"),
        ("--iterations", "--iterations needs a value"),
        ("--output-csv a --output-json b", "a second report"),
    ],
)
def test_refusals_say_what_to_use(flags, words):
    assert words in refusal("run", "eq/shape=8x8", *flags.split())


def test_binary_protobuf_is_refused_and_a_full_disk_is_an_error():
    env = {"TEST_REPORT_FILE_PREFIX": "x"}
    assert "protobuf" in refusal("run", "transpose", "--format=tf-text", env=env)
    assert "No space left" in refusal("run", "eq/shape=8x8", *BRIEF, "--output-file", "/dev/full")
