"""What asks for torch.compile never runs eagerly unseen."""

import importlib.util

import pytest
from support import cells

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs `make peers`")

# Dynamo's own backend "eager" runs the graph as it is, which spares these tests the C++ compiler.
COMPILED_COPY = """
def traced(x):
    import torch
    assert torch.compiler.is_compiling(), "it ran eagerly"
    return x.clone()

def compiled_copy(x, **options):
    import torch
    compiled = torch.compile(traced, **{"backend": "eager", "dynamic": False, **options})
    return compiled(torch.as_tensor(x))
"""
BRIEFLY = ("--runs", 1, "--warmup", 0, "--timeout", 300)


def statuses(*arguments):
    return [cell["status"] for cell in cells(*arguments, *BRIEFLY)]


def test_every_shape_of_a_plugin_is_compiled(plugin):
    path = plugin(f"""{COMPILED_COPY}
TENSORS = "torch"
def transpose(x, out, *, perm): out.copy_(compiled_copy(x).permute(perm))
""")
    cases = [f"transpose/shape=3x{length}" for length in range(2, 12)]
    assert statuses(*cases, "-b", path) == ["ok"] * 10


def test_ten_shapes_in_the_call_that_first_imports_torch(plugin):
    path = plugin(f"""{COMPILED_COPY}
def transpose(x, out, *, perm):
    for rows in range(2, 13):
        out.T[:rows] = compiled_copy(x[:rows]).numpy()
""")
    assert statuses("transpose/shape=12x3", "-b", path) == ["ok"]


def test_a_case_is_compiled_as_if_it_ran_alone(plugin):
    """Having seen one shape, Dynamo would compile slower code for any shape."""
    path = plugin(f"""{COMPILED_COPY}
def static_only(graph, examples):
    assert len(examples) == 1, "a length has become an argument"
    return graph

def transpose(x, out, *, perm):
    return compiled_copy(x, backend=static_only, dynamic=None).numpy().transpose(perm)
""")
    assert statuses("transpose/shape=3x4", "transpose/shape=3x5", "-b", path) == ["ok"] * 2


def test_the_backend_refuses_to_run_eagerly():
    run = ("transpose/shape=3x4", "-b", "torch-compile", *BRIEFLY)
    (cell,) = cells(*run, env={"TORCHDYNAMO_DISABLE": "1"})
    assert cell["status"] == "crashed"
    assert "ran it eagerly" in cell["reason"]


def test_inductor_generates_vector_code(plugin):
    path = plugin("""
        def transpose(x, out, *, perm):
            from torch._inductor import cpu_vec_isa
            assert cpu_vec_isa.pick_vec_isa() or not cpu_vec_isa.x86_isa_checker()
            return x.transpose(perm).copy()
        """)
    (cell,) = cells(
        "transpose/shape=3x4", "-b", path, *BRIEFLY, env={"TORCHINDUCTOR_VEC_ISA_OK": ""}
    )
    assert cell["status"] == "ok", cell["reason"]
