/* The last step of local response normalisation: sums along a row, and a power of each. */

/* x^-0.75 for a normal x, with no square root or division. The bits of x give y within 4% of x^-0.25, and a fit of
 * (1 - e)^-0.75, with e = 1 - x y^4, makes up the rest to within 2e-7. */
INLINE vf usual_power(vf x) {
    static const float terms[] = {0.503969848f, 0.57471782f, 0.602158427f, 0.656191707f, 0.749998093f, 1};
    x = minimum(splat(0x1p127f), x);
    vf y = (vf)(0x4F58CAE5 - shift_right((vi)x, 2)), square = y * y;
    return square * y * polynomial(multiply_add(x * square, -square, splat(1)), terms, 6);
}

/* x^-0.5, in the same way. */
INLINE vf reciprocal_root(vf x) {
    static const float terms[] = {0.273829371f, 0.31393826f, 0.375001699f, 0.499998331f, 1};
    x = minimum(splat(0x1p127f), x);
    vf y = (vf)(0x5F3759DF - shift_right((vi)x, 1));
    return y * polynomial(multiply_add(x * y, -y, splat(1)), terms, 5);
}

/* ln x for a normal x, with no division. The series is a fit of ln(1 + f) / f, which leaves an error of 3e-7. */
INLINE vf normal_logarithm(vf x) {
    static const float terms[] = {0.114496283f, -0.187801465f, 0.206740484f, -0.248980284f, 0.332989335f, -0.500014484f, 1.00000417f};
    vi e = (vi)((vu)x - (vu)splat(0.70710678f)) >> 23;
    vf f = (vf)((vu)x - (vu)shift_left(e, 23)) - 1;
    vf y = multiply_add(to_float(e), splat(LN2_HIGH + LN2_LOW), f * polynomial(f, terms, 7));
    return choose_float(x < INFINITY, y, x);
}

typedef enum { USUAL_POWER, RECIPROCAL_ROOT, RECIPROCAL, NORMAL_BASE, ANY_BASE } damping_kind;

INLINE vf damped(damping how, damping_kind kind, vf sum, vf factor) {
    vf base = multiply_add(sum, splat(how.scale), splat(how.k));
    if (kind == USUAL_POWER) return factor * usual_power(base);
    if (kind == RECIPROCAL_ROOT) return factor * reciprocal_root(base);
    if (kind == RECIPROCAL) return factor / base;
    vf power = exponential((kind == NORMAL_BASE ? normal_logarithm(base) : logarithm(base)) * -how.exponent);
    return (vf)((vi)(factor * power) & (factor != 0));
}

/* Adjacent vectors share the loop over their neighbours. */
INLINE void sum_neighbours(const damped_batch *batch, const float *from, int vectors, vf sums[]) {
    UNROLLED for (int v = 0; v < vectors; v++) sums[v] = (vf)load(from + v * LANES);
    for (ptrdiff_t offset = batch->reach * batch->step; offset; offset -= batch->step)
        UNROLLED for (int v = 0; v < vectors; v++) sums[v] += (vf)load(from + v * LANES - offset) + (vf)load(from + v * LANES + offset);
}

/* The powers take long enough for the next batch's source and target to arrive. */
INLINE void damp_vectors(damping how, damping_kind kind, const damped_batch *batch, const float *from, ptrdiff_t at, int vectors) {
    vf sums[2];
    sum_neighbours(batch, from, vectors, sums);
    UNROLLED for (int v = 0; v < vectors; v++, at += LANES) {
        if (v * VECTOR_BYTES % CACHE_LINE == 0) {
            __builtin_prefetch((const void *)(batch->upcoming + (uintptr_t)at * sizeof(float)), 0, 2);
            prefetch_at((uintptr_t)(batch->rows.out + at), 1024);
        }
        store(batch->rows.out + at, (vi)damped(how, kind, sums[v], (vf)load(batch->factors + at)));
    }
}

/* The last elements of a batch. */
static __attribute__((noinline)) void damp_few(damping how, damping_kind kind, const damped_batch *batch, const float *from, ptrdiff_t at,
                                               size_t count) {
    vf sum;
    sum_neighbours(batch, from, 1, &sum);
    store_few(batch->rows.out + at, damped(how, kind, sum, load_few(batch->factors + at, count)), count);
}

/* A row's last vector runs on into the next row. */
INLINE void damp_rows(damping how, damping_kind kind, const damped_batch *given) {
    const damped_batch batch = *given;
    const ptrdiff_t length = batch.rows.length, total = batch.rows.count * length;
    const float *row = batch.rows.from;
    ptrdiff_t start = 0;
    if (kind != ANY_BASE && length == LANES)
        for (; start < total; start += LANES, row += batch.rows.from_length) damp_vectors(how, kind, &batch, row, start, 1);
    for (; start < total; start += length, row += batch.rows.from_length) {
        const ptrdiff_t whole = smaller(length, total - start - LANES + 1); /* a vector may start before this */
        ptrdiff_t i = 0;
        for (; kind != ANY_BASE && i + LANES < whole; i += 2 * LANES) damp_vectors(how, kind, &batch, row + i, start + i, 2);
        for (; i < whole; i += LANES) damp_vectors(how, kind, &batch, row + i, start + i, 1);
        if (i < length) damp_few(how, kind, given, row + i, start + i, (size_t)(length - i));
    }
}

static void damp(damping how, const damped_batch *batch) {
    /* A larger exponent would magnify the error of the logarithm. */
    if (!(how.k >= 0x1p-126f && how.scale >= 0 && fabsf(how.exponent) <= 4)) damp_rows(how, ANY_BASE, batch);
    else if (how.exponent == 0.75f) damp_rows(how, USUAL_POWER, batch);
    else if (how.exponent == 0.5f) damp_rows(how, RECIPROCAL_ROOT, batch);
    else if (how.exponent == 1) damp_rows(how, RECIPROCAL, batch);
    else damp_rows(how, NORMAL_BASE, batch);
}
