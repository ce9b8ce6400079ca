"""Runs PyTorch's own CUDA operators on the CPU, over the same memory: the simulated device's is the host's.

They are replaced in PyTorch's dispatcher, so this also serves other threads, autograd, and calls from C++.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any

import torch

from ..device import refuse
from ..imports import when_imported
from ..library import library

CPU = torch.device("cpu")
# Their CUDA forms launch no kernel. Views do not either.
KEPT = {"empty", "empty_strided", "resize_", "set_", "record_stream", "is_set_to", "is_pinned", "_pin_memory"}
KEPT |= {"_local_scalar_dense", "_efficientzerotensor", "_fused_sdp_choice", "_use_cudnn_ctc_loss"}
# They have one form for all devices, which launches kernels without going through the dispatcher again.
SHARED = ["aten::copy_", "aten::convolution", "aten::_convolution"]
NARROW_FLOATS = (torch.float16, torch.bfloat16)
# On a GPU these add up halves as floats, and on the CPU not always.
WIDENED = {"mm", "bmm", "addmm", "baddbmm", "convolution", "_convolution", "convolution_backward"}
WIDENED |= {"native_layer_norm_backward", "native_group_norm_backward", "embedding_dense_backward"}
# How the CPU's operators say that they lack a type which the CUDA ones have.
MISSING_TYPE = re.compile(r"(implemented for|Unsupported dtype) '?(Half|BFloat16)")
# Philox's offset must stay a multiple of this.
OFFSET_STEP = 4

_registrations: list[Any] = []


def each(function: Callable[[Any], Any], value: Any) -> Any:
    return type(value)(map(function, value)) if type(value) in (list, tuple) else function(value)


def is_on_device(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.is_cuda


def as_tensor(number: complex, partner: Any) -> Any:
    """It gives a result the type that the number would."""
    exact = torch.tensor(number, dtype={float: torch.float64, complex: torch.complex128}.get(type(number)), device=CPU)
    return exact.to(torch.result_type(partner, number))


class Call:
    """Translates the arguments and results of one call."""

    def __init__(self, widens: bool = False) -> None:
        self.widens = widens
        self.narrow_type: torch.dtype | None = None
        self.storages: dict[int, Any] = {}
        # By the id of the CPU's tensor, which is kept alive beside it.
        self.originals: dict[int, tuple[Any, Any]] = {}
        self.copies: list[tuple[Any, Any]] = []

    def view(self, tensor: Any) -> Any:
        if tensor.layout != torch.strided:
            raise refuse("PyTorch's sparse tensors are not simulated; keep them on the CPU")
        storage = tensor.untyped_storage()
        address = storage.data_ptr()
        # Operators find overlaps by comparing storages.
        if address not in self.storages:
            self.storages[address] = torch._C._construct_storage_from_data_pointer(address, CPU, storage.nbytes())
        view = torch.empty(0, dtype=tensor.dtype, device=CPU)
        view.set_(self.storages[address], tensor.storage_offset(), tensor.size(), tensor.stride())
        torch._C._set_conj(view, tensor.is_conj())
        torch._C._set_neg(view, tensor.is_neg())
        return view

    def to_host(self, value: Any, is_written: bool, is_output: bool) -> Any:
        if isinstance(value, torch.Generator):
            return None
        if isinstance(value, torch.device):
            return CPU
        if not is_on_device(value):
            return value
        tensor = view = self.view(value)
        if self.widens and view.dtype in NARROW_FLOATS:
            self.narrow_type, tensor = view.dtype, view.float()
        # The operator may resize it, which a view of foreign memory cannot do.
        elif is_output:
            tensor = view.clone()
        if is_written and tensor is not view:
            self.copies.append((tensor, value))
        self.originals[id(tensor)] = tensor, value
        return tensor

    def write_back(self) -> None:
        for tensor, original in self.copies:
            if original.shape != tensor.shape:
                original.resize_(tensor.shape)
                original.as_strided_(tensor.shape, torch.empty_like(tensor).stride())
            Call().view(original).copy_(tensor)

    def to_device(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) in self.originals:
            return self.originals[id(value)][1]
        narrows = self.narrow_type and value.dtype == torch.float32
        result = torch.empty_like(value, dtype=self.narrow_type if narrows else value.dtype, device="cuda")
        Call().view(result).copy_(value)
        return result


@contextmanager
def random_numbers_of(generator: Any) -> Iterator[None]:
    """Seeds the CPU's generator from the device's for one operator, so seeds and saved states work as on a GPU."""
    offset, saved = generator.get_offset(), torch.default_generator.get_state()
    generator.set_offset(offset + OFFSET_STEP)
    torch.default_generator.manual_seed(hash((generator.initial_seed(), offset)) % (1 << 63))
    try:
        yield
    finally:
        torch.default_generator.set_state(saved)


def softmax_to_float(operator: Any) -> Callable[..., Any]:
    """Only the CUDA form takes halves and gives floats."""
    return lambda x, axis, to_float, **named: operator(x.float() if to_float else x, axis, False, **named)


def softmax_from_float(operator: Any) -> Callable[..., Any]:
    return lambda grad, out, axis, dtype, **named: operator(grad, out, axis, grad.dtype, **named).to(dtype)


def layer_norm_in_floats(operator: Any) -> Callable[..., Any]:
    """The CUDA form keeps the mean and the deviation of halves as floats."""

    def run(x: Any, shape: Any, weight: Any, bias: Any, epsilon: float) -> Any:
        if x.dtype not in NARROW_FLOATS:
            return operator(x, shape, weight, bias, epsilon)
        weight, bias = (None if one is None else one.float() for one in (weight, bias))
        out, *statistics = operator(x.float(), shape, weight, bias, epsilon)
        return out.to(x.dtype), *statistics

    return run


CPU_FORMS = {"native_layer_norm": layer_norm_in_floats}
CPU_FORMS |= dict.fromkeys(["_softmax", "_log_softmax"], softmax_to_float)
CPU_FORMS |= dict.fromkeys(["_softmax_backward_data", "_log_softmax_backward_data"], softmax_from_float)


class Operator:
    def __init__(self, qualified_name: str) -> None:
        self.qualified_name = qualified_name
        self.name, _, self.overload = qualified_name.removeprefix("aten::").partition(".")

    @cached_property
    def operator(self) -> Any:
        return getattr(getattr(torch.ops.aten, self.name), self.overload or "default")

    @cached_property
    def cpu_form(self) -> Any:
        library().tilecheckNoteHostOperation(b"PyTorch", self.name.strip("_").encode())
        if torch._C._dispatch_has_computed_kernel_for_dispatch_key(self.qualified_name, "CPU"):
            return CPU_FORMS[self.name](self.operator) if self.name in CPU_FORMS else self.operator
        if self.operator in torch._decomp.decomposition_table:
            return torch._decomp.decomposition_table[self.operator]
        raise refuse(f"PyTorch's {self.name} has no form for the CPU; run that part of the program on CPU tensors")

    @cached_property
    def roles(self) -> dict[str, tuple[bool, bool]]:
        """Whether each argument is written, and whether it is an `out=`."""
        arguments = self.operator._schema.arguments
        return {one.name: (bool(one.alias_info and one.alias_info.is_write), one.is_out) for one in arguments}

    @cached_property
    def tensors_only(self) -> set[str]:
        """The arguments for which the dispatcher may hand out a number that it would not take back."""
        if torch._C._should_allow_numbers_as_tensors(self.name):
            return set()
        return {one.name for one in self.operator._schema.arguments if "Tensor" in str(one.type)}

    def run(self, call: Call, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        def convert(name: str, value: Any) -> Any:
            if isinstance(value, int | float | complex) and name in self.tensors_only:
                return as_tensor(value, next(filter(torch.is_tensor, arguments)))
            return each(lambda item: call.to_host(item, *self.roles[name]), value)

        result = self.cpu_form(*map(convert, self.roles, arguments), **{key: convert(key, named[key]) for key in named})
        call.write_back()
        # A copy to the CPU gives its destination back.
        if self.name == "copy_":
            return arguments[0]
        return each(lambda part: each(call.to_device, part), result)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        randomness: Any = nullcontext()
        if torch.Tag.nondeterministic_seeded in self.operator.tags:
            given = (one for one in (*arguments, *named.values()) if isinstance(one, torch.Generator))
            randomness = random_numbers_of(next(given, torch.cuda.default_generators[0]))
        with torch._C.DisableTorchFunction(), randomness:
            try:
                return self.run(Call(widens=self.name in WIDENED), arguments, named)
            except RuntimeError as failure:
                if not MISSING_TYPE.search(str(failure)):
                    raise
                return self.run(Call(widens=True), arguments, named)


def hide_from_compiler(dynamo: Any) -> None:
    Operator.__call__ = dynamo.disable(Operator.__call__)  # type: ignore[method-assign]


def install() -> None:
    aten = torch.library.Library("aten", "IMPL")
    _registrations.append(aten)
    with warnings.catch_warnings():
        # It warns that kernels are being replaced.
        warnings.simplefilter("ignore")
        for name in {*torch._C._dispatch_get_registrations_for_dispatch_key("CUDA"), *SHARED}:
            if name.startswith("aten::"):
                operator = Operator(name)
                if operator.name not in KEPT and not operator.operator.is_view:
                    aten.impl(name, operator, "CUDA")
    when_imported("torch._dynamo", hide_from_compiler)
