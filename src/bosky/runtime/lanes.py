"""Steps across the lanes of a vector. The IR is portable."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from bosky.runtime.intrinsics import item_pointer
from bosky.runtime.vectors import LANES, VectorType, halve, lane_list

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def has_avx512(context: Any) -> bool:
    return "+avx512vl" in context.codegen().magic_tuple()[2]


def low_bits(builder: Any, count: Any) -> Any:
    return builder.sub(builder.shl(_INT64(1), count), _INT64(1))


def flags_of(builder: Any, bits: Any) -> Any:
    """The opposite of `lanes_where`."""
    flags = ir.VectorType(ir.IntType(1), LANES)
    return builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), flags)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """0, 1, 2 and so on."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.VectorType(_INT64, LANES)(list(range(LANES)))

    return VectorType(types.int64)(), lower


@intrinsic
def with_lane(typing: Any, vector: Any, lane: Any, number: Any) -> Any:
    """The vector with another number in one lane."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_element(arguments[0], arguments[2], arguments[1])

    return vector(vector, types.int64, vector.dtype), lower


@intrinsic
def load_first(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """`load` for int64, with zeros in place of the lanes from `count` on, which need not exist."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = item_pointer(context, builder, signature, arguments)
        kind, flags = ir.VectorType(_INT64, LANES), ir.VectorType(ir.IntType(1), LANES)
        mask = flags_of(builder, low_bits(builder, arguments[2]))
        load = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(kind, [kind.as_pointer(), _INT32, flags, kind]),
            f"llvm.masked.load.v{LANES}i64.p0",
        )
        pointer = builder.bitcast(first, kind.as_pointer())
        return builder.call(load, [pointer, _INT32(1), mask, kind(None)])

    return VectorType(types.int64)(array, types.int64, types.int64), lower


@intrinsic
def shift_in(typing: Any, before: Any, vector: Any) -> Any:
    """The last lane of `before`, and then all but the last of `vector`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.shuffle_vector(*arguments, lane_list(LANES - 1, 2 * LANES - 1))

    return vector(vector, vector), lower


@intrinsic
def running_sums(typing: Any, vector: Any) -> Any:
    """`np.cumsum` of floats, in an order that is the same on every processor."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, step = arguments[0], 1
        zeros = sums.type([-0.0] * LANES)  # For +0.0, LLVM picks a slow instruction.
        while step < LANES:
            earlier = builder.shuffle_vector(zeros, sums, lane_list(LANES - step, 2 * LANES - step))
            sums, step = builder.fadd(sums, earlier), 2 * step
        return sums

    return vector(vector), lower


@intrinsic
def widen(typing: Any, vector: Any) -> Any:
    """A vector of float32 as float64."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(signature.return_type))

    return VectorType(types.float64)(vector), lower


@intrinsic
def largest_of(typing: Any, vector: Any) -> Any:
    """The largest of a vector of floats, none of which is NaN."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rest = arguments[0]
        while rest.type.count > 1:
            halves = halve(builder, rest)
            rest = builder.select(builder.fcmp_ordered(">", *halves), *halves)
        return builder.extract_element(rest, _INT32(0))

    return vector.dtype(vector), lower


@intrinsic
def lanes_where(typing: Any, condition: Any) -> Any:
    """An integer with a bit for each lane in which the condition holds."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(LANES)), _INT64)

    return types.int64(condition), lower


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), lower


@intrinsic
def highest_bit(typing: Any, bits: Any) -> Any:
    """The place of the highest bit that is set, or -1."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(_INT64(63), builder.ctlz(arguments[0], ir.IntType(1)(0)))

    return types.int64(types.int64), lower


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), lower
