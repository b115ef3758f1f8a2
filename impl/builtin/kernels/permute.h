/* The moves of an ISA that can take each word of a cache line from anywhere in two others, and mask any byte. */

typedef struct {
    vi words[MOST_STAGES + 2][2], bytes;
    uint64_t source_mask, target_mask;
    uint32_t filled_columns;
    move_offset ahead;
    bool streams;
} permuting;

/* The stages from `first` on each take the vectors in pairs, which lie twice as far apart as in the stage before. */
INLINE void permute_stages(vi *vectors, int count, const permuting *how, int first, int stages) {
    if (count == 1) vectors[0] = permute_words(vectors[0], vectors[0], how->words[first][0]);
    UNROLLED for (int stage = 0; stage < stages; stage++)
        UNROLLED for (int i = 0; i < count; i++) {
            if (i >> stage & 1) continue;
            vi lower = vectors[i], upper = vectors[i + (1 << stage)];
            vectors[i] = permute_words(lower, upper, how->words[first + stage][0]);
            vectors[i + (1 << stage)] = permute_words(lower, upper, how->words[first + stage][1]);
        }
}

/* Four stages on whole words can only be a transposition, which needs no orders. */
INLINE void transpose_words(vi vectors[LANES]) {
    UNROLLED for (int row = 0; row < LANES; row += 4) interleave_stages(vectors + row, 4, 4);
    UNROLLED for (int i = 0; i < 4; i++) {
        vi group[PARTS];
        UNROLLED for (int part = 0; part < PARTS; part++) group[part] = vectors[4 * part + i];
        transpose_parts(group);
        UNROLLED for (int part = 0; part < PARTS; part++) vectors[4 * part + i] = group[part];
    }
}

/* A `plain` block has no gaps, and neither prefetches nor streams. */
INLINE void permute_block(const permuting *how, const uint8_t *from, const move_offset *rows, uint8_t *to,
                          const move_offset *columns, int stages, bool splits_words, bool plain) {
    const int count = 1 << stages;
    vi vectors[1 << MOST_STAGES];
    uintptr_t next_from = (uintptr_t)from + (uintptr_t)how->ahead.from, next_to = (uintptr_t)to + (uintptr_t)how->ahead.to;
    OPAQUE(from);
    OPAQUE(to);
    OPAQUE(next_from);
    OPAQUE(next_to);
    UNROLLED for (int i = 0; i < count; i++) {
        vectors[i] = plain ? load(from + rows[i].from) : load_masked(from + rows[i].from, how->source_mask);
        if (!plain) prefetch_at(next_from, rows[i].from);
    }
    if (splits_words) {
        permute_stages(vectors, count, how, MOST_STAGES, (int)smaller(stages, 2));
        UNROLLED for (int i = 0; i < count; i++) vectors[i] = shuffle_bytes(vectors[i], how->bytes);
    }
    if (stages == MOST_STAGES && !splits_words) transpose_words(vectors);
    else permute_stages(vectors, count, how, 0, stages);
    UNROLLED for (int first = 0; first < count; first += HELD_ADDRESSES) {
        int64_t offsets[HELD_ADDRESSES];
        UNROLLED for (int i = 0; i < smaller(HELD_ADDRESSES, count); i++) offsets[i] = columns[first + i].to;
        if (!plain && how->streams) {
            UNROLLED for (int i = 0; i < smaller(HELD_ADDRESSES, count); i++) store_streaming(to + offsets[i], vectors[first + i]);
            continue;
        }
        UNROLLED for (int i = 0; i < smaller(HELD_ADDRESSES, count); i++) {
            if (!plain) prefetch_at(next_to, offsets[i]);
            if (plain) store(to + offsets[i], vectors[first + i]);
            else if (how->filled_columns >> (first + i) & 1) store_masked(to + offsets[i], vectors[first + i], how->target_mask);
        }
    }
}

INLINE void permute(const move *plan, const uint8_t *from, uint8_t *to, int stages, bool splits_words, bool plain) {
    const int64_t count = 1 << stages, row_count = plan->row_count, column_count = plan->column_count;
    const move_offset *rows = plan->rows, *columns = plan->columns;
    permuting how;
    how.source_mask = plan->source_mask;
    how.target_mask = plan->target_mask;
    how.filled_columns = plan->filled_columns;
    how.ahead = plan->ahead;
    how.streams = plan->streams;
    how.bytes = load_into_each_part(plan->before);
    UNROLLED for (int stage = 0; stage < MOST_STAGES + 2; stage++)
        UNROLLED for (int half = 0; half < 2; half++) how.words[stage][half] = load_u8(plan->orders[stage] + half * LANES);
    if (stages == 0 || (stages <= 2 && row_count == count && column_count == count)) {
        move_offset held[4] = {{0, 0}}; /* the one small block's offsets stay in registers */
        UNROLLED for (int i = 1; i < count; i++) held[i] = (move_offset){rows[i].from, columns[i].to};
        FOR_EACH_POSITION(plan, permute_block(&how, from + source, held, to + target, held, stages, splits_words, plain));
        return;
    }
    /* The last block in each direction overlaps the one before it. */
    FOR_EACH_POSITION(plan, for (int64_t top = 0; top < row_count; top += count) {
        const move_offset *row = rows + smaller(top, row_count - count);
        for (int64_t next = 0; next < column_count; next += count) {
            const move_offset *column = columns + smaller(next, column_count - count);
            permute_block(&how, from + source + column->from, row, to + target + row->to, column, stages, splits_words, plain);
        }
    });
}

#define PERMUTE_KERNEL(STAGES)                                                                                   \
    static void permute_##STAGES(const move *plan, const uint8_t *from, uint8_t *to) {                           \
        bool plain = !plan->prefetches && !plan->streams && (plan->source_mask & plan->target_mask) == UINT64_MAX;                 \
        if (plan->splits_words) plain ? permute(plan, from, to, STAGES, true, true) : permute(plan, from, to, STAGES, true, false); \
        else plain ? permute(plan, from, to, STAGES, false, true) : permute(plan, from, to, STAGES, false, false); \
    }
PERMUTE_KERNEL(0) PERMUTE_KERNEL(1) PERMUTE_KERNEL(2) PERMUTE_KERNEL(3) PERMUTE_KERNEL(4)

static void move_permute(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    static void (*const by_stages[])(const move *, const uint8_t *, uint8_t *) = {permute_0, permute_1, permute_2, permute_3, permute_4};
    (void)phase;
    by_stages[plan->stages](plan, from, to);
}

static void move_dots(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    (void)phase;
    const uint64_t mask = plan->target_mask;
    const uintptr_t next = (uintptr_t)to + (uintptr_t)plan->ahead.to;
    const int bytes = plan->element_bytes;
    int64_t held = -1;
    fill_words pattern = {0};
    FOR_EACH_POSITION(plan, {
        if (source != held) pattern = repeat_element(from + (held = source), bytes) + (fill_words){0};
        prefetch_at(next, target);
        store_masked(to + target, (vi)pattern, mask);
    });
}
