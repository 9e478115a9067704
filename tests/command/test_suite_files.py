"""Users' own suites, as they are really typed and saved."""

import random
import subprocess

import pytest
from support import ENVIRONMENT, OPMARK, listed, refusal

SUITE = """\
description: Mine
cases:
  - transpose/shape=2x3
  - op: cumsum
    tags: [sums]
    $n: [4, 5]
    shape: [$n, 2]
    reverse: [false, true]
"""
IDS = [
    "transpose/dtype=float32/shape=2x3/perm=1,0",
    "cumsum/dtype=float32/shape=4x2",
    "cumsum/dtype=float32/shape=4x2/reverse=true",
    "cumsum/dtype=float32/shape=5x2",
    "cumsum/dtype=float32/shape=5x2/reverse=true",
]


@pytest.mark.parametrize(
    "content",
    [
        SUITE,
        SUITE.replace("\n", "\r\n"),
        SUITE.encode("utf-8-sig"),
        SUITE.encode("utf-16"),
        SUITE.replace("\n", "  \n\n"),
        SUITE.rstrip(),
        SUITE.upper(),
        f"---\n{SUITE}...\n",
        f"# a comment\n{SUITE}---\n",
        SUITE.replace("false, true", "No, 'yes'"),
        SUITE.replace("[$n, 2]", "${n}x2"),
    ],
    ids=range(11),
)
def test_other_forms_give_the_same_cases(saved, content):
    assert listed(saved(content)) == IDS


def test_tags_select(saved):
    assert listed(saved(SUITE), "--tag", "sums") == IDS[1:]


def test_a_suite_may_name_built_in_ones_and_repeat_itself(saved):
    assert listed(saved("- quick\n- quick\n")) == listed("quick")


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("cases:", "casse:", 2, "did you mean 'cases'"),
        ("shape=2x3", "shap=2x3", 3, "did you mean 'shape'"),
        ("op: cumsum", "op: cumsun", 4, "did you mean 'cumsum'"),
        ("reverse:", "revrese:", 8, "did you mean 'reverse'"),
        ("[false, true]", "[false, maybe]", 8, "true or false"),
        ("[false, true]", "[]", 8, "no values"),
        ("[$n, 2]", "[$m, 2]", 7, "$m"),
        ("    tags", "\ttags", 5, "tab"),
        ("description: Mine", "```yaml", 1, "Markdown fence"),
        ("op: cumsum", "op:\u00a0cumsum", 5, "no-break space"),
        ("tags: [sums]", "shape: 3", 7, "twice"),
        ("reverse: [false, true]", "axis: 2", 4, "axis is 2"),
        ("    reverse", "---\n    reverse", 9, "second YAML document"),
    ],
)
def test_a_fault_is_refused_with_file_and_line(saved, tmp_path, old, new, line, cause):
    path, results = saved(SUITE.replace(old, new)), tmp_path / "r.jsonl"
    message = refusal("run", path, "-o", results)
    assert f"{path}:{line}:" in message
    assert cause in message
    assert not results.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("cases: []", "no cases"),
        ("- caf\xe9\n".encode("latin-1"), "UTF-8"),
        ("[" * 100000, "deep, the limit"),
        ("#" * (17 << 20), "16 MiB"),
        ("- {op: cumsum, shape: 4, $a: &n [" + "1," * 999 + "1], $b: *n, $c: *n}", "limit"),
        ("- &a {op: cumsum, with: [*a]}", "with"),
    ],
    ids=range(7),
)
def test_empty_and_oversized_files_are_refused(saved, content, cause):
    assert cause in refusal("list", saved(content))


def test_a_missing_file_is_named():
    assert "cannot read nowhere.yaml" in refusal("list", "nowhere.yaml")


def test_damaged_files_never_crash_it(saved):
    draw = random.Random(1)
    for _ in range(150):
        content = bytearray(SUITE.encode())
        for _ in range(draw.randint(1, 4)):
            at = draw.randrange(len(content))
            content[at : at + draw.randint(0, 3)] = draw.choices(b"[]{}:,-$&* \n0x9", k=2)
        command = [OPMARK, "list", saved(bytes(content))]
        done = subprocess.run(command, capture_output=True, env=ENVIRONMENT, check=False)
        assert done.returncode in (0, 2), content
