"""A vector of numbers that lie apart in memory."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from bosky.runtime.intrinsics import item_pointer
from bosky.runtime.lanes import has_avx512
from bosky.runtime.memory import CACHE_LINE
from bosky.runtime.vectors import LANES, VectorType, lane_list

_INT32 = ir.IntType(32)


@intrinsic
def gather(typing: Any, array: Any, start: Any, offsets: Any) -> Any:
    """`array.flat[start + offsets]`, for a vector of int64 offsets that stay within the array."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = item_pointer(context, builder, signature, arguments)
        kind = context.get_value_type(signature.return_type)
        return _load_apart(builder, kind, first, arguments[2])

    return VectorType(array.dtype)(array, types.int64, offsets), lower


@intrinsic
def gather_near(typing: Any, array: Any, start: Any, offsets: Any, span: Any) -> Any:
    """`gather`, for floats and offsets below `span`. It may load a cache line past them.

    With AVX-512 it loads a short span whole, and permutes that.
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, (offsets, span) = item_pointer(context, builder, signature, arguments), arguments[2:]
        kind = context.get_value_type(signature.return_type)
        if not has_avx512(context):
            return _load_apart(builder, kind, first, offsets)
        result, done = cgutils.alloca_once(builder, kind), builder.append_basic_block()
        per_line = 8 * CACHE_LINE // array.dtype.bitwidth
        for most in LANES, 2 * per_line, 4 * per_line:
            with builder.if_then(builder.icmp_signed("<=", span, span.type(most))):
                builder.store(_permute(builder, kind, first, offsets, span, most), result)
                builder.branch(done)
        builder.store(_load_apart(builder, kind, first, offsets), result)
        builder.branch(done)
        builder.position_at_end(done)
        return builder.load(result)

    return VectorType(array.dtype)(array, types.int64, offsets, types.int64), lower


@intrinsic
def gather_pairs(typing: Any, array: Any, offsets: Any) -> Any:
    """`array.flat[offsets]` and `array.flat[offsets + 1]`, with one load for each pair."""
    result = types.UniTuple(VectorType(array.dtype), 2)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair, parts = ir.VectorType(context.get_value_type(array.dtype), 2).as_pointer(), []
        for lane in range(LANES):
            where = arguments[0], builder.extract_element(arguments[1], _INT32(lane))
            first = item_pointer(context, builder, types.void(array, types.int64), where, 2)
            parts.append(builder.load(builder.bitcast(first, pair), align=1))
        while len(parts) > 2:
            both = lane_list(0, 2 * parts[0].type.count)
            parts = [
                builder.shuffle_vector(*parts[i : i + 2], both) for i in range(0, len(parts), 2)
            ]
        halves = [builder.shuffle_vector(*parts, lane_list(i, 2 * LANES, 2)) for i in (0, 1)]
        return context.make_tuple(builder, result, halves)

    return result(array, offsets), lower


def _load_apart(builder: Any, kind: Any, first: Any, offsets: Any) -> Any:
    vector = kind(ir.Undefined)
    for lane in map(_INT32, range(LANES)):  # Plain loads beat a gather instruction.
        item = builder.load(builder.gep(first, [builder.extract_element(offsets, lane)]))
        vector = builder.insert_element(vector, item, lane)
    return vector


def _permute(builder: Any, kind: Any, first: Any, offsets: Any, span: Any, most: int) -> Any:
    """`most` items are one vector, or two or four lines."""
    is_single = isinstance(kind.element, ir.FloatType)
    count = LANES if most == LANES or not is_single else 2 * LANES
    line = ir.VectorType(kind.element, count)
    places = builder.trunc(offsets, ir.VectorType(_INT32, LANES)) if is_single else offsets
    places = builder.shuffle_vector(places, places, lane_list(0, count))
    name = f"llvm.x86.avx512.vpermi2var.p{'s' if is_single else 'd'}.{count * (64 >> is_single)}"
    signature = ir.FunctionType(line, [line, places.type, line])
    permute = cgutils.get_or_insert_function(builder.module, signature, name)

    def load(start: int) -> Any:
        is_needed = builder.icmp_signed(">", span, span.type(start))
        start = builder.select(is_needed, span.type(start), span.type(0)) if start else span.type(0)
        return builder.load(
            builder.bitcast(builder.gep(first, [start]), line.as_pointer()), align=1
        )

    picked = builder.call(permute, [load(0), places, load(count % most)])
    if most > 2 * count:
        further = builder.call(permute, [load(2 * count), places, load(3 * count)])
        is_near = builder.icmp_signed("<", places, places.type([2 * count] * count))
        picked = builder.select(is_near, picked, further)
    return builder.shuffle_vector(picked, picked, lane_list(0, LANES))
