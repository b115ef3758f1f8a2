/* Folds of taps. */

INLINE vf fold_start(fold_kind kind) { return splat(kind == FOLD_LARGEST || kind == FOLD_WINNER ? -INFINITY : 0); }

INLINE vf folded(fold_kind kind, vf so_far, vf x, vf weight) {
    if (kind == FOLD_LARGEST || kind == FOLD_WINNER) return maximum(x, so_far);
    return multiply_add(x, kind == FOLD_SQUARES ? x : weight, so_far);
}

/* Some vectors of one output, whose taps are the entries from `first` to `stop`. */
INLINE void fold_stretch(fold_kind kind, int type, int vectors, taps along, int64_t first, int64_t stop, const uint8_t *from,
                         size_t step, float *out) {
    size_t size = (size_t)type_bytes(type);
    vf results[4];
    vi winners[4];
    UNROLLED for (int v = 0; v < vectors; v++) results[v] = fold_start(kind), winners[v] = splat_int(0);
    for (int64_t entry = first; entry < stop; entry++) {
        const uint8_t *tap = from + (size_t)along.positions[entry] * step * size;
        UNROLLED for (int v = 0; v < vectors; v++) {
            vf x = load_as_f32(tap + (size_t)v * LANES * size, type);
            if (kind == FOLD_WINNER) winners[v] = choose(x > results[v], splat_int((int32_t)entry), winners[v]);
            results[v] = folded(kind, results[v], x, (vf)load_repeated(along.weights + entry));
        }
    }
    UNROLLED for (int v = 0; v < vectors; v++) store(out + v * LANES, kind == FOLD_WINNER ? winners[v] : (vi)results[v]);
}

/* So many vectors of each output at a time. The last of them overlap those before, so there is no tail. */
INLINE void fold_vectors(fold_kind kind, int type, int vectors, const taps *given, const uint8_t *from, size_t step,
                         float *out, size_t count, size_t pitch) {
    const taps along = *given;
    const size_t size = (size_t)type_bytes(type), stretch = (size_t)vectors * LANES, last = count - stretch;
    const bool ends_short = vectors == 4 && count % stretch && count % stretch <= LANES;
    for (const int64_t *starts = along.starts, *end = starts + along.outputs; starts < end; starts++, out += pitch) {
        const int64_t first = starts[0], stop = starts[1];
        for (size_t i = 0;; i = i + stretch < last ? i + stretch : last) {
            fold_stretch(kind, type, vectors, along, first, stop, from + i * size, step, out + i);
            if (i + (ends_short ? LANES : 0) >= last) break;
        }
        if (ends_short) fold_stretch(kind, type, 1, along, first, stop, from + (count - LANES) * size, step, out + count - LANES);
    }
}

/* Outputs of less than a vector. */
static __attribute__((noinline)) void fold_few(fold_kind kind, int type, const taps *along, const uint8_t *from,
                                               size_t step, float *out, size_t count, size_t pitch) {
    size_t size = (size_t)type_bytes(type);
    for (int64_t output = 0; output < along->outputs; output++, out += pitch) {
        vf result = fold_start(kind);
        vi winner = {0};
        for (int64_t entry = along->starts[output]; entry < along->starts[output + 1]; entry++) {
            uint8_t lanes[VECTOR_BYTES] = {0};
            memcpy(lanes, from + (size_t)along->positions[entry] * step * size, count * size);
            vf x = load_as_f32(lanes, type);
            winner = choose(x > result, splat_int((int32_t)entry), winner);
            result = folded(kind, result, x, splat(along->weights[entry]));
        }
        store_few(out, kind == FOLD_WINNER ? (vf)winner : result, count);
    }
}

INLINE void fold_of_kind(fold_kind kind, int type, const taps *along, const uint8_t *from, size_t step, float *out, size_t count,
                         size_t pitch) {
    if (count >= 4 * LANES) fold_vectors(kind, type, 4, along, from, step, out, count, pitch);
    else if (count == LANES) fold_vectors(kind, type, 1, along, from, step, out, LANES, pitch);
    else if (count >= 2 * LANES || LANES == 1) fold_vectors(kind, type, 2, along, from, step, out, count, pitch);
    else fold_vectors(kind, type, 1, along, from, step, out, count, pitch);
}

#define FOLD_KERNEL(TYPE)                                                                                             \
    static void fold_##TYPE(fold_kind kind, const taps *along, const uint8_t *from, size_t step, float *out,          \
                            size_t count, size_t pitch) {                                                             \
        if (count < LANES) fold_few(kind, LCTS_##TYPE, along, from, step, out, count, pitch);                         \
        else if (kind == FOLD_SUM) fold_of_kind(FOLD_SUM, LCTS_##TYPE, along, from, step, out, count, pitch);         \
        else if (kind == FOLD_LARGEST) fold_of_kind(FOLD_LARGEST, LCTS_##TYPE, along, from, step, out, count, pitch); \
        else if (kind == FOLD_SQUARES) fold_of_kind(FOLD_SQUARES, LCTS_##TYPE, along, from, step, out, count, pitch); \
        else fold_vectors(FOLD_WINNER, LCTS_##TYPE, 1, along, from, step, out, count, pitch);                         \
    }
FOLDED_TYPES(FOLD_KERNEL)

/* Rows that are folded along together share the work of looking up their taps. */
enum { ROWS_AT_ONCE = 4 };

INLINE void fold_runs_of_rows(fold_kind kind, int rows, taps along, size_t run, row_batch batch) {
    for (int64_t output = 0; output < along.outputs; output++, batch.out += run)
        for (size_t i = 0, last = run - LANES;; i = i + LANES < last ? i + LANES : last) {
            vf results[ROWS_AT_ONCE];
            UNROLLED for (int row = 0; row < rows; row++) results[row] = fold_start(kind);
            for (int64_t entry = along.starts[output], stop = along.starts[output + 1]; entry < stop; entry++) {
                const float *tap = batch.from + (size_t)along.positions[entry] * run + i;
                UNROLLED for (int row = 0; row < rows; row++)
                    results[row] = folded(kind, results[row], (vf)load(tap + row * batch.from_length), (vf)load_repeated(along.weights + entry));
            }
            UNROLLED for (int row = 0; row < rows; row++) store(batch.out + row * batch.length + i, (vi)results[row]);
            if (i == last) break;
        }
}

INLINE row_batch rows_from(row_batch batch, int64_t first) {
    batch.from += first * batch.from_length;
    batch.out += first * batch.length;
    batch.count -= first;
    return batch;
}

static void fold_runs(fold_kind kind, const taps *along, size_t run, const row_batch *given) {
    row_batch batch = *given;
    for (; batch.count >= ROWS_AT_ONCE; batch = rows_from(batch, ROWS_AT_ONCE))
        if (kind == FOLD_LARGEST) fold_runs_of_rows(FOLD_LARGEST, ROWS_AT_ONCE, *along, run, batch);
        else fold_runs_of_rows(FOLD_SUM, ROWS_AT_ONCE, *along, run, batch);
    for (; batch.count; batch = rows_from(batch, 1)) fold_F32(kind, along, (const uint8_t *)batch.from, run, batch.out, run, run);
}

INLINE vf gathered_lanes(const float *from, const int32_t *offsets, bool is_near) {
#ifndef __clang__ /* which has no shuffle by a variable */
    if (is_near) return __builtin_shuffle((vf)load(from), (vf)load(from + LANES), load(offsets));
#endif
    (void)is_near;
    vf x = {0};
    UNROLLED for (int lane = 0; lane < LANES; lane++) x[lane] = from[offsets[lane]];
    return x;
}

/* A row's last vector comes first, since it may run on into the next row. */
INLINE void fold_lanes_of_rows(fold_kind kind, int rows, lane_taps along, row_batch batch) {
    for (int64_t vector = divide_up(batch.length, LANES) - 1; vector >= 0; vector--) {
        vf results[ROWS_AT_ONCE];
        UNROLLED for (int row = 0; row < rows; row++) results[row] = fold_start(kind);
        for (int64_t at = along.starts[vector], stop = along.starts[vector + 1]; at < stop; at++) {
            lane_tap tap = along.entries[at];
            const int32_t *offsets = along.offsets + at * LANES;
            const float *first = batch.from + tap.first;
            vf weights = (vf)load(along.weights + at * LANES), x[ROWS_AT_ONCE];
            if (tap.spread == LANES_IN_ORDER) {
                UNROLLED for (int row = 0; row < rows; row++) x[row] = (vf)load(first + row * batch.from_length);
            } else {
                UNROLLED for (int row = 0; row < rows; row++) {
                    x[row] = gathered_lanes(first + row * batch.from_length, offsets, rows > 1 || tap.spread == LANES_NEAR);
                    x[row] = choose_float(weights != 0, x[row], fold_start(kind));
                }
            }
            UNROLLED for (int row = 0; row < rows; row++) results[row] = folded(kind, results[row], x[row], weights);
        }
        UNROLLED for (int row = 0; row < rows; row++) {
            int64_t place = row * batch.length + vector * LANES, room = batch.count * batch.length - place;
            if (room >= LANES) store(batch.out + place, (vi)results[row]);
            else store_few(batch.out + place, results[row], (size_t)room);
        }
    }
}

INLINE void fold_lanes_of_kind(fold_kind kind, lane_taps along, row_batch batch) {
    /* Lanes that lie far apart are loaded one by one, which leaves no registers for further rows. */
    for (; batch.count >= ROWS_AT_ONCE && !along.has_far_lanes; batch = rows_from(batch, ROWS_AT_ONCE))
        fold_lanes_of_rows(kind, ROWS_AT_ONCE, along, batch);
    for (; batch.count; batch = rows_from(batch, 1)) fold_lanes_of_rows(kind, 1, along, batch);
}

static void fold_lanes(fold_kind kind, const lane_taps *along, const row_batch *batch) {
    if (kind == FOLD_LARGEST) fold_lanes_of_kind(FOLD_LARGEST, *along, *batch);
    else fold_lanes_of_kind(FOLD_SUM, *along, *batch);
}
