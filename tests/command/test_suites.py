"""The built-in suites, case ids and filters."""

import collections
import itertools

import pytest
from support import ROOT, cells, listed, opmark, refusal


@pytest.mark.parametrize(
    ("suite", "count"),
    [("transpose", 116), ("cumsum", 193), ("qcompare", 288), ("sampling", 51), ("spectral", 185)],
)
def test_published_suites_have_their_size(suite, count):
    ids = listed(suite)
    assert len(set(ids)) == len(ids) == count
    assert set(ids) <= set(listed("all"))


def test_every_listed_id_reproduces_itself():
    suites = [line.split()[0] for line in listed() if line.split()[1] != "-"]
    ids = listed(*suites)
    assert {"quick", "all", "sampling-extra"} <= set(suites)
    assert listed(*ids) == ids


def test_transpose_groups():
    assert [len(listed("transpose", "--tag", tag)) for tag in ("small", "large", "narrow")] == [
        60,
        36,
        20,
    ]
    dtypes = collections.Counter(case.split("/")[1][6:] for case in listed("transpose"))
    assert dtypes == {"complex128": 16, "float64": 28, "float32": 28, "float16": 16, "int8": 28}


def test_transpose_extra_groups():
    drawn = [listed("transpose-extra", "--tag", "fuzzed", "--seed", seed) for seed in (0, 1)]
    assert [len(cases) for cases in drawn] == [40, 40]
    assert drawn[0] != drawn[1]


def test_cumsum_really_reverses_and_counts_every_element():
    ids = listed("cumsum")
    assert sum("reverse=true" in case for case in ids) == 96
    assert "cumsum/dtype=float32/shape=32x4096x4096/axis=1" in ids
    (cell,) = cells("cumsum", "--filter", "BM_Sum3DYCumsumGPU/64/64*", "-b", "opmark", "-r", 1)
    assert (cell["elements"], cell["bytes"]) == (32 * 64 * 64, 8 * 32 * 64 * 64)


def test_qcompare_is_the_full_product_in_order():
    expected = [
        f"{op}/dtype={dtype}/shape={n}x{n}"
        + ("" if contiguous else f"/strides=1,{n}")
        + ("/scalar=42" if scalar else "")
        + ("" if given else "/out=fresh")
        for op, n, dtype, contiguous, scalar, given in itertools.product(
            ["eq", "ne", "lt", "gt", "le", "ge"],
            [8, 64],
            ["quint8", "qint8", "qint32"],
            *[[False, True]] * 3,
        )
    ]
    assert listed("qcompare") == expected
    name = "ge_N64_dtypetorch.qint8_contigFalse_other_scalarTrue_out_variantTrue"
    assert listed("qcompare", "--filter", name) == [
        "ge/dtype=qint8/shape=64x64/strides=1,64/scalar=42"
    ]


def test_sampling_has_18_operators_also_with_int64_tensors():
    usual, large = (
        collections.Counter(case.split("/")[0] for case in listed("sampling", *flags))
        for flags in ([], ["--int64-tensor", "on"])
    )
    assert len(usual) == 18
    assert usual == large


def test_dtype_selects_cases_but_sets_them_in_sampling():
    assert len(listed("transpose", "--dtype", "fp16")) == 16
    ids = listed("sampling", "--dtype", "float64")
    assert len(ids) == 51
    assert all("dtype=float64" in case for case in ids if "randint" not in case)
    assert "3 cases keep their dtype" in opmark("list", "sampling", "--dtype", "float64").stderr
    assert "no operator" in refusal("list", "sampling", "--dtype", "complex64")


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("transpose/perm=-1,0,1/shape=2x3x4", "transpose/dtype=float32/shape=2x3x4/perm=2,0,1"),
        ("Transpose/DType=torch.half/shape=[2, 3]", "transpose/dtype=float16/shape=2x3/perm=1,0"),
        (
            "cumsum/shape=4\u00d75/strides=5,1/axis=-2/reverse=no/out=given",
            "cumsum/dtype=float32/shape=4x5",
        ),
        ("eq/shape=4/other_shape=4/scale=1.0", "eq/dtype=quint8/shape=4"),
        (
            "gridgenerator/transform_type=warp/shape=1x2x4x4/target_shape=9x9",
            "GridGenerator/dtype=float32/transform_type=warp/shape=1x2x4x4",
        ),
    ],
)
def test_ids_are_made_canonical(typed, canonical):
    assert listed(typed) == [canonical]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("transpose/shape=2x3x4/perm=0,0,1", "axis 0 twice"),
        ("transpose/shape=2x3x4/perm=0,2,-1", "axis 2 twice"),
        ("transpose/shape=2x3x4/perm=0,1,3", "axis 3"),
        ("transpose/shape=2x3x4/perm=1,0", "2 entries"),
        ("transpose/shape=2x-3", "lengths"),
        ("transpose/shape=2/shape=3", "twice"),
        ("transpose/perm=0", "needs the parameter 'shape'"),
        ("transpose/shape=" + "x".join("1" * 33), "up to 32"),
        ("transpose/shape=100000000x100000000", "the limit"),
        ("transpose/shape=9223372036854775807x9223372036854775807", "transpose"),
        ("cumsum/shape=4/axis=1", "axis is 1"),
        ("cumsum/shape=4/dtype=complex64", "complex64, but this operator takes bool"),
        ("eq/shape=4/scale=0", "scale is 0"),
        ("eq/shape=4/other_scale=nan", "other_scale"),
        ("eq/shape=4/zero_point=-1", "from 0 to 255"),
        ("eq/shape=4/other_shape=3", "do not broadcast"),
        ("eq/shape=4/scalar=1/other_scale=2", "no other tensor"),
        ("random_normal/shape=4/scale=-1", "scale"),
        ("sample_negative_binomial/shape=4/k=1,1/p=0.5,1.5", "p"),
        ("GridGenerator/transform_type=affine/shape=1x6/target_shape=1x6", "at least 2"),
        ("GridGenerator/transform_type=warp/shape=1x3x4x4", "Bx2xHxW"),
        ("BilinearSampler/shape=4x4", "BxCxHxW"),
    ],
)
def test_faulty_ids_name_the_cause(case, cause):
    assert cause in refusal("run", case)


@pytest.mark.parametrize(
    ("arguments", "nearest"),
    [
        (["run", "tranpose"], "transpose"),
        (["run", "qcompar"], "qcompare"),
        (["run", "-b", "nunpy"], "numpy"),
        (["run", "--thread", "2"], "--threads"),
        (["run", "cumsum/shape=4/revers=true"], "reverse"),
        (["run", "cumsun/shape=4"], "cumsum"),
        (["run", "cumsum/shape=4/dtype=flaot32"], "float32"),
        (["run", "--format", "cvs"], "csv"),
        (["list", "transpose", "--tag", "smal"], "small"),
        (["list", "all", "--operators", "cumsun"], "cumsum"),
        (["rnu"], "run"),
    ],
)
def test_a_misspelt_name_gets_the_nearest_one(arguments, nearest):
    assert f"did you mean '{nearest}'" in refusal(*arguments)


@pytest.mark.parametrize(
    "flag", ["--threads=0", "--threads=1,x", "--time=-1", "--time=nan", "--runs=0", "--seed"]
)
def test_a_faulty_value_names_its_flag(flag):
    assert flag.split("=")[0] in refusal("run", flag)


def test_filters_combine():
    ids = listed("all", "--operators", "cumsum", "--filter", "*shape=8x*", "--tag", "rows")
    assert len(ids) == 12
    assert "passes the filters" in refusal("list", "cumsum", "--filter", "nothing")


def test_the_example_suite_expands():
    assert len(listed(ROOT / "examples/suite.yaml")) == 7


def test_help_fits_100_columns():
    for command in ("", "run", "list", "report", "backends", "compare", "calibrate", "record"):
        lines = opmark(*command.split(), "--help").stdout.splitlines()
        assert 0 < max(map(len, lines)) <= 100
