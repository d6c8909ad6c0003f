"""Scratch arrays on the stack, for compiled code: on a short text, heap allocations cost as much as the work."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_CACHE_LINE_BYTES = 64


@intrinsic(prefer_literal=True)
def _allocate_on_stack(typing: Any, shape: Any, dtype: Any, capacity: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element_type = context.get_data_type(dtype.dtype)
        data = cgutils.alloca_once(builder, element_type, capacity.literal_value)
        data.align = _CACHE_LINE_BYTES
        lengths = cgutils.unpack_tuple(builder, arguments[0])
        strides = [context.get_constant(types.intp, context.get_abi_sizeof(element_type))]
        for length in lengths[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        array = context.make_array(signature.return_type)(context, builder)
        return populate_array(array, data, lengths, strides, strides[-1], meminfo=None)._getvalue()

    return types.Array(dtype.dtype, len(shape), "C")(types.UniTuple(types.intp, len(shape)), dtype, capacity), generate


# (shape, dtype, capacity): like `np.empty`, but valid only until the calling function returns. `capacity` is a
# compile-time constant, and at least the number of elements.
allocate_on_stack: Any = _allocate_on_stack
