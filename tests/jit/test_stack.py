"""Stack arrays have the layout of `np.empty`'s, are aligned to a cache line, and do not overlap."""

import numba
import numpy as np
import pytest

from mccws.jit.stack import allocate_on_stack

CAPACITY, CACHE_LINE_BYTES = 24, 64


@numba.njit
def copy_through_stack(source, output):
    first = allocate_on_stack(source.shape, np.int16, CAPACITY)
    second = allocate_on_stack(source.shape, np.int16, CAPACITY)
    for index in np.ndindex(source.shape):
        first[index], second[index] = source[index], -1
    for offset in range(first.size):
        output[offset] = first.flat[offset]
    return first.shape, first.strides, (first.ctypes.data, second.ctypes.data)


@pytest.mark.parametrize("shape", [(2, 3, 4), (4, 1, 5), (1, 1, 1), (0, 3, 2)], ids=str)
def test_stack_arrays_are_contiguous_aligned_and_disjoint(shape):
    source = np.arange(np.prod(shape), dtype=np.int16).reshape(shape)
    output = np.empty(source.size, np.int16)
    actual_shape, strides, addresses = copy_through_stack(source, output)
    assert (actual_shape, strides) == (shape, (2 * shape[1] * shape[2], 2 * shape[2], 2))
    assert output.tolist() == source.ravel().tolist()
    assert [address % CACHE_LINE_BYTES for address in addresses] == [0, 0]
    assert abs(addresses[0] - addresses[1]) >= CAPACITY * source.itemsize
