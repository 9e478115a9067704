"""Makes the CPU builds of the frameworks pass for GPU builds, in a worker on the emulator.

JAX and TensorFlow get a second CPU device, with copies of their own. PyTorch and MXNet work on the
emulator's memory, which is the host's.
"""

import ctypes
import os
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[3]
after_import = runpy.run_path(ROOT / "python/opmark/worker/import_hook.py")["after_import"]


def copying(load):
    return lambda x, *args, **kwargs: load(x.copy() if hasattr(x, "flags") else x, *args, **kwargs)


def as_jax(jax):
    from jax._src import dlpack

    assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
    update, devices = jax.config.update, jax.devices
    update("jax_num_cpu_devices", 2)
    jax.config.update = lambda name, value: update(name, "cpu" if value == "cuda,cpu" else value)
    jax.devices = lambda kind=None: devices()[1:] if kind == "cuda" else devices(kind)
    jax.device_put = copying(jax.device_put)

    def export(x, stream, **_):
        assert (stream, x.device.id) == (1, 1), "the result is not on the GPU"

    dlpack._to_dlpack = export


def as_tensorflow(tf):
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
    config, logical = tf.config, tf.config.list_logical_devices
    (cpu,) = config.list_physical_devices("CPU")
    config.list_physical_devices = lambda _: [cpu]
    config.set_visible_devices = lambda *_: config.set_logical_device_configuration(
        cpu, [config.LogicalDeviceConfiguration()] * 2
    )
    config.list_logical_devices = lambda _: logical("CPU")[1:]
    config.experimental.reset_memory_stats = lambda _: None
    config.experimental.get_memory_info = lambda _: {"current": 0, "peak": 0}
    tf.convert_to_tensor = copying(tf.convert_to_tensor)


def as_mxnet(mx):
    context, is_enabled = mx.ndarray.ndarray.DLContext, mx.runtime.Features.is_enabled
    mx.runtime.Features.is_enabled = lambda self, name: name == "CUDA" or is_enabled(self, name)
    mx.ndarray.ndarray.DLContext = lambda kind, index: context({2: 1}[kind], index)
    mx.gpu = mx.cpu


def as_torch(torch):
    class OnHost(torch.overrides.TorchFunctionMode):
        """As on a GPU, a layer norm's statistics are float32, and the CPU's attention is absent."""

        def __torch_function__(self, function, _, args=(), kwargs=None):
            name, kwargs = getattr(function, "__name__", "").partition(".")[0], kwargs or {}
            assert "for_cpu" not in name
            if function is torch.device and str(args[0]).startswith("cuda"):
                return function("cpu")
            if name == "as_tensor" and hasattr(args[0], "array"):
                memory = (ctypes.c_char * args[0].array.size).from_address(args[0].array.pointer)
                memory.owner = args[0]
                return torch.frombuffer(memory, dtype=torch.uint8)
            if name == "native_layer_norm_backward":
                assert args[3].dtype == args[4].dtype == torch.float32
                args = (*args[:3], *(x.to(args[1].dtype) for x in args[3:5]), *args[5:])
            result = function(*args, **kwargs)
            if name == "native_layer_norm":
                return result[0], result[1].float(), result[2].float()
            return result

    has_kernel = torch._C._dispatch_has_computed_kernel_for_dispatch_key
    torch._C._dispatch_has_computed_kernel_for_dispatch_key = lambda op, _: has_kernel(op, "CPU")
    torch.cuda.is_available, torch.cuda.set_device = lambda: True, lambda _: None
    OnHost().__enter__()


def in_backends(patch):
    """A reference process has no such variable, as it configures no framework."""
    return lambda module: "TF_FORCE_GPU_ALLOW_GROWTH" in os.environ and patch(module)


for patch in (as_jax, as_tensorflow, as_mxnet, as_torch):
    after_import(patch.__name__.removeprefix("as_"), in_backends(patch))
