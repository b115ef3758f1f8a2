/* The moves that keep elements in their order: runs, fills and nibbles. */

/* Runs the statement at each position of the plan, with the offsets `source` and `target`. */
#define FOR_EACH_POSITION(plan, ...)                                                       \
    do {                                                                                   \
        const move_axis inner = (plan)->inner;                                             \
        const move_offset *outer = (plan)->outer, *end = outer + (plan)->outer_count;      \
        for (; outer < end; outer++) {                                                     \
            int64_t source = outer->from, target = outer->to;                              \
            for (int64_t left = inner.count; left > 0; left--, source += inner.from, target += inner.to) { \
                __VA_ARGS__;                                                               \
            }                                                                              \
        }                                                                                  \
    } while (0)

INLINE void copy_piece(uint8_t *to, const uint8_t *from, size_t bytes) {
    if (bytes > VECTOR_BYTES && bytes % VECTOR_BYTES == 0) {
        UNROLLED for (size_t i = 0; i < bytes; i += VECTOR_BYTES) store(to + i, load(from + i));
    } else {
        vi piece[LANE_BYTES / VECTOR_BYTES + 1];
        memcpy(piece, from, bytes);
        memcpy(to, piece, bytes);
    }
}

INLINE void prefetch_both(move_offset ahead, const uint8_t *from, const uint8_t *to) {
    prefetch_at((uintptr_t)from, ahead.from);
    prefetch_at((uintptr_t)to, ahead.to);
}

INLINE void copy_elements(const move *plan, const uint8_t *from, uint8_t *to, size_t bytes) {
    const move_axis inner = plan->inner;
    const move_offset ahead = plan->ahead;
    const bool prefetches = plan->prefetches;
    for (const move_offset *outer = plan->outer, *end = outer + plan->outer_count; outer < end; outer++) {
        int64_t source = outer->from, target = outer->to, left = inner.count;
        for (; left >= 4; left -= 4, source += 4 * inner.from, target += 4 * inner.to) {
            const uint8_t *first_source = from + source;
            uint8_t *first_target = to + target;
            if (prefetches) UNROLLED for (int i = 0; i < 4; i++)
                if (i == 0 || bytes >= LANE_BYTES) prefetch_both(ahead, first_source + i * inner.from, first_target + i * inner.to);
            UNROLLED for (int i = 0; i < 4; i++)
                copy_piece(first_target + i * inner.to, first_source + i * inner.from, bytes);
        }
        for (; left > 0; left--, source += inner.from, target += inner.to) copy_piece(to + target, from + source, bytes);
    }
}

/* Covers each run with pieces, the last of which may overlap. */
INLINE void copy_pieces(const move *plan, const uint8_t *from, uint8_t *to, size_t run, size_t piece) {
    const move_offset ahead = plan->ahead;
    const bool prefetches = plan->prefetches;
    FOR_EACH_POSITION(plan, {
        for (size_t i = 0; i + piece < run; i += piece) {
            if (piece == CACHE_LINE && prefetches) prefetch_both(ahead, from + source + i, to + target + i);
            copy_piece(to + target + i, from + source + i, piece);
        }
        if (prefetches) prefetch_both(ahead, from + source + run - piece, to + target + run - piece);
        copy_piece(to + target + run - piece, from + source + run - piece, piece);
    });
}

static void move_run(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    (void)phase;
    size_t run = (size_t)plan->run;
    if (run == 1) copy_elements(plan, from, to, 1);
    else if (run == 2) copy_elements(plan, from, to, 2);
    else if (run == 4) copy_elements(plan, from, to, 4);
    else if (run == 8) copy_elements(plan, from, to, 8);
    else if (run == 16) copy_elements(plan, from, to, 16);
    else if (run == 32) copy_elements(plan, from, to, 32);
    else if (run == 64) copy_pieces(plan, from, to, 64, 64);
    else if (run > 64) copy_pieces(plan, from, to, run, 64);
    else if (run > 16) copy_pieces(plan, from, to, run, 16);
    else if (run > 8) copy_pieces(plan, from, to, run, 8);
    else if (run > 4) copy_pieces(plan, from, to, run, 4);
    else copy_pieces(plan, from, to, 3, 2);
}

static void move_long_run(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    (void)phase;
    FOR_EACH_POSITION(plan, memmove(to + target, from + source, (size_t)plan->run));
}

/* Eight bytes' worth of the element at `from`. */
INLINE uint64_t repeat_element(const uint8_t *from, int bytes) {
    uint64_t whole;
    uint32_t half;
    uint16_t quarter;
    switch (bytes) {
    case 1: return *from * UINT64_C(0x0101010101010101);
    case 2: return memcpy(&quarter, from, 2), quarter * UINT64_C(0x0001000100010001);
    case 4: return memcpy(&half, from, 4), half * UINT64_C(0x0000000100000001);
    default: return memcpy(&whole, from, 8), whole;
    }
}

enum { FILL_BYTES = VECTOR_BYTES > 8 ? VECTOR_BYTES : 8 };
typedef uint64_t fill_words __attribute__((vector_size(FILL_BYTES)));

INLINE void fill_runs(const move *plan, const uint8_t *from, uint8_t *to, size_t piece) {
    size_t run = (size_t)plan->run;
    int bytes = plan->element_bytes;
    int64_t held = -1;
    fill_words pattern = {0};
    FOR_EACH_POSITION(plan, {
        if (source != held) pattern = repeat_element(from + (held = source), bytes) + (fill_words){0};
        memcpy(to + target, &pattern, piece);
        for (size_t i = piece; i + piece < run; i += piece) memcpy(to + target + i, &pattern, piece);
        memcpy(to + target + run - piece, &pattern, piece);
    });
}

static void move_fill(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    (void)phase;
    if (plan->run >= FILL_BYTES) fill_runs(plan, from, to, FILL_BYTES);
    else if (plan->run >= 16) fill_runs(plan, from, to, FILL_BYTES < 16 ? FILL_BYTES : 16);
    else if (plan->run >= 8) fill_runs(plan, from, to, 8);
    else if (plan->run >= 4) fill_runs(plan, from, to, 4);
    else fill_runs(plan, from, to, 2);
}

INLINE uint8_t get_nibble(const uint8_t *from, int64_t index) { return from[index >> 1] >> (index & 1) * 4 & 15; }

INLINE void set_nibble(uint8_t *to, int64_t index, uint8_t code) {
    int shift = (int)(index & 1) * 4;
    to[index >> 1] = (uint8_t)((to[index >> 1] & (0xF0 >> shift)) | code << shift);
}

INLINE void unpack_run(const uint8_t *from, int64_t first, uint8_t *restrict to, int64_t count) {
    if (first & 1) *to++ = get_nibble(from, first++), count--;
    const uint8_t *restrict pairs = from + (first >> 1);
    for (int64_t i = 0; i < count >> 1; i++) {
        to[2 * i] = pairs[i] & 15;
        to[2 * i + 1] = pairs[i] >> 4;
    }
    if (count & 1) to[count - 1] = pairs[count >> 1] & 15;
}

INLINE void pack_run(const uint8_t *restrict from, uint8_t *to, int64_t first, int64_t count) {
    if (first & 1) set_nibble(to, first++, *from++), count--;
    uint8_t *pairs = to + (first >> 1);
    for (int64_t i = 0; i < count >> 1; i++) pairs[i] = (uint8_t)(from[2 * i] | from[2 * i + 1] << 4);
    if (count & 1) set_nibble(pairs, count - 1, from[count - 1]);
}

static void move_unpack(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    int64_t run = plan->run;
    if (run == 1) FOR_EACH_POSITION(plan, to[target] = get_nibble(from, source + phase));
    else FOR_EACH_POSITION(plan, unpack_run(from, source + phase, to + target, run));
}

static void move_pack(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    int64_t run = plan->run;
    if (run == 1) FOR_EACH_POSITION(plan, set_nibble(to, target + phase, from[source]));
    else FOR_EACH_POSITION(plan, pack_run(from + source, to, target + phase, run));
}

#if LANES > 1
/* Only whole cache lines go past the cache; a partial one would cost a trip to memory of its own. */
INLINE void stream_run(uint8_t *to, const uint8_t *from, size_t bytes, prefetch_queue *upcoming) {
    size_t head = (size_t)smaller((int64_t)(-(uintptr_t)to % CACHE_LINE), (int64_t)bytes), i = head;
    if (head) memmove(to, from, head);
    for (; i + CACHE_LINE <= bytes; i += CACHE_LINE) {
        prefetch_some(upcoming, upcoming->pace);
        UNROLLED for (size_t j = 0; j < CACHE_LINE; j += VECTOR_BYTES) store_streaming(to + i + j, load(from + i + j));
    }
    if (i < bytes) memmove(to + i, from + i, bytes - i);
}

static void move_stream(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    (void)phase;
    size_t run = (size_t)plan->run;
    prefetch_queue upcoming = *plan->upcoming;
    FOR_EACH_POSITION(plan, stream_run(to + target, from + source, run, &upcoming));
    *plan->upcoming = upcoming;
}
#endif
