"""Where torch comes from and where it runs. Every other neural module takes torch from here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from whyhire.errors import ModelError

try:
    import torch
except ImportError as error:
    raise ModelError(
        "The network model and the countergan, rgd and csgp advice methods need torch. "
        'Install it by running pip install ".[neural]" in a clone of whyhire.'
    ) from error

Tensor = torch.Tensor
Tensors = dict[str, Tensor]


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """Layers this small gain nothing from threads, and sums would depend on how many there are."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def tensor(array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
    """A copy on the device. Only floats take the given type."""
    return torch.tensor(array, dtype=dtype if array.dtype.kind == "f" else None, device=device())


def tensors(arrays: Mapping[str, np.ndarray], dtype: torch.dtype = torch.float32) -> Tensors:
    return {name: tensor(array, dtype) for name, array in arrays.items()}


def array(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()


def arrays(weights: Tensors) -> dict[str, np.ndarray]:
    return {name: array(values) for name, values in weights.items()}


def straight_through(value: Tensor, gradient_of: Tensor) -> Tensor:
    """One tensor's value with another's gradient."""
    return value.detach() + (gradient_of - gradient_of.detach())
