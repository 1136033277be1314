"""Four floats that lie together in memory, and are added to as one short vector."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from bosky.runtime.intrinsics import item_pointer

QUAD = 4


@intrinsic
def add_quad(typing: Any, array: Any, index: Any, amounts: Any) -> Any:
    """`array[index : index + QUAD] += amounts`, for a tuple of float64."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.VectorType(ir.DoubleType(), QUAD)
        vector = kind(ir.Undefined)
        for lane in range(QUAD):
            amount = builder.extract_value(arguments[2], lane)
            vector = builder.insert_element(vector, amount, ir.IntType(32)(lane))
        pointer = item_pointer(context, builder, signature, arguments, QUAD)
        pointer = builder.bitcast(pointer, kind.as_pointer())
        builder.store(builder.fadd(builder.load(pointer, align=8), vector), pointer, align=8)

    return types.void(array, index, types.UniTuple(types.float64, QUAD)), lower
