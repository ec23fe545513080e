"""Tensors of PyTorch and CuPy on a GPU, which the library reads and writes where they are.

The work takes its turn in the tensor library's current stream, like one of that library's own
operations. So nothing waits, and the library's allocator can't reuse the memory too early.
"""

import sys
from typing import Any

_DLPACK_CUDA = 2


def is_on_gpu(data: Any) -> bool:
    device = getattr(type(data), "__dlpack_device__", None)
    return device is not None and device(data)[0] == _DLPACK_CUDA


def _is_torch(tensor: Any) -> bool:
    for library, class_name in (("torch", "Tensor"), ("cupy", "ndarray")):
        if library in sys.modules and isinstance(tensor, getattr(sys.modules[library], class_name)):
            return library == "torch"
    raise ValueError(f"a GPU array must be PyTorch's or CuPy's, but is {type(tensor).__name__}")


def index_of(tensor: Any) -> int:
    return int(tensor.__dlpack_device__()[1])


def stream_of(tensor: Any) -> int:
    if _is_torch(tensor):
        return int(sys.modules["torch"].cuda.current_stream(tensor.device).cuda_stream)
    return int(sys.modules["cupy"].cuda.get_current_stream(index_of(tensor)).ptr)


def capsule_of(tensor: Any) -> Any:
    """The tensor's memory. The stream -1 asks for no wait, since we use the tensor's own stream."""
    return (tensor.detach() if _is_torch(tensor) else tensor).__dlpack__(stream=-1)


def empty_like(tensor: Any, columns: int) -> Any:
    """A new matrix with the tensor's type, device and number of rows."""
    shape = (tensor.shape[0], columns)
    if _is_torch(tensor):
        return tensor.new_empty(shape)
    with tensor.device:
        return sys.modules["cupy"].empty(shape, tensor.dtype)


def beside(tensor: Any, values: Any) -> Any:
    """Puts values on the tensor's device, unless they are there."""
    if _is_torch(tensor):
        return sys.modules["torch"].as_tensor(values, device=tensor.device)
    with tensor.device:
        return sys.modules["cupy"].asarray(values)


def as_type(tensor: Any, name: str) -> Any:
    if _is_torch(tensor):
        return tensor.to(getattr(sys.modules["torch"], name))
    return tensor.astype(name, copy=False)


def to_host(tensor: Any) -> Any:
    return tensor.detach().cpu().numpy() if _is_torch(tensor) else tensor.get()
