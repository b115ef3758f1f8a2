/* The register tile of the matrix product: TILE_ROWS rows by TILE_VECTORS vectors of sums. */

INLINE vi dot_f32(vi sum, vi a, vi b) { return (vi)multiply_add((vf)a, (vf)b, (vf)sum); }
INLINE vi add_floats(vi a, vi b) { return (vi)((vf)a + (vf)b); }
INLINE vi add_integers(vi a, vi b) { return (vi)((vu)a + (vu)b); }

INLINE vi splat_word(const uint32_t *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return splat_int(word);
}

/* A macro, because a function that takes `dot` as an argument could not be compiled for dot's own CPU features.
 * A single row has too few sums to hide the latency of `dot`, so it spreads its words over the rows of a tile. */
#define TILE_KERNEL(name, attributes, dot, add, load_b, b_bytes, corrected)                                       \
    attributes INLINE void name##_word(vi sums[][TILE_VECTORS], int rows, const uint32_t *a, ptrdiff_t a_stride,  \
                                       const uint8_t *b) {                                                        \
        vi columns[TILE_VECTORS];                                                                                 \
        UNROLLED for (int j = 0; j < TILE_VECTORS; j++) columns[j] = load_b(b + j * LANES * b_bytes);             \
        UNROLLED for (int i = 0; i < rows; i++) {                                                                 \
            vi word = splat_word(a + i * a_stride);                                                               \
            UNROLLED for (int j = 0; j < TILE_VECTORS; j++) sums[i][j] = dot(sums[i][j], word, columns[j]);       \
        }                                                                                                         \
    }                                                                                                             \
    attributes INLINE void name##_rows(const matrix_tile *tile, int rows) {                                       \
        const int ways = rows == 1 ? 4 : rows == 2 ? 2 : 1, step = TILE_VECTORS * LANES * b_bytes;                \
        const ptrdiff_t a_stride = tile->a_stride, c_stride = tile->c_stride;                                     \
        const uint32_t *a = tile->a, *end = a + tile->words;                                                      \
        const uint8_t *b = tile->b;                                                                               \
        uint32_t *c = tile->c;                                                                                    \
        uintptr_t upcoming = tile->upcoming, upcoming_step = tile->upcoming_step;                                 \
        vi sums[TILE_ROWS][TILE_VECTORS];                                                                         \
        UNROLLED for (int i = 0; i < rows * ways; i++) UNROLLED for (int j = 0; j < TILE_VECTORS; j++) {          \
            sums[i][j] = corrected && i < rows ? splat_word(a + i * a_stride - 1) : (vi){0};                      \
            if (i < rows && j * VECTOR_BYTES % CACHE_LINE == 0) __builtin_prefetch(c + i * c_stride + j * LANES); \
        }                                                                                                         \
        for (; end - a >= (ways > 2 ? ways : 2); a += ways > 2 ? ways : 2)                                        \
            UNROLLED for (int way = 0; way < (ways > 2 ? ways : 2); way++, b += step, upcoming += upcoming_step) { \
                __builtin_prefetch((const void *)upcoming, 0, 2);                                                 \
                name##_word(sums + way % ways * rows, rows, a + way, a_stride, b);                                \
            }                                                                                                     \
        for (; a < end; a++, b += step) name##_word(sums, rows, a, a_stride, b);                                  \
        const bool accumulate = tile->accumulate;                                                                 \
        UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int j = 0; j < TILE_VECTORS; j++) {                 \
            vi sum = sums[i][j];                                                                                  \
            UNROLLED for (int way = 1; way < ways; way++) sum = add(sum, sums[way * rows + i][j]);                \
            uint32_t *place = c + i * c_stride + j * LANES;                                                       \
            store(place, accumulate ? add(load(place), sum) : sum);                                               \
        }                                                                                                         \
    }                                                                                                             \
    attributes static void name(const matrix_tile *tile, int rows) {                                              \
        switch (rows) {                                                                                           \
        case 1: name##_rows(tile, 1); break;                                                                      \
        case 2: name##_rows(tile, 2); break;                                                                      \
        case 3: name##_rows(tile, 3); break;                                                                      \
        case 4: name##_rows(tile, 4); break;                                                                      \
        case 5: name##_rows(tile, 5); break;                                                                      \
        default: name##_rows(tile, 6); break;                                                                     \
        }                                                                                                         \
    }

TILE_KERNEL(tile_f32, , dot_f32, add_floats, load, 4, false)
TILE_KERNEL(tile_s16_s8, , dot_s16, add_integers, load_s8_pairs, 2, false)

#ifdef BYTE_DOT_TARGET
INLINE vi load_offset_bytes(const void *from) { return (vi)((vu)load(from) ^ 0x80808080u); }
BYTE_DOT_TARGET INLINE vi dot_s8_u8(vi sum, vi a, vi b) { return dot_u8_s8(sum, b, a); }
TILE_KERNEL(tile_u8_s8, BYTE_DOT_TARGET, dot_u8_s8, add_integers, load, 4, false)
TILE_KERNEL(tile_s8_s8, BYTE_DOT_TARGET, dot_s8_u8, add_integers, load_offset_bytes, 4, true)

static int32_t sum_s8(const int8_t *values, size_t count) {
    int32_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i];
    return sum;
}
#endif

#ifdef BF16_DOT_TARGET
INLINE vi dot_bf16(vi sum, vi a, vi b) {
    return dot_f32(dot_f32(sum, shift_left(a, 16), shift_left(b, 16)), a & ~0xFFFF, b & ~0xFFFF);
}

TILE_KERNEL(tile_bf16, , dot_bf16, add_floats, load, 4, false)
TILE_KERNEL(tile_bf16_flushing, BF16_DOT_TARGET, dot_bf16_flushing, add_floats, load, 4, false)

/* From 2^-56 up, a value is a multiple of 2^-63, so products and their sums are multiples of 2^-126. */
static bool has_tiny_bf16(const void *values, size_t count) {
    uint16_t least = UINT16_MAX;
    for (size_t i = 0; i < count; i++) {
        uint16_t bits;
        memcpy(&bits, (const uint16_t *)values + i, sizeof bits);
        bits = (uint16_t)((bits & 0x7FFF) - 1); /* zero wraps to the top */
        least = bits < least ? bits : least;
    }
    return least < ((127 - 56) << 7) - 1;
}
#endif
