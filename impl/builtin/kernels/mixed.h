/* Binary operations, and chains of steps, on arrays of the commonest types, converted in registers.
 * Branching on the types for each group of vectors costs less than a trip through memory, and far less code than a loop
 * for each triple. */

#ifdef HAS_F16
#define MIXED_TYPES(X) X(F32) X(S8) X(U8) X(BF16) X(S32) X(F16)
#else
#define MIXED_TYPES(X) X(F32) X(S8) X(U8) X(BF16) X(S32)
#endif

INLINE void load_mixed(vf x[4], typed_values from, size_t index) {
#define LOAD_AS(TYPE)                                                                                            \
    if (from.type == LCTS_##TYPE) {                                                                              \
        UNROLLED for (size_t j = 0; j < 4; j++)                                                                  \
            x[j] = load_as_f32(from.data + (index + j * LANES) * (size_t)type_bytes(LCTS_##TYPE), LCTS_##TYPE);  \
        return;                                                                                                  \
    }
    MIXED_TYPES(LOAD_AS)
#undef LOAD_AS
    x[0] = x[1] = x[2] = x[3] = (vf)load(from.data);
}

INLINE void store_mixed(uint8_t *to, const vf x[4], int type) {
#define STORE_AS(TYPE) if (type == LCTS_##TYPE) store_group(to, x, LCTS_##TYPE); else
    MIXED_TYPES(STORE_AS) __builtin_unreachable();
#undef STORE_AS
}

/* The last group overlaps the one before it, and is computed first because `out` may be an input. */
#undef AT
#define AT(x) x##_group[j]
#define MIXED_KERNEL(NAME, expression)                                                                 \
    static void mixed_##NAME(typed_values a, typed_values b, uint8_t *out, int type, size_t count) {   \
        const size_t size = (size_t)type_bytes(type), end = count - GROUP;                             \
        vi last[4];                                                                                    \
        uint8_t *to = (uint8_t *)last;                                                                 \
        for (size_t i = end, next = 0;; i = next, next += GROUP, to = out + i * size) {                \
            vf a_group[4], b_group[4], results[4];                                                     \
            load_mixed(a_group, a, i);                                                                 \
            load_mixed(b_group, b, i);                                                                 \
            UNROLLED for (int j = 0; j < 4; j++) results[j] = (expression);                            \
            store_mixed(to, results, type);                                                            \
            if (next >= end) break;                                                                    \
        }                                                                                              \
        for (size_t i = 0; i < size; i++) store(out + end * size + i * VECTOR_BYTES, last[i]);         \
    }
BINARY_ALGORITHMS(MIXED_KERNEL)

#define EACH_BECOMES(expression) UNROLLED for (int j = 0; j < 4; j++) x[j] = (expression)

INLINE void apply_link(vf x[4], const chain_link *link, size_t index) {
    const link_kind kind = link->kind;
    if (kind >= LINK_RELU) {
        if (kind == LINK_RELU) EACH_BECOMES(leaky(x[j], splat(link->alpha)));
        else EACH_BECOMES(clamp(x[j], link->alpha, link->beta));
        return;
    }
    vf y[4];
    if (link->operand.type) load_mixed(y, link->operand, index);
    else y[0] = y[1] = y[2] = y[3] = (vf)load(link->operand.data);
    if (link->scale) UNROLLED for (int j = 0; j < 4; j++) y[j] *= (vf)load(link->scale);
    if (kind == LINK_MUL) EACH_BECOMES(x[j] * y[j]);
    else if (kind == LINK_ADD) EACH_BECOMES(x[j] + y[j]);
    else if (kind == LINK_SUB) EACH_BECOMES(x[j] - y[j]);
    else if (kind == LINK_DIV) EACH_BECOMES(x[j] / y[j]);
    else if (kind == LINK_MAX) EACH_BECOMES(maximum(x[j], y[j]));
    else if (kind == LINK_MIN) EACH_BECOMES(minimum(x[j], y[j]));
    else EACH_BECOMES(x[j] + link->alpha * (y[j] - link->beta));
}

/* Its groups come in the same order as those above. */
static void mixed_chain(typed_values source, const chain_link *links, int link_count, uint8_t *out, int type, size_t count) {
    const size_t size = (size_t)type_bytes(type), end = count - GROUP;
    vi last[4];
    uint8_t *to = (uint8_t *)last;
    for (size_t i = end, next = 0;; i = next, next += GROUP, to = out + i * size) {
        vf x[4];
        load_mixed(x, source, i);
        for (const chain_link *link = links; link < links + link_count; link++) apply_link(x, link, i);
        store_mixed(to, x, type);
        if (next >= end) break;
    }
    for (size_t i = 0; i < size; i++) store(out + end * size + i * VECTOR_BYTES, last[i]);
}
