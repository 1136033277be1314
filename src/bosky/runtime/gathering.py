"""A vector of numbers that lie apart in memory."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from bosky.runtime.intrinsics import item_pointer
from bosky.runtime.vectors import LANES, VectorType


@intrinsic
def gather(typing: Any, array: Any, start: Any, offsets: Any) -> Any:
    """`array.flat[start + offsets]`, for a vector of int64 offsets that stay within the array."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = item_pointer(context, builder, signature, arguments)
        vector = context.get_value_type(signature.return_type)(ir.Undefined)
        for lane in map(ir.IntType(32), range(LANES)):  # Plain loads beat a gather instruction.
            item = builder.load(builder.gep(first, [builder.extract_element(arguments[2], lane)]))
            vector = builder.insert_element(vector, item, lane)
        return vector

    return VectorType(array.dtype)(array, types.int64, offsets), lower
