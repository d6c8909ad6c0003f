"""A pointer to a tuple of arrays, which is far faster to pass to compiled code than the tuple or numba's StructRef.

Compiled code sees the arrays without reference counts, which every call would update with atomic instructions.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from mccws.jit.decorators import jit_entry_point


class StructRef[Content](int):
    """The address of `content` in numba's native layout. Compiled code must not retain it after a call."""

    content: Content  # Only compiled code can read it, and may not return its arrays.
    owner: Content  # Keeps those arrays alive.
    _memory: np.ndarray
    _struct_type: Any


def make_struct_ref[Content](content: Content) -> StructRef[Content]:
    """Wrap `content`, a possibly nested tuple of arrays, numbers and other references."""
    memory = _copy_to_memory(content)
    reference: StructRef[Content] = StructRef(memory.ctypes.data)
    reference.owner, reference._memory = content, memory
    reference._struct_type = _StructPointerType([("content", numba.typeof(content))])
    return reference


@jit_entry_point
def _copy_to_memory(content: Any) -> np.ndarray:
    memory = np.empty(_get_size(content), np.uint8)
    _store_struct(memory, content)
    return memory


class _StructPointerType(types.StructRef):
    pass


register_model(_StructPointerType)(models.OpaqueModel)


@typeof_impl.register(StructRef)
def _get_pointer_type(reference: StructRef, context: Any) -> Any:
    return reference._struct_type


@unbox(_StructPointerType)
def _unbox_pointer(pointer_type: Any, reference: Any, unboxing: Any) -> Any:
    return NativeValue(unboxing.pyapi.long_as_voidptr(reference))


@infer_getattr
class _StructPointerAttributes(AttributeTemplate):
    key = _StructPointerType

    def resolve_content(self, pointer_type: Any) -> Any:
        return pointer_type.field_dict["content"]


@lower_getattr(_StructPointerType, "content")
def _load_content(context: Any, builder: Any, pointer_type: Any, pointer: Any) -> Any:
    def strip_refcounts(value_type: Any, value: Any) -> Any:
        """A constant null `meminfo` lets LLVM delete the reference counting."""
        if isinstance(value_type, types.Array):
            array = context.make_array(value_type)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for index, member in enumerate(value_type if isinstance(value_type, types.BaseTuple) else ()):
            value = builder.insert_value(value, strip_refcounts(member, builder.extract_value(value, index)), index)
        return value

    content_type = pointer_type.field_dict["content"]
    content = builder.load(builder.bitcast(pointer, context.get_value_type(content_type).as_pointer()))
    return strip_refcounts(content_type, content)


@intrinsic
def _get_size(typing: Any, content: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.intp_t(context.get_abi_sizeof(arguments[0].type))

    return types.intp(content), generate


@intrinsic
def _store_struct(typing: Any, memory: Any, content: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(memory)(context, builder, arguments[0]).data
        builder.store(arguments[1], builder.bitcast(data, arguments[1].type.as_pointer()))

    return types.void(memory, content), generate
