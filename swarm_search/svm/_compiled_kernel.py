"""Rows of a kernel matrix in float32, computed when first needed. Needs numba."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from swarm_search import _jit
from swarm_search.svm._dual import KERNELS

LINEAR, POLY, RBF = map(KERNELS.index, ("linear", "poly", "rbf"))
WIDE = 96  # features, from which reading them is most of the work
LANES = 16  # float32 values in the widest vector register

# No reordering of sums: a value must not depend on where in a row it was computed.
compiled = partial(_jit.compiled, fastmath={"contract"})
lean = partial(_jit.lean, fastmath={"contract"})
f32 = np.float32
# A function is compiled again for each narrower or constant integer that it is called with.
i64: Any = np.int64
Four = tuple[float, float, float, float]


class Columns(NamedTuple):
    """The training points and then the query points, one a column."""

    narrow: np.ndarray  # float32, or empty where that would lose too much
    wide: np.ndarray  # float64, or empty
    # For each training point, its squared distances from all points or its products with them;
    # or empty, if these are not kept.
    base: np.ndarray


class Form(NamedTuple):
    kind: int
    gamma: float
    degree: int
    coef0: float


class Held(NamedTuple):
    """Rows that are kept, in the order that they were needed. The last is a scratch row."""

    rows: np.ndarray
    slot: np.ndarray  # each training point's row, or -1; and lastly the number of rows in use


@compiled
def padded(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@lean
def _four(points: np.ndarray, feature: int, column: int) -> Four:
    f, k = np.uint64(feature), np.uint64(column)
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    return points[f, k], points[f + one, k], points[f + two, k], points[f + three, k]


@lean
def _plus(total: float, kind: int, a: Four, b: Four) -> float:
    """Four features at a time, which reads and writes each total a quarter as often."""
    if kind != RBF:
        return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
    w, x, y, z = a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]
    return total + w * w + x * x + y * y + z * z


@lean
def _accumulate(points: np.ndarray, kind: int, i: int, first: int, out: np.ndarray) -> None:
    out[:] = 0
    for f in range(0, len(points), 4):
        own = _four(points, f, i)
        for k in range(len(out)):
            out[k] = _plus(out[k], kind, _four(points, f, first + k), own)


@lean
def _accumulate_four(points: np.ndarray, kind: int, i: int, out: np.ndarray) -> None:
    """The same values for points ``i`` to ``i + 3``. Wide data is then read a quarter as often."""
    out[:] = 0
    for f in range(0, len(points), 4):
        a, b = _four(points, f, i), _four(points, f, i + 1)
        c, d = _four(points, f, i + 2), _four(points, f, i + 3)
        for k in range(out.shape[1]):
            other = _four(points, f, k)
            out[0, k] = _plus(out[0, k], kind, other, a)
            out[1, k] = _plus(out[1, k], kind, other, b)
            out[2, k] = _plus(out[2, k], kind, other, c)
            out[3, k] = _plus(out[3, k], kind, other, d)


@compiled
def fill_base(columns: Columns, kind: int, first: int, last: int) -> None:
    for i in range(first, last, 4):
        _accumulate_four(columns.narrow, kind, i, columns.base[i : i + 4])


@lean
def _decay(x: np.float32) -> np.float32:
    """``exp(-x)`` for ``x >= 0``, to float32's precision, in a form that vectorises."""
    x = x if x < f32(60) else f32(60)  # keeps clear of subnormal numbers, which are slow
    halvings = np.int32(x * f32(1 / math.log(2)) + f32(0.5))
    # ln 2 in two parts, the first of them exact in float32.
    r = f32(halvings) * f32(0.693359375) - x + f32(halvings) * f32(math.log(2) - 0.693359375)
    series = f32(1 / 120) + r * (f32(1 / 720) + r * f32(1 / 5040))
    series = f32(1 / 2) + r * (f32(1 / 6) + r * (f32(1 / 24) + r * series))
    return (f32(1) + r * (f32(1) + r * series)) * np.int32((127 - halvings) << 23).view(np.float32)


@lean
def compute_row(columns: Columns, form: Form, i: int, first: int, out: np.ndarray) -> None:
    """The kernel between training point ``i`` and the ``len(out)`` points from ``first`` on."""
    if columns.base.size:
        base = columns.base[i, first : first + len(out)]
        for k in range(len(out)):
            out[k] = base[k]
    elif columns.narrow.size:
        _accumulate(columns.narrow, form.kind, i, first, out)
    else:
        _accumulate(columns.wide, form.kind, i, first, out)
    _finish(form, out)


@lean
def _finish(form: Form, out: np.ndarray) -> None:
    """From squared distances or products to the kernel."""
    if form.kind == RBF:
        gamma = f32(form.gamma)
        for k in range(len(out)):
            out[k] = _decay(gamma * out[k])
    elif form.kind == POLY:
        # By the bits of the degree, in float64: powers magnify rounding errors.
        for k in range(len(out)):
            x = form.gamma * out[k] + form.coef0
            if form.degree < 8:
                square = x * x
                power = x if form.degree & 1 else 1.0
                power *= square if form.degree & 2 else 1.0
                out[k] = power * (square * square if form.degree & 4 else 1.0)
            else:
                out[k] = x**form.degree


@lean
def has_room_for_all(held: Held) -> bool:
    """For every row, also when they are computed four at a time, besides the scratch row."""
    return len(held.rows) > padded(len(held.slot) - 1)


@lean
def slot_of(columns: Columns, form: Form, held: Held, i: int) -> int:
    """Where in ``held.rows`` the row of training point ``i`` is, until the next call."""
    slot, n_train = held.slot[i], len(held.slot) - 1
    is_wide = len(columns.narrow) >= WIDE and not columns.base.size
    if slot < 0 and is_wide and has_room_for_all(held):
        # Its neighbours come almost free.
        first, slot = i - i % 4, held.slot[-1]
        _accumulate_four(columns.narrow, form.kind, first, held.rows[slot : slot + 4])
        for k in range(min(4, n_train - first)):
            _finish(form, held.rows[slot + k, :n_train])
            held.rows[slot + k, n_train:] = 0
            held.slot[first + k] = slot + k
        held.slot[-1] += 4
        return held.slot[i]
    if slot < 0:
        slot = held.slot[-1]
        compute_row(columns, form, i, i64(0), held.rows[slot, :n_train])
        held.rows[slot, n_train:] = 0
        if slot < len(held.rows) - 1:
            held.slot[i] = slot
            held.slot[-1] += 1
    return slot


@lean
def add_multiple(total: np.ndarray, weight: float, row: np.ndarray) -> None:
    for k in range(len(total)):
        total[k] += weight * row[k]


@compiled
def fill_diagonal(columns: Columns, form: Form, diagonal: np.ndarray) -> None:
    for i in range(len(diagonal)):
        if form.kind == RBF:
            diagonal[i] = 1
        else:
            compute_row(columns, form, i, i, diagonal[i : i + 1])


@compiled
def add_margins(
    columns: Columns,
    form: Form,
    n_train: int,
    rows: np.ndarray,
    programmes: np.ndarray,
    weights: np.ndarray,
    margins: np.ndarray,
) -> None:
    """Add each support vector's part to the query points' margins. ``rows`` must be sorted."""
    row = np.empty(margins.shape[1], np.float32)
    for k in range(len(rows)):
        if k == 0 or rows[k] != rows[k - 1]:
            compute_row(columns, form, rows[k], n_train, row)
        add_multiple(margins[programmes[k]], weights[k], row)
