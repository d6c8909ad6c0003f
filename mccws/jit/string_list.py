"""Lets compiled code return a `list[str]` of substrings, which numba builds once it holds the GIL again."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import box, intrinsic, models, register_model

_UCS4_KIND = 4
_CACHED_CODE_POINT_COUNT = 0x10000


class _StringListType(types.Type):
    def __init__(self, code_points: Any, spans: Any) -> None:
        self.members = [("code_points", code_points), ("spans", spans)]
        super().__init__(f"StringList({code_points}, {spans})")


@register_model(_StringListType)
class _StringListModel(models.StructModel):
    def __init__(self, manager: Any, list_type: _StringListType) -> None:
        super().__init__(manager, list_type, list_type.members)


@intrinsic
def _make_string_list(typing: Any, code_points: Any, spans: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = cgutils.make_anonymous_struct(builder, arguments, context.get_value_type(signature.return_type))
        context.nrt.incref(builder, signature.return_type, value)
        return value

    return _StringListType(code_points, spans)(code_points, spans), generate


@box(_StringListType)
def _box_string_list(list_type: _StringListType, value: Any, boxing: Any) -> Any:
    """Return a new reference to the list, or NULL with a MemoryError set."""
    context, builder, api = boxing.context, boxing.builder, boxing.pyapi
    code_points, spans = (
        context.make_array(member_type)(context, builder, builder.extract_value(value, index))
        for index, (_, member_type) in enumerate(list_type.members)
    )
    count, column_count = cgutils.unpack_tuple(builder, spans.shape)
    strings = api.list_new(count)
    result = cgutils.alloca_once_value(builder, strings)
    with builder.if_then(cgutils.is_not_null(builder, strings)), cgutils.for_range(builder, count) as loop:
        span = builder.gep(spans.data, [builder.mul(loop.index, column_count)])
        start, end = (builder.sext(builder.load(cgutils.gep(builder, span, column)), count.type) for column in (0, 1))
        string = _make_string(boxing, builder.gep(code_points.data, [start]), builder.sub(end, start))
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, string)):
            api.decref(strings)
            builder.store(string, result)
            loop.do_break()
        api.list_setitem(strings, loop.index, string)
    context.nrt.decref(builder, list_type, value)
    return builder.load(result)


def _make_string(boxing: Any, code_points: Any, length: Any) -> Any:
    """Return a new reference to a str, or NULL. Half of all words have one character, and those strings are cached."""
    builder, api = boxing.builder, boxing.pyapi
    cache_type = ir.ArrayType(api.pyobj, _CACHED_CODE_POINT_COUNT)
    cache = cgutils.add_global_variable(builder.module, cache_type, builder.module.get_unique_name("string_cache"))
    cache.linkage, cache.initializer = "internal", cache_type(None)
    code = builder.load(code_points)
    is_cached = builder.and_(
        builder.icmp_unsigned("==", length, length.type(1)),
        builder.icmp_unsigned("<", code, code.type(len(cache_type))),
    )
    scratch_slot = cgutils.alloca_once_value(builder, api.get_null_object())
    slot = builder.select(is_cached, builder.gep(cache, [code.type(0), code]), scratch_slot)
    with builder.if_then(cgutils.is_null(builder, builder.load(slot))):
        data = builder.bitcast(code_points, cgutils.voidptr_t)
        builder.store(api.string_from_kind_and_data(cgutils.int32_t(_UCS4_KIND), data, length), slot)
    with builder.if_then(is_cached):
        api.incref(builder.load(slot))
    return builder.load(slot)


# (uint32 code points, contiguous spans whose first two columns are each substring's start and end). Only Python can
# read the result.
make_string_list: Any = _make_string_list
