/* From a panel of sums to dst, in registers. */

/* What a row's vectors are combined with. */
typedef struct {
    vi offsets[TILE_VECTORS];
    vi used[TILE_VECTORS]; /* the other lanes hold anything, and a subnormal would be slow */
    vf scales[TILE_VECTORS], bias[TILE_VECTORS];
    vf low, high, divisor, reciprocal, zero_point;
} finishing;

typedef enum { BY_DIVISION, BY_RECIPROCAL, BY_REFINED_RECIPROCAL } unscaling;

INLINE vf load_columns(const float *values, int first, int columns, float absent) {
    if (!values || first >= columns) return splat(absent);
    return first + LANES <= columns ? (vf)load(values + first) : load_few(values + first, (size_t)(columns - first));
}

/* A product with the reciprocal, corrected once by its exact remainder, is the rounded quotient (Markstein's method),
 * as long as nothing overflows or underflows. */
INLINE vf unscale(vf x, const finishing *with, unscaling way) {
    if (way == BY_DIVISION) return x / with->divisor + with->zero_point;
    if (way == BY_RECIPROCAL) return multiply_add(x, with->reciprocal, with->zero_point);
    vf quotient = x * with->reciprocal;
    return multiply_add(multiply_add(-quotient, with->divisor, x), with->reciprocal, quotient) + with->zero_point;
}

/* The rows in `packed` lie `whole` bytes apart, which is known when compiling. */
INLINE void copy_row(uint8_t *to, const uint8_t *packed, size_t row, size_t bytes, size_t whole) {
    const size_t start = row * whole;
#ifdef HAS_PERMUTES
    if (bytes < whole && whole <= VECTOR_BYTES) {
        const size_t place = start % VECTOR_BYTES;
        store_masked((uint8_t *)((uintptr_t)to - place), load(packed + start - place), ((UINT64_C(1) << bytes) - 1) << place);
        return;
    }
#endif
    if (bytes >= whole) copy_piece(to, packed + start, whole);
    else memcpy(to, packed + start, bytes);
}

/* Vector `index` of a row of `bytes`. */
INLINE vf load_old(const uint8_t *row, size_t index, size_t bytes, int type) {
    const size_t size = (size_t)(LANES * type_bytes(type)), start = index * size;
    if (start + size <= bytes) return load_as_f32(row + start, type);
    uint8_t lanes[VECTOR_BYTES] = {0};
    if (start < bytes) memcpy(lanes, row + start, bytes - start);
    return load_as_f32(lanes, type);
}

/* Four vectors are converted together, from as many rows as it takes. The last row may be done more than once.
 * With the reciprocal, the clamp keeps values within what the stores of bytes can saturate. */
INLINE void finish_rows(const finished_panel *given, const finishing *with, int vectors, int type, unscaling way) {
    const finished_panel panel = *given;
    const int together = 4 / vectors;
    const size_t whole = (size_t)(vectors * LANES * type_bytes(type)), bytes = (size_t)(panel.columns * type_bytes(type));
    for (ptrdiff_t first = 0; first < panel.rows; first += together) {
        vf x[4];
        vi codes[4];
        uint8_t packed[4 * VECTOR_BYTES];
        UNROLLED for (int i = 0; i < 4; i++)
            codes[i] = load(panel.sums + (smaller(first + i / vectors, panel.rows - 1) * TILE_VECTORS + i % vectors) * LANES);
        if (panel.sums_floats) UNROLLED for (int i = 0; i < 4; i++) x[i] = (vf)(codes[i] & with->used[i % vectors]);
        else UNROLLED for (int i = 0; i < 4; i++) x[i] = to_float((vi)((vu)codes[i] - (vu)with->offsets[i % vectors]));
        UNROLLED for (int i = 0; i < 4; i++) x[i] = multiply_add(x[i], with->scales[i % vectors], with->bias[i % vectors]);
        if (panel.adds_old) UNROLLED for (int i = 0; i < 4; i++) {
            vf old = load_old(panel.to + smaller(first + i / vectors, panel.rows - 1) * panel.stride, (size_t)(i % vectors), bytes, type);
            x[i] = multiply_add(old - panel.old_zero_point, splat(panel.old_scale), x[i]);
        }
        if (panel.has_relu) UNROLLED for (int i = 0; i < 4; i++) x[i] = leaky(x[i], splat(panel.slope));
        UNROLLED for (int i = 0; i < 4; i++) {
            x[i] = unscale(minimum(with->high, maximum(with->low, x[i])), with, way);
            codes[i] = round_to_int(x[i]);
        }
        if (way == BY_DIVISION || type_bytes(type) > 1) store_group(packed, x, type);
        else if (type == LCTS_U8) store_u8(packed, codes);
        else store_s8(packed, codes);
        UNROLLED for (int i = 0; i < together; i++)
            copy_row(panel.to + smaller(first + i, panel.rows - 1) * panel.stride, packed, (size_t)i, bytes, whole);
    }
}

INLINE void finish_columns(const finished_panel *panel, const finishing *with, int type, unscaling way) {
    if (TILE_VECTORS > 2 && panel->columns <= LANES) finish_rows(panel, with, 1, type, way);
    else if (TILE_VECTORS > 2 && panel->columns <= 2 * LANES) finish_rows(panel, with, 2, type, way);
    else finish_rows(panel, with, TILE_VECTORS, type, way);
}

static void finish_sums(const finished_panel *panel) {
    const int type = panel->type;
    const float size = fabsf(panel->divisor), bound = size * (fabsf(panel->zero_point) + 512);
    finishing with = {.low = splat(panel->low), .high = splat(panel->high), .divisor = splat(panel->divisor),
                      .reciprocal = splat(1 / panel->divisor), .zero_point = splat(panel->zero_point)};
    UNROLLED for (int j = 0; j < TILE_VECTORS; j++) {
        if (panel->column_sums) with.offsets[j] = (vi)((vu)load(panel->column_sums + j * LANES) * (uint32_t)panel->src_zero_point);
        with.used[j] = ~last_lanes((j + 1) * LANES - panel->columns);
        with.scales[j] = load_columns(panel->scales, j * LANES, panel->columns, 1) * panel->scale;
        with.bias[j] = load_columns(panel->bias, j * LANES, panel->columns, 0);
    }
    bool is_moderate = size > 0x1p-60f && size < 0x1p60f && fabsf(panel->zero_point) < 0x1p20f;
    bool is_power_of_two = is_moderate && !(load_word(&size) & 0x7FFFFF);
    if (type_bytes(type) == 1 && (is_power_of_two || (is_moderate && FUSES_MULTIPLY_ADD))) {
        with.low = clamp(with.low, -bound, bound), with.high = clamp(with.high, -bound, bound);
        if (is_power_of_two && type == LCTS_U8) finish_columns(panel, &with, LCTS_U8, BY_RECIPROCAL);
        else if (is_power_of_two) finish_columns(panel, &with, LCTS_S8, BY_RECIPROCAL);
        else if (type == LCTS_U8) finish_columns(panel, &with, LCTS_U8, BY_REFINED_RECIPROCAL);
        else finish_columns(panel, &with, LCTS_S8, BY_REFINED_RECIPROCAL);
        return;
    }
#define FINISH_AS(TYPE, way) finish_rows(panel, &with, TILE_VECTORS, LCTS_##TYPE, way)
    if (type == LCTS_U8) FINISH_AS(U8, BY_DIVISION);
    else if (type == LCTS_S8) FINISH_AS(S8, BY_DIVISION);
    else if (type == LCTS_S32) is_power_of_two ? FINISH_AS(S32, BY_RECIPROCAL) : FINISH_AS(S32, BY_DIVISION);
    else if (type == LCTS_F32) is_power_of_two ? finish_columns(panel, &with, LCTS_F32, BY_RECIPROCAL) : FINISH_AS(F32, BY_DIVISION);
    else is_power_of_two ? FINISH_AS(BF16, BY_RECIPROCAL) : FINISH_AS(BF16, BY_DIVISION);
#undef FINISH_AS
}
