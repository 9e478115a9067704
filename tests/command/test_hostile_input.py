"""Inputs on which the fuzz targets found faults."""

import pytest
from made_up import result, write_results
from support import refusal
