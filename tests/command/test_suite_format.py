"""A suite file of format 1 keeps giving the same cases. format-1-ids.txt has them, by flags."""

import json
from pathlib import Path

import pytest
from support import listed, opmark

SUITE = Path(__file__).with_name("format-1.yaml")
SECTIONS = SUITE.with_name("format-1-ids.txt").read_text().split("\n\n")
IDS = {flags.removeprefix("flags: "): ids for flags, *ids in map(str.splitlines, SECTIONS)}


@pytest.mark.parametrize("flags", IDS)
def test_it_gives_the_recorded_ids(flags):
    assert listed(SUITE, *flags.split()) == IDS[flags]


def test_it_ends_with_the_built_in_suite_that_it_names():
    included = listed("qcompare")
    assert listed(SUITE)[-len(included) :] == included


def test_its_name_tags_and_threads_reach_the_results():
    flags = ("--filter", "cumsum-of-2rows", "-b", "opmark", "--runs", 1, "--format", "json")
    report = json.loads(opmark("run", SUITE, *flags).stdout)
    results, cores = report["results"], report["runs"][0]["machine"]["cores"]
    assert [cell["threads"] for cell in results] == sorted({1, cores})
    assert results[0]["name"] == "cumsum-of-2rows"
    assert results[0]["tags"] == ["everything", "product", "small"]
