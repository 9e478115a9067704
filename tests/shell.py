"""Runs other programs than opmark."""

import re
import subprocess


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_paths(binary):
    """The folders in which a binary has the loader look for libraries."""
    entries = re.findall(r"R(?:UN)?PATH +(\S+)", run("objdump", "-p", binary))
    return [folder for entry in entries for folder in entry.split(":")]
