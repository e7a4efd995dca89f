"""Rows of a kernel matrix in float32, computed when first needed. Needs numba."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from swarm_search.svm.dual import KERNELS

LINEAR, POLY, RBF = map(KERNELS.index, ("linear", "poly", "rbf"))
LANES = 16  # float32 values in the widest vector register

# No reordering of sums: a value must not depend on where in a row it was computed.
compiled = njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
f32 = np.float32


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


@compiled
def _accumulate(points: np.ndarray, kind: int, i: int, first: int, out: np.ndarray) -> None:
    """Four features at a time, which reads and writes ``out`` a quarter as often."""
    out[:] = 0
    last = first + len(out)
    for f in range(0, len(points), 4):
        a, b = points[f, first:last], points[f + 1, first:last]
        c, d = points[f + 2, first:last], points[f + 3, first:last]
        p, q, r, s = points[f, i], points[f + 1, i], points[f + 2, i], points[f + 3, i]
        if kind == RBF:
            for k in range(len(out)):
                w, x, y, z = a[k] - p, b[k] - q, c[k] - r, d[k] - s
                out[k] = out[k] + w * w + x * x + y * y + z * z
        else:
            for k in range(len(out)):
                out[k] = out[k] + a[k] * p + b[k] * q + c[k] * r + d[k] * s


@compiled
def _base_row(columns: Columns, kind: int, i: int, first: int, out: np.ndarray) -> None:
    if columns.narrow.size:
        _accumulate(columns.narrow, kind, i, first, out)
    else:
        _accumulate(columns.wide, kind, i, first, out)


@compiled
def fill_base(columns: Columns, kind: int, first: int, last: int) -> None:
    for i in range(first, last):
        _base_row(columns, kind, i, 0, columns.base[i])


@compiled
def _decay(x: np.float32) -> np.float32:
    """``exp(-x)`` for ``x >= 0``, to float32's precision, in a form that vectorises."""
    x = x if x < f32(60) else f32(60)  # keeps clear of subnormal numbers, which are slow
    halvings = np.int32(x * f32(1 / math.log(2)) + f32(0.5))
    # ln 2 in two parts, the first of them exact in float32.
    r = f32(halvings) * f32(0.693359375) - x + f32(halvings) * f32(math.log(2) - 0.693359375)
    series = f32(1 / 120) + r * (f32(1 / 720) + r * f32(1 / 5040))
    series = f32(1 / 2) + r * (f32(1 / 6) + r * (f32(1 / 24) + r * series))
    return (f32(1) + r * (f32(1) + r * series)) * np.int32((127 - halvings) << 23).view(np.float32)


@compiled
def compute_row(columns: Columns, form: Form, i: int, first: int, out: np.ndarray) -> None:
    """The kernel between training point ``i`` and the ``len(out)`` points from ``first`` on."""
    if columns.base.size:
        base = columns.base[i, first : first + len(out)]
        for k in range(len(out)):
            out[k] = base[k]
    else:
        _base_row(columns, form.kind, i, first, out)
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


@compiled
def slot_of(columns: Columns, form: Form, held: Held, i: int) -> int:
    """Where in ``held.rows`` the row of training point ``i`` is, until the next call."""
    slot = held.slot[i]
    if slot < 0:
        slot = held.slot[-1]
        n_train = len(held.slot) - 1
        compute_row(columns, form, i, 0, held.rows[slot, :n_train])
        held.rows[slot, n_train:] = 0
        if slot < len(held.rows) - 1:
            held.slot[i] = slot
            held.slot[-1] += 1
    return slot


@compiled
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
