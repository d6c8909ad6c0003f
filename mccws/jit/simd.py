"""SIMD vectors for compiled code, as LLVM vector types, and a prefetch intrinsic.

LLVM maps the vectors onto the CPU's registers, whereas auto-vectorization keeps the accumulators of a matrix product
in memory. An offset counts elements from the start of a contiguous array, whatever its shape. A width or a lane index
must be a compile-time constant.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

VECTOR_4, VECTOR_8, VECTOR_16, VECTOR_64 = 4, 8, 16, 64

_FLOAT, _INT32, _INT16 = ir.FloatType(), ir.IntType(32), ir.IntType(16)


class SimdVector(types.Type):
    """The numba type of a vector of `width` elements of `dtype`: float32, int32 or int16."""

    def __init__(self, width: int, dtype: Any = types.float32) -> None:
        self.width, self.dtype = width, dtype
        super().__init__(f"SimdVector({width}, {dtype})")


@register_model(SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: SimdVector) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.width))


def _define_intrinsic(definition: Callable[..., Any]) -> Any:
    """The result is `Any`, since callers do not pass the first parameter, which a type checker cannot know."""
    return intrinsic(prefer_literal=True)(definition)


def _get_pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, target: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), target.as_pointer())


def _shuffle(builder: Any, vector: Any, indices: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(indices))(list(indices)))


def _broadcast(builder: Any, scalar: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, width)(ir.Undefined), scalar, _INT32(0))
    return _shuffle(builder, first, [0] * width)


def _call_elementwise(builder: Any, name: str, *vectors: Any) -> Any:
    vector_type = vectors[0].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(vector_type, [vector_type] * len(vectors)),
        f"llvm.{name}.v{vector_type.count}{vector_type.element.intrinsic_name}",
    )
    return builder.call(function, vectors)


@_define_intrinsic
def load_vector(typing: Any, array: Any, offset: Any, width: Any) -> Any:
    """Load `width` elements of `array`, from `offset` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_type = context.get_value_type(signature.return_type)
        return builder.load(_get_pointer(context, builder, array, arguments[0], arguments[1], vector_type), align=2)

    return SimdVector(width.literal_value, array.dtype)(array, types.intp, width), generate


@_define_intrinsic
def store_vector(typing: Any, array: Any, offset: Any, vector_type: Any) -> Any:
    """Store a vector of the array's type, or a float vector, rounded, in an int16 array. It must be in range."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = arguments[2]
        if array.dtype != vector_type.dtype:
            # Adding 1.5 * 2 ** 23 leaves the nearest integer in the low bits of the mantissa.
            shifted = builder.fadd(vector, _broadcast(builder, _FLOAT(1.5 * 2**23), vector_type.width))
            bits = builder.bitcast(shifted, ir.VectorType(_INT32, vector_type.width))
            vector = builder.trunc(bits, ir.VectorType(_INT16, vector_type.width))
        builder.store(vector, _get_pointer(context, builder, array, arguments[0], arguments[1], vector.type), align=2)

    return types.void(array, types.intp, vector_type), generate


@_define_intrinsic
def fill_vector(typing: Any, scalar: Any, width: Any) -> Any:
    """Return `width` copies of `scalar`, a float32, int32 or int16."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(builder, arguments[0], width.literal_value)

    return SimdVector(width.literal_value, scalar)(scalar, width), generate


@_define_intrinsic
def multiply_add_pairs(typing: Any, sums: Any, weights: Any, weight_offset: Any, inputs: Any, input_offset: Any) -> Any:
    """Compute sums[k] + weights[2k] * inputs[0] + weights[2k + 1] * inputs[1] in int32, from arrays of int16.

    On x86 this is pmaddwd, which does twice the multiplications of a float instruction on half the bytes. Arm has no
    such instruction, so there the weights are deinterleaved as they are loaded (ld2), for two multiply-adds (smlal).
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = 2 * sums.width
        int16_type, int32_type = ir.VectorType(_INT16, count), ir.VectorType(_INT32, count)
        left = builder.load(_get_pointer(context, builder, weights, arguments[1], arguments[2], int16_type), align=2)
        if not builder.module.triple.startswith("x86"):
            result, sum_type = arguments[0], arguments[0].type
            for first in (0, 1):
                offset = builder.add(arguments[4], arguments[4].type(first))
                scalar = builder.load(_get_pointer(context, builder, inputs, arguments[3], offset, _INT16))
                factors = _shuffle(builder, left, range(first, count, 2)), _broadcast(builder, scalar, sums.width)
                result = builder.add(result, builder.mul(*(builder.sext(factor, sum_type) for factor in factors)))
            return result
        pair = builder.load(_get_pointer(context, builder, inputs, arguments[3], arguments[4], _INT32), align=2)
        right = builder.bitcast(_broadcast(builder, pair, sums.width), int16_type)
        products = builder.mul(builder.sext(left, int32_type), builder.sext(right, int32_type))
        even, odd = (_shuffle(builder, products, range(first, count, 2)) for first in (0, 1))
        return builder.add(arguments[0], builder.add(even, odd))

    return sums(sums, weights, types.intp, inputs, types.intp), generate


@_define_intrinsic
def add_saturating(typing: Any, left: Any, right: Any) -> Any:
    """Add two integer vectors, clamping each sum to the range of their type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call_elementwise(builder, "sadd.sat", *arguments)

    return left(left, right), generate


@_define_intrinsic
def convert_to_float(typing: Any, vector_type: Any) -> Any:
    """Convert an integer vector to float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], ir.VectorType(_FLOAT, vector_type.width))

    return SimdVector(vector_type.width)(vector_type), generate


@_define_intrinsic
def extract_subvector(typing: Any, vector_type: Any, index: Any, width: Any) -> Any:
    """Return the elements from `index * width` to `(index + 1) * width`."""
    start, end = index.literal_value * width.literal_value, (index.literal_value + 1) * width.literal_value

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffle(builder, arguments[0], range(start, end))

    return SimdVector(end - start, vector_type.dtype)(vector_type, index, width), generate


@_define_intrinsic
def broadcast_lane(typing: Any, vector_type: Any, lane: Any) -> Any:
    """Return a vector whose elements all equal the element at index `lane`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffle(builder, arguments[0], [lane.literal_value] * vector_type.width)

    return vector_type(vector_type, lane), generate


@_define_intrinsic
def select_greater(typing: Any, left: Any, right: Any, if_greater: Any, otherwise: Any) -> Any:
    """Return `if_greater` in the lanes where `left > right`, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return otherwise(left, right, if_greater, otherwise), generate


@_define_intrinsic
def clamp_vector(typing: Any, vector_type: Any, limit: Any) -> Any:
    """Clamp a float vector to [-limit, limit]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, high = arguments[0], _broadcast(builder, arguments[1], vector_type.width)
        vector = builder.select(builder.fcmp_ordered("<", vector, high), vector, high)
        return builder.select(builder.fcmp_ordered(">", vector, builder.fneg(high)), vector, builder.fneg(high))

    return vector_type(vector_type, types.float32), generate


def _register_operator(operation: Callable[..., Any], instruction: str) -> None:
    """Define a float vector operator whose right operand is a vector or a scalar. Multiply and add may be fused."""

    @type_callable(operation)
    def infer_result_type(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, SimdVector) else None

    @lower_builtin(operation, SimdVector, SimdVector)
    @lower_builtin(operation, SimdVector, types.Float)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (vector_type, right_type), (left, right) = signature.args, arguments
        if not isinstance(right_type, SimdVector):
            right = _broadcast(builder, context.cast(builder, right, right_type, types.float32), vector_type.width)
        return getattr(builder, instruction)(left, right, flags=["contract"])


_register_operator(operator.add, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")
_register_operator(operator.truediv, "fdiv")


@_define_intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to load an element of a contiguous array into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _get_pointer(context, builder, array, arguments[0], arguments[1], ir.IntType(8))
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, into_every_level, as_data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [pointer, for_reading, into_every_level, as_data])

    return types.void(array, types.intp), generate
