"""Writes the lanes of a vector to one place or another, in order and without a branch."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from bosky.runtime.intrinsics import item_pointer
from bosky.runtime.lanes import flags_of, has_avx512, low_bits
from bosky.runtime.vectors import LANES

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


@intrinsic
def divide_lanes(
    typing: Any, one: Any, at: Any, other: Any, other_at: Any, vector: Any, bits: Any, count: Any
) -> Any:
    """Write the lanes whose bit is set to `other[other_at:]`, and the rest to `one[at:]`.

    With a `count`, only so many lanes are taken, and no other item is touched. With None, which is
    faster, a vector's length in each place may be overwritten. Items have 32 or 64 bits.
    """
    is_whole = isinstance(count, types.NoneType)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values, chosen = arguments[4:6]
        valid = low_bits(builder, _INT64(LANES) if is_whole else arguments[6])
        masks = builder.and_(builder.not_(chosen), valid), builder.and_(chosen, valid)
        places = []
        for side, mask in enumerate(masks):
            own = signature.replace(args=signature.args[2 * side :])
            array, first = arguments[2 * side : 2 * side + 2]
            places.append(item_pointer(context, builder, own, [array, first], LANES * is_whole))
            if context.enable_boundscheck:
                with builder.if_then(builder.icmp_signed("!=", mask, _INT64(0))):
                    last = builder.add(first, builder.sub(builder.ctpop(mask), _INT64(1)))
                    item_pointer(context, builder, own, [array, last])
        write = _compress if has_avx512(context) else _store_in_turn
        write(builder, values, places, masks, is_whole)

    count, index = count if is_whole else types.int64, types.int64
    return types.void(one, index, other, index, vector, types.int64, count), lower


def _compress(builder: Any, values: Any, places: Any, masks: Any, is_whole: bool) -> None:
    """In a register: compressing straight to memory takes some processors far longer."""
    width = getattr(values.type.element, "width", 64)
    kind, flags = ir.VectorType(ir.IntType(width), LANES), ir.VectorType(ir.IntType(1), LANES)
    compress = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(kind, [kind, kind, flags]),
        f"llvm.x86.avx512.mask.compress.v{LANES}i{width}",
    )
    store = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(ir.VoidType(), [kind, kind.as_pointer(), _INT32, flags]),
        f"llvm.masked.store.v{LANES}i{width}.p0",
    )
    for place, mask in zip(places, masks, strict=True):
        front = low_bits(builder, _INT64(LANES) if is_whole else builder.ctpop(mask))
        items, target = builder.bitcast(values, kind), builder.bitcast(place, kind.as_pointer())
        packed = builder.call(compress, [items, kind(None), flags_of(builder, mask)])
        builder.call(store, [packed, target, _INT32(1), flags_of(builder, front)])


def _store_in_turn(builder: Any, values: Any, places: Any, masks: Any, is_whole: bool) -> None:
    nowhere = cgutils.alloca_once(builder, values.type.element)
    for lane in range(LANES):
        item, target = builder.extract_element(values, _INT32(lane)), nowhere
        for side, mask in enumerate(masks):
            bit = builder.and_(builder.lshr(mask, _INT64(lane)), _INT64(1))
            if is_whole:
                builder.store(item, places[side])
            else:
                target = builder.select(builder.trunc(bit, ir.IntType(1)), places[side], target)
                target.set_metadata("unpredictable", builder.module.add_metadata([]))
            places[side] = builder.gep(places[side], [bit])
        if not is_whole:
            builder.store(item, target)
