"""Takes a group of rows through a tree's crown: all of them meet each split at once."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from bosky.model.routing.crowns import FAN, SIGN, Crowns
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import item_pointer, signed
from bosky.runtime.vectors import select

# Enough rows to keep the vector units busy, and few enough for their positions to fit in registers.
GROUP_ROWS = 256

_BYTES = ir.VectorType(ir.IntType(8), GROUP_ROWS)


@kernel
def rank_of(edges: NDArray[np.float64], n_edges: int, number: float) -> int:
    """The byte for how many edges of the page that starts at `edges` lie below the number."""
    passed = FAN * _count_below(edges, 0, number) if n_edges >= FAN else 0
    return int((passed + _count_below(edges, FAN + passed, number)) ^ SIGN)


@kernel
def sets_of(sets: NDArray[np.uint8], size: int, code: float) -> int:
    """The byte of a code; for NaN, any byte."""
    last = float(size - 1)
    return int(signed(sets[int(select(code < last, code, last))]))


@kernel
def sweep(
    crowns: Crowns, tree: int, strips: NDArray[np.uint8], out: NDArray[np.uint8], has_sets: bool
) -> None:
    """Fill `out` with each row's position. `strips` has GROUP_ROWS bytes for each strip."""
    positions = _at_root()
    for pair in range(crowns.first_pair[tree], crowns.first_pair[tree + 1]):
        before = positions
        for i in range(2):
            split = crowns.splits[2 * pair + i]
            start, mask = signed(split.strip) * GROUP_ROWS, split.mask if has_sets else 0xFFFFFFFF
            positions = _move(strips, start, mask, split.cut, before, split.at, split.to, positions)
    _store(out, 0, positions)


class _Positions(types.Type):
    """A byte for each row of a group. LLVM splits it into the widest vectors that there are."""


@register_model(_Positions)
class _PositionsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, positions: _Positions) -> None:
        super().__init__(manager, positions, _BYTES)


_POSITIONS = _Positions("positions")


@intrinsic
def _at_root(typing: Any) -> Any:
    return _POSITIONS(), lambda *_: _BYTES(None)


@intrinsic
def _move(
    typing: Any,
    strips: Any,
    start: Any,
    mask: Any,
    cut: Any,
    before: Any,
    at: Any,
    to: Any,
    positions: Any,
) -> Any:
    """`where((strips[start:] & mask > cut) & (before == at), to, positions)`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        quads = ir.VectorType(ir.IntType(32), GROUP_ROWS // 4)
        mask, cut, before, at, to, positions = (
            value
            if value.type == _BYTES
            else builder.bitcast(_repeat(builder, value, quads), _BYTES)
            for value in arguments[2:]
        )
        found = builder.load(_pointer(context, builder, signature, arguments, _BYTES), align=1)
        is_right = builder.icmp_signed(">", builder.and_(found, mask), cut)
        is_here = builder.icmp_unsigned("==", before, at)
        return builder.select(builder.and_(is_right, is_here), to, positions)

    quad = types.uint32
    return positions(strips, start, quad, quad, before, quad, quad, positions), lower


@intrinsic
def _store(typing: Any, out: Any, start: Any, positions: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments, _BYTES), 1)

    return types.void(out, start, positions), lower


@intrinsic
def _count_below(typing: Any, edges: Any, start: Any, number: Any) -> Any:
    """`(edges[start : start + FAN] < number).sum()`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, bits = ir.VectorType(ir.DoubleType(), FAN), ir.IntType(FAN)
        edges = builder.load(_pointer(context, builder, signature, arguments, kind), align=8)
        is_below = builder.fcmp_ordered("<", edges, _repeat(builder, arguments[2], kind))
        return builder.ctpop(builder.zext(builder.bitcast(is_below, bits), ir.IntType(64)))

    return types.int64(edges, start, types.float64), lower


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    first = item_pointer(context, builder, signature, arguments, kind.count)
    return builder.bitcast(first, kind.as_pointer())


def _repeat(builder: Any, value: Any, kind: Any) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(kind(ir.Undefined), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, kind.count)(None))
