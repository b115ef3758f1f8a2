/* A move copies a cache-sized block of elements from one set of strides to another. It is planned once, and then
 * run at many addresses. */
#ifndef LCTS_MOVE_H
#define LCTS_MOVE_H

#include "base.h"

enum { LANE_BYTES = 16, MAX_MOVE_AXES = 32 };

struct kernels;

typedef struct {
    int64_t count, from, to; /* the last two are strides */
} move_axis;

typedef struct {
    int64_t from, to;
} move_offset;

/* For each 32-bit word of two vectors of 64 bytes, the word that it is taken from. */
typedef uint8_t word_order[32];

/* A permutation has so many stages at most, and two more before them if it splits words. */
enum { MOST_STAGES = 4, ORDER_ENTRIES = (MOST_STAGES + 2) * sizeof(word_order) / sizeof(move_offset) };

/* Addresses to prefetch, `pace` of them for each cache line of other work. */
typedef struct {
    const uintptr_t *next, *end;
    ptrdiff_t pace;
} prefetch_queue;

INLINE void prefetch_some(prefetch_queue *queue, ptrdiff_t count) {
    const uintptr_t *next = queue->next, *end = queue->end - next < count ? queue->end : next + count;
    for (; next < end; next++) __builtin_prefetch((const void *)*next, 0, 2);
    queue->next = next;
}

/* What a move does at each of its positions. */
typedef enum {
    MOVE_RUN,       /* copies `run` bytes, which may be a single element */
    MOVE_LONG_RUN,  /* the same, with the C library's copy */
    MOVE_STREAM,    /* the same, past the cache */
    MOVE_FILL,      /* repeats one element over `run` bytes */
    MOVE_DOTS,      /* repeats one element over the bytes of a vector that `target_mask` has */
    MOVE_PERMUTE,   /* deals the bytes of 2^stages `rows`, a vector each, to as many `columns` */
    MOVE_TRANSPOSE, /* turns `rows` of adjacent source elements into `columns` of adjacent target elements */
    MOVE_SQUARES,   /* the same with whole vectors of 32 bytes only, for elements of 4, 8 or 16 bytes */
    MOVE_SHUFFLE,   /* deals the bytes of 2^stages lanes of the source to as many lanes of the target */
    MOVE_UNPACK,    /* widens `run` adjacent nibbles to bytes */
    MOVE_PACK,      /* narrows `run` bytes to adjacent nibbles */
    MOVE_KINDS
} move_kind;

/* The positions are each of `outer` plus each step of `inner`. Offsets count bytes, or nibbles on a packed side. */
typedef struct move {
    move_kind kind;
    const struct kernels *isa; /* whose kernel of that kind runs it */
    int element_bytes;
    int64_t run;
    move_axis inner;
    const move_offset *outer;
    int64_t outer_count;

    const move_offset *rows, *columns;
    int64_t row_count, column_count;
    move_offset step; /* from row to row and from column to column, within each four; 0 if that varies */
    int64_t reach; /* if not 0, a transpose loads spare elements, and reads this far from the source's start */

    /* From this block to the one that is prefetched meanwhile. The target gains even from 0, since a store asks for its
     * line only once all those before it are done. */
    move_offset ahead;
    bool prefetches;
    bool streams; /* a permutation whose stores are all whole cache lines, past the cache */
    prefetch_queue *upcoming; /* worked off while streaming */

    int stages;
    move_offset next_part; /* each 16-byte part of a vector has a position of its own, this far from the last */
    uint8_t before[LANE_BYTES], after[LANE_BYTES]; /* byte orders applied around the stages */

    word_order *orders;
    bool splits_words;                 /* so `before` is applied as well */
    uint64_t source_mask, target_mask; /* the bytes of a vector that are no gaps */
    uint32_t filled_columns;           /* likewise, the columns of a block */
} move;

/* `phase` is 1 where the packed side starts at a high nibble. A transpose takes it as a ban on spare loads. */
typedef void move_kernel(const move *plan, const uint8_t *from, uint8_t *to, int phase);

static inline int64_t square_side(int element_bytes, int vector_bytes) { return larger(4, vector_bytes / element_bytes); }

/* The offsets that a plan for so many elements may need. */
static inline int64_t move_table_length(int64_t elements) { return elements / 2 + 2 * LANE_BYTES + 2 + ORDER_ENTRIES; }

/* `axes` count elements, run from the target's fastest to its slowest, and are consumed. The array has room for
 * MAX_MOVE_AXES. The plan points into `table`. */
void plan_move(move *plan, move_axis *axes, int axis_count, int element_bytes, const struct kernels *isa, move_offset *table);

/* `kind` is MOVE_PACK or MOVE_UNPACK. The first axis is the fastest on both sides. */
void plan_nibble_move(move *plan, move_kind kind, move_axis *axes, int axis_count, const struct kernels *isa, move_offset *table);

#endif
