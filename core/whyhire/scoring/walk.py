"""The kernel that finds each row's leaves and adds up what is stored at them.

Rows go through in blocks that stay in the cache. A block is quantised to byte planes, and eight
byte comparisons give a tree's leaves for 64 rows at once. Two sums follow from the same leaves.
The log-odds add float64 leaf values in CatBoost's own order. Tables, such as SHAP values, are kept
in panels of 16 columns as fixed-point integers, so one vector addition serves a tree and a panel,
and the sum does not depend on its order.

The two inner loops are written with LLVM's generic vectors, which compile for any processor.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from whyhire.scoring.planes import MAX_DEPTH, Planes

LANES = 16  # columns in a panel
GROUP = 8  # trees added in one sweep over a block
_RUN = 8  # rows whose leaves are read as one little-endian word
_BYTES = 64
_BLOCK = 1024


class Panels(NamedTuple):
    """Tables by tree and leaf. Each panel lists the trees that touch it, padded to whole groups."""

    starts: np.ndarray  # (panels + 1,) int32: each panel's part of `trees` and `tables`
    trees: np.ndarray  # (entries,) int32
    tables: np.ndarray  # (entries, leaves, LANES) int32
    slots: np.ndarray  # (columns,) int32: each column's panel * LANES + lane
    unit: float  # what 1 stands for in `tables`


def _pointers(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments of an intrinsic, with each array as its data pointer."""
    return [
        context.make_array(kind)(context, builder, value).data
        if isinstance(kind, types.Array)
        else context.cast(builder, value, kind, types.intp)
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _at(builder: Any, pointer: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), kind.as_pointer())


@intrinsic
def _compare(_: Any, out: Any, grid: Any, asked: Any, thresholds: Any, width: Any) -> Any:
    """out[r] = the sum over levels of (grid[asked[level], r] > thresholds[level]) << level."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, grid, asked, thresholds, width = _pointers(context, builder, signature, values)
        index, vector = width.type, ir.VectorType(ir.IntType(8), _BYTES)
        zeros, first_lane = vector(None), ir.VectorType(ir.IntType(32), _BYTES)(None)
        levels = []
        for level in range(MAX_DEPTH):
            plane = builder.sext(builder.load(builder.gep(asked, [index(level)])), index)
            threshold = builder.load(builder.gep(thresholds, [index(level)]))
            spread = builder.insert_element(zeros, threshold, index(0))
            spread = builder.shuffle_vector(spread, zeros, first_lane)
            levels.append((builder.gep(grid, [builder.mul(plane, width)]), spread))
        with cgutils.for_range_slice(builder, index(0), width, index(_BYTES)) as (row, _):
            leaf = zeros
            for level, (plane, spread) in enumerate(levels):
                held = builder.load(_at(builder, plane, row, vector), align=1)
                above = builder.icmp_unsigned(">", held, spread)
                leaf = builder.or_(leaf, builder.select(above, vector([1 << level] * 64), zeros))
            builder.store(leaf, _at(builder, out, row, vector), align=1)

    return types.void(out, grid, asked, thresholds, width), generate


@intrinsic
def _add_group(
    _: Any, totals: Any, tables: Any, size: Any, trees: Any, leaves: Any, width: Any, rows: Any
) -> Any:
    """totals[r] += tables[k, leaves[trees[k], r]] for each k below GROUP, in order.

    A table has `size` leaves, and holds one float64 or LANES int32 at each. `totals` must have
    room for `rows` rounded up to whole runs.
    """
    lanes = LANES if tables.dtype == types.int32 else 1

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        totals, tables, size, trees, leaves, width, rows = _pointers(
            context, builder, signature, values
        )
        index = width.type
        cell = ir.VectorType(ir.IntType(32), LANES) if lanes > 1 else ir.DoubleType()
        add = builder.add if lanes > 1 else builder.fadd
        members = []
        for k in range(GROUP):
            tree = builder.sext(builder.load(builder.gep(trees, [index(k)])), index)
            table = builder.gep(tables, [builder.mul(size, index(k * lanes))])
            members.append((table, builder.gep(leaves, [builder.mul(tree, width)])))
        with cgutils.for_range_slice(builder, index(0), rows, index(_RUN)) as (row, _):
            first = _at(builder, totals, builder.mul(row, index(lanes)), cell)
            places = [builder.gep(first, [index(r)]) for r in range(_RUN)]
            sums = [builder.load(place, align=4) for place in places]
            for table, reached in members:
                word = builder.load(_at(builder, reached, row, ir.IntType(8 * _RUN)), align=1)
                for r in range(_RUN):
                    leaf = builder.and_(builder.lshr(word, word.type(8 * r)), word.type(255))
                    found = builder.gep(builder.bitcast(table, first.type), [leaf])
                    sums[r] = add(sums[r], builder.load(found, align=4))
            for place, total in zip(places, sums, strict=True):
                builder.store(total, place, align=4)

    return types.void(totals, tables, size, trees, leaves, width, rows), generate


@njit(nogil=True, cache=True, error_model="numpy")
def _walk(
    columns: np.ndarray,
    planes: Planes,
    leaf_values: np.ndarray,
    panels: Panels,
    grid: np.ndarray,
    leaves: np.ndarray,
    totals: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
    counts: np.ndarray,
) -> None:
    width, size, trees = grid.shape[1], leaf_values.shape[1], len(planes.asked)
    in_order = np.empty(len(leaf_values), np.int32)
    for t in range(len(in_order)):
        in_order[t] = t if t < trees else 0
    flat, places = totals.reshape(-1), np.empty(len(panels.slots), np.uint64)
    for c, slot in enumerate(panels.slots):
        places[c] = slot // LANES * width * LANES + slot % LANES
    for start in range(0, columns.shape[1], width):
        rows = min(width, columns.shape[1] - start)
        for p in range(len(grid)):
            plane, column = grid[p], columns[planes.inputs[p]][start : start + rows]
            entries = planes.entries[planes.starts[p] : planes.starts[p + 1]]
            if planes.is_category[p]:
                last = np.uint32(len(entries) - 1)
                for r in range(rows):
                    plane[r] = np.int32(entries[min(np.uint32(np.int32(column[r])), last)])
                continue
            unknown = planes.unknown[p]
            for r in range(rows):
                plane[r] = unknown if column[r] != column[r] else 0
            for border in entries:
                for r in range(rows):
                    plane[r] += column[r] > border
        for t in range(trees):
            _compare(leaves[t], grid, planes.asked[t], planes.thresholds[t], width)
        for t in range(len(counts)):
            for r in range(rows):
                counts[t, leaves[t, r]] += 1
        for t in range(0, len(leaf_values), GROUP):
            _add_group(sums[start:], leaf_values[t], size, in_order[t:], leaves, width, rows)
        for p in range(len(totals)):
            total = totals[p]
            for i in range(rows * LANES):
                total[i] = 0
            for e in range(panels.starts[p], panels.starts[p + 1], GROUP):
                _add_group(total, panels.tables[e], size, panels.trees[e:], leaves, width, rows)
        for r in range(rows):
            for c in range(len(places)):
                out[np.uint64(start + r), c] = flat[places[c] + np.uint64(r * LANES)] * panels.unit


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _BYTES, np.uint8)
    start = -raw.ctypes.data % _BYTES
    return raw[start : start + size].view(dtype).reshape(shape)


_NOTHING = np.zeros(0, np.int32)
_NO_PANELS = Panels(np.zeros(1, np.int32), _NOTHING, _NOTHING.reshape(0, 1, LANES), _NOTHING, 1.0)
_NO_OUT, _NO_COUNTS = np.zeros((0, 0)), np.zeros((0, 0), np.int64)


def walk(
    matrix: np.ndarray,
    planes: Planes,
    leaf_values: np.ndarray,
    panels: Panels = _NO_PANELS,
    out: np.ndarray = _NO_OUT,
    counts: np.ndarray = _NO_COUNTS,
) -> np.ndarray:
    """Each row's sum of `leaf_values`, whose trees are padded with zeros to whole groups.

    Also writes each row's sum of the panels to `out` (rows, columns), and adds the rows to `counts`
    (trees, leaves), where those are given.
    """
    columns = np.ascontiguousarray(matrix.T, np.float32)
    # An odd number of cache lines, so that the trees' rows do not compete for the same cache sets.
    width = (-(-min(len(matrix), _BLOCK) // _BYTES) | 1) * _BYTES
    scratch = aligned((len(planes.inputs) + len(planes.asked), width), np.uint8)
    grid, leaves = scratch[: len(planes.inputs)], scratch[len(planes.inputs) :]
    totals = aligned((len(panels.starts) - 1, width * LANES), np.int32)
    sums = np.zeros(len(matrix) + _RUN)
    _walk(columns, planes, leaf_values, panels, grid, leaves, totals, sums, out, counts)
    return sums[: len(matrix)]
