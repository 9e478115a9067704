"""The rest of PyTorch keeps working while libopmark serves its operators."""

import concurrent.futures
import copy
import multiprocessing
import os
import sys
import threading
import weakref

import pytest
import torch
from agreement import check
from torch import nn
from torch._dispatch.python import enable_python_dispatcher
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.autograd import forward_ad
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from opmark.torch import accelerate


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.rms = nn.LayerNorm(16), nn.RMSNorm(16)
        self.inner, self.outer = nn.Linear(16, 48), nn.Linear(16, 16, bias=False)

    def forward(self, x):
        heads = self.inner(self.norm(x)).unflatten(-1, (3, 2, 8)).permute(2, 0, 3, 1, 4)
        y = functional.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2)
        y = self.outer(functional.gelu(self.rms(y.flatten(2))))
        return functional.max_pool2d(functional.silu(y), 2).log_softmax(-1)


FUSED = {"aten.rms_norm", "aten.max_pool2d"}
ATTENTION = "aten._scaled_dot_product_flash_attention_for_cpu"


def smooth(x):
    y = functional.rms_norm(functional.layer_norm(x @ x.mT, [4]).tanh(), [4])
    return functional.max_pool2d((y + x.sigmoid()).softmax(-1), 2).cumsum(0)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, torch.enable_grad])
def test_modes_of_autograd(mode):
    model, x = Block(), torch.randn(2, 6, 16)
    with mode():
        theirs = model(x)
        with accelerate() as served:
            ours = model(x)
    torch.testing.assert_close(ours, theirs)
    assert (ours.is_inference(), ours.requires_grad) == (
        theirs.is_inference(),
        theirs.requires_grad,
    )
    assert {ATTENTION, "aten.native_layer_norm", "aten.gelu"} <= served.counts.keys()
    assert served.counts.keys() & FUSED == (set() if mode is torch.enable_grad else FUSED)


def test_a_training_step_gives_the_same_gradients():
    plain, x = Block(), torch.randn(2, 6, 16)
    fast = copy.deepcopy(plain)
    plain(x).square().mean().backward()
    loss = fast(x).square().mean()
    with accelerate() as served:
        loss.backward()
        assert served.counts["aten.mm"] >= 4
        fast.zero_grad()
        fast(x).square().mean().backward()
    for ours, theirs in zip(fast.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)


def double_backward(x):
    [first] = torch.autograd.grad(smooth(x).square().sum(), x, create_graph=True)
    return first


def dual(x):
    with torch.no_grad(), forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(smooth(forward_ad.make_dual(x, x.cos()))))


TRANSFORMS = {
    "double backward": lambda x: double_backward(x.requires_grad_()).square().sum(),
    "forward mode": dual,
    "vmap": lambda x: torch.vmap(smooth)(x.expand(3, -1, -1, -1)),
    "jacrev": lambda x: torch.func.jacrev(smooth)(x),
    "jacfwd": lambda x: torch.func.jacfwd(smooth)(x),
    "functionalize": lambda x: torch.func.functionalize(smooth)(x),
    "trace": lambda x: torch.jit.trace(smooth, x.flip(0), check_trace=False)(x),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name):
    if name == "trace" and not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no TorchScript")
    assert "aten.bmm" in check(TRANSFORMS[name], torch.randn(2, 4, 4))


def test_a_write_in_place_is_noticed_by_autograd():
    x = torch.randn(4, 4, requires_grad=True)
    for write in (torch.tanh_, lambda y: torch.mm(x.detach(), x.detach(), out=y)):
        y = x.exp()
        with accelerate() as served:
            write(y.detach())
        assert served.counts
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            y.sum().backward()


def test_a_lazy_copy_is_not_written():
    x = torch.ones(8)
    lazy = x._lazy_clone()
    with accelerate() as served:
        lazy.tanh()
        assert torch._C._is_cow_tensor(lazy)
        lazy.sigmoid_()
    assert served.counts == {"aten.tanh": 1, "aten.sigmoid_": 1}
    torch.testing.assert_close((x, lazy), (torch.ones(8), torch.ones(8).sigmoid()))


def test_results_are_ordinary_tensors_and_nothing_leaks():
    x, out = torch.randn(4, 4), torch.empty(4, 4)
    with accelerate():
        y = x.tanh()
        assert y.resize_(100).share_memory_().shape == (100,)
        assert torch.mm(x, x, out=out) is out
        assert out.tanh_() is out
        results = torch.native_layer_norm(x, [4], x[0], None, 1e-5)
        with pytest.raises(RuntimeError, match="weight"):
            torch.native_layer_norm(x, [4], x, None, 1e-5)
    references = [weakref.ref(each.untyped_storage()) for each in (x, out, y, *results)]
    del x, out, y, results
    assert not any(reference() for reference in references)


@pytest.mark.filterwarnings("ignore:Mismatch dtype")
def test_autocast():
    model, x = Block(), torch.randn(2, 6, 16)
    with torch.autocast("cpu", torch.bfloat16), torch.no_grad():
        theirs = model(x)
        with accelerate() as served:
            ours = model(x)
    torch.testing.assert_close(ours, theirs, atol=0.05, rtol=0)
    assert ATTENTION in served.counts


def test_a_dispatch_mode_sees_the_same_calls():
    class Log(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            seen[-1].append(op)
            return op(*args, **(kwargs or {}))

    model, x, seen = Block(), torch.randn(2, 6, 16), [[]]
    with torch.no_grad(), Log():
        model(x)
        seen.append([])
        with accelerate() as served:
            model(x)
    assert seen[0] == seen[1]
    assert "aten.addmm" in served.counts


def test_random_streams_are_untouched():
    def noisy(x):
        return functional.dropout(x @ x, 0.5).tanh() + torch.rand(4), torch.get_rng_state()

    assert check(noisy, torch.randn(4, 4))["aten.mm"] == 1


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.enable_grad])
def test_torch_compile_gets_the_same_graph(mode):
    """Inductor would need a C++ compiler and many seconds. It calls the `out` forms."""
    model, x, graphs = Block(), torch.randn(2, 6, 16), []

    def note(module, _):
        graphs.append([node.target for node in module.graph.nodes])
        return make_boxed_func(module)

    def compiled():
        torch.compiler.reset()
        with mode():
            return torch.compile(model, backend=aot_autograd(fw_compiler=note), fullgraph=True)(x)

    with accelerate() as served:
        ours = compiled()
    torch.testing.assert_close(ours, compiled())
    assert graphs[0] == graphs[1]
    assert {"aten.addmm", "aten.mm", ATTENTION} <= served.counts.keys()


def test_pytorchs_own_tracing_survives_the_end_of_a_block():
    """It dispatches through Python, and remembers where the kernels were."""
    x = torch.randn(2, 4, 4)
    with enable_python_dispatcher():
        with accelerate():
            inside = smooth(x).mT.contiguous()
        torch.testing.assert_close(smooth(x).mT.contiguous(), inside)


def large_calls(x):
    heads = x.view(1, 4, 256, 256)[..., :64]
    attended = functional.scaled_dot_product_attention(heads, heads, heads)
    return x @ x, attended, x.softmax(1), x.T.contiguous(), x.cumsum(0), torch.fft.rfft(x)


def thread_count():
    return len(os.listdir("/proc/self/task"))


def test_the_threads_are_pytorchs_and_change_no_bit():
    x = torch.randn(512, 512)
    with accelerate():
        alone = large_calls(x)
        for threads in (2, 3):
            torch.set_num_threads(threads)
            x.exp()
            before = thread_count()
            assert all(map(torch.equal, large_calls(x), alone))
            assert thread_count() <= before


def test_python_threads_call_while_it_is_turned_on_and_off():
    x, stop = torch.randn(32, 32), threading.Event()
    expected = smooth(x.view(64, 4, 4))

    def work():
        while not stop.is_set():
            torch.testing.assert_close(smooth(x.view(64, 4, 4)), expected, atol=1e-3, rtol=1e-3)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(work) for _ in range(2)]
        try:
            for _ in range(50):
                accelerate().undo()
        finally:
            stop.set()
            sys.setswitchinterval(interval)
        for job in jobs:
            job.result()
    with accelerate() as served, concurrent.futures.ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: x @ x, range(500)))
    assert served.counts == {"aten.mm": 500}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_of_a_data_loader():
    x = torch.randn(256, 256)

    def collate(_):
        with accelerate() as served:
            return x @ x, served.counts

    torch.set_num_threads(2)
    with accelerate():
        expected = x @ x
        options = {"collate_fn": collate, "multiprocessing_context": "fork", "timeout": 60}
        [(product, counts)] = torch.utils.data.DataLoader([0], num_workers=1, **options)
    assert torch.equal(product, expected)
    assert counts == {"aten.mm": 1}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_threads():
    """Only a PyTorch with GNU's OpenMP, such as PyPI's, could hang here."""
    x = torch.randn(1_000_000)
    torch.set_num_threads(2)
    with accelerate():
        expected = x.cumsum(0)
        child = multiprocessing.get_context("fork").Process(target=x.cumsum, args=(0,))
        child.start()
        child.join(30)
        child.kill()
        assert child.exitcode == 0
        assert torch.equal(x.cumsum(0), expected)
