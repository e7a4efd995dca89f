"""Sequential minimal optimisation of a working set, by second-order gain. Needs numba.

The rule for choosing a pair is that of Fan, Chen and Lin (2005). The loops over the working
set have no branches, so that they vectorise: a bound is an offset that puts a variable out of
reach, and an argmax is the maximum of integers whose low bits hold the index.
"""

import numpy as np

from swarm_search.svm._compiled_kernel import (
    Columns,
    Form,
    Held,
    add_multiple,
    compiled,
    f32,
    has_room_for_all,
    i64,
    lean,
    padded,
    slot_of,
)
from swarm_search.svm._decomposition import Round
from swarm_search.svm._dual import Dual

MAX_WORKING_SET = 4096  # so an index takes 12 bits, and leaves 11 to compare values by
INDEX = MAX_WORKING_SET - 1
OUT_OF_REACH = 1e30
i32 = np.int32


@lean
def _key(value: np.float32, index: int) -> np.int32:
    bits = f32(value).view(np.int32)
    ordered = i32(bits ^ (i32(bits >> 31) & 0x7FFFFFFF))  # negative floats count backwards
    return i32(i32(ordered & ~INDEX) | i32(index))


@lean
def _offsets(u: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """What turns a gradient into its one-sided forms, for raising and for lowering ``u``."""
    up = -epsilon if u >= 0 else epsilon
    down = epsilon if u <= 0 else -epsilon
    return up if u < upper else -OUT_OF_REACH, down if u > lower else OUT_OF_REACH


@lean
def _fetch(
    columns: Columns, form: Form, held: Held, rows: np.ndarray, i: int, block: np.ndarray, slot: int
) -> None:
    source, out = held.rows[slot_of(columns, form, held, i64(rows[i]))], block[slot]
    for k in range(len(rows)):
        out[k] = source[np.uint32(rows[k])]
    out[len(rows) :] = 0


@compiled
def _optimise(
    columns: Columns,
    form: Form,
    held: Held,
    diagonal: np.ndarray,
    dual: Dual,
    u: np.ndarray,
    gradient: np.ndarray,
    members: np.ndarray,
    level: float,
    tol: float,
    max_steps: int,
    scratch: np.ndarray,
) -> int:
    """Move ``u[members]`` a pair at a time, and return the number of steps."""
    size, n_train = len(members), len(diagonal)
    width = padded(size)
    rows = np.empty(size, np.int32)
    # The gradient is kept centred on zero, where float32 is finest.
    slope, diag = np.zeros(width, np.float32), np.zeros(width, np.float32)
    up, down = np.empty(width, np.float32), np.empty(width, np.float32)
    up[:], down[:] = -OUT_OF_REACH, OUT_OF_REACH
    top = i32(-(2**31))
    for k in range(size):
        m = members[k]
        rows[k], slope[k], diag[k] = dual.rows[m], gradient[m] - level, diagonal[dual.rows[m]]
        up[k], down[k] = _offsets(u[m], dual.lower[m], dual.upper[m], dual.epsilon)
        top = max(top, _key(slope[k] + up[k], k))

    # The kernel within the working set. If that is every row, the held rows will do as they are.
    in_place = size == n_train and has_room_for_all(held)
    block = held.rows if in_place else scratch[: size * width].reshape(size, width)
    slots = held.slot if in_place else np.empty(size, np.int64)
    if not in_place:
        slots[:] = -1
    n_fetched = i64(0)

    for step in range(max_steps):
        i = i64(top & INDEX)
        if slots[i] < 0 and in_place:
            slot_of(columns, form, held, i)
        elif slots[i] < 0:
            _fetch(columns, form, held, rows, i, block, n_fetched)
            slots[i], n_fetched = n_fetched, n_fetched + 1
        row_i, highest, diag_i = np.uint64(slots[i]), slope[i] + up[i], diag[i]

        best, widest = i32(0), i32(0)
        for k in range(width):
            gap = highest - (slope[k] + down[k])
            gap = gap if gap > f32(0) else f32(0)
            curvature = diag_i + diag[k] - f32(2) * block[row_i, k]
            curvature = curvature if curvature > f32(1e-12) else f32(1e-12)
            gain = f32(gap * gap / curvature).view(np.int32)
            best = max(best, i32(i32(gain & ~INDEX) | i32(k)))
            widest = max(widest, f32(gap).view(np.int32))
        j = i64(best & INDEX)
        if i32(widest).view(np.float32) < tol or best == j:
            return step
        if slots[j] < 0 and in_place:
            slot_of(columns, form, held, j)
        elif slots[j] < 0:
            _fetch(columns, form, held, rows, j, block, n_fetched)
            slots[j], n_fetched = n_fetched, n_fetched + 1
        row_j, lowest = np.uint64(slots[j]), slope[j] + down[j]

        # Raise i and lower j, but stop at a bound, or at zero where the objective has a kink.
        a, b = members[i], members[j]
        stop_a = 0.0 if u[a] < 0 and dual.epsilon else dual.upper[a]
        stop_b = 0.0 if u[b] > 0 and dual.epsilon else dual.lower[b]
        room_a, room_b = stop_a - u[a], u[b] - stop_b
        exact = np.float64(diag_i) + diag[j] - 2.0 * block[row_i, j]
        move = min((highest - lowest) / max(exact, 1e-12), room_a, room_b)
        # What rounding leaves of the room must not pass for a free variable.
        u[a] = stop_a if move >= room_a * (1 - 1e-12) else u[a] + move
        u[b] = stop_b if move >= room_b * (1 - 1e-12) else u[b] - move
        up[i], down[i] = _offsets(u[a], dual.lower[a], dual.upper[a], dual.epsilon)
        up[j], down[j] = _offsets(u[b], dual.lower[b], dual.upper[b], dual.epsilon)

        top, weight, centre = i32(-(2**31)), f32(move), f32(0.5) * (highest + lowest)
        for k in range(width):
            value = slope[k] - centre - weight * (block[row_i, k] - block[row_j, k])
            slope[k] = value
            top = max(top, _key(value + up[k], k))
    return max_steps


@compiled
def improve(
    columns: Columns,
    form: Form,
    held: Held,
    diagonal: np.ndarray,
    dual: Dual,
    u: np.ndarray,
    gradient: np.ndarray,
    work: Round,
    tols: np.ndarray,
    n_steps: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """``n_steps`` comes in as each programme's allowance, and goes out as what it used."""
    for p in range(len(n_steps)):
        members = work.members[work.starts[p] : work.starts[p + 1]]
        if len(members) == 0:
            n_steps[p] = 0
            continue
        before = np.empty(len(members))
        for k in range(len(members)):
            before[k] = u[members[k]]
        n_steps[p] = _optimise(
            columns,
            form,
            held,
            diagonal,
            dual,
            u,
            gradient,
            members,
            work.level[p],
            tols[p],
            n_steps[p],
            scratch,
        )
        # The whole gradient is kept in float64, so errors of one round do not reach the next.
        for k in range(len(members)):
            change = before[k] - u[members[k]]
            if change != 0:
                row = held.rows[slot_of(columns, form, held, dual.rows[members[k]])]
                start = dual.starts[p]
                for side in range(2):
                    first, last = dual.spans[p, side, 0], dual.spans[p, side, 1]
                    add_multiple(gradient[start : start + last - first], change, row[first:last])
                    start += last - first
