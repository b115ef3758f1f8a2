/* What each ISA provides: flat loops that know nothing of tensors. Pointers need no more than element alignment,
 * and any count will do. */
#ifndef LCTS_KERNELS_H
#define LCTS_KERNELS_H

#include "base.h"
#include "cells.h"
#include "move.h"
#include "window/fold.h"

enum { MAX_LANES = 16, TILE_ROWS = 6, MAX_PANEL_WIDTH = 4 * MAX_LANES };

/* The two arrays must not overlap. */
typedef void convert_kernel(const void *from, void *to, size_t count);

/* An array (step 1), or MAX_LANES values that stand for an array of any length (step 0): one value throughout, or
 * a pattern whose length divides both a vector and the count. */
typedef struct {
    const float *data;
    size_t step;
} floats;

typedef void eltwise_kernel(floats x, float alpha, float beta, float *out, size_t count);

/* Like `floats`, with the pattern filling a vector. */
typedef struct {
    const uint8_t *data;
    size_t step;
} byte_values;

/* An array of the type or, if that is 0, a vector of f32 that is repeated. */
typedef struct {
    const uint8_t *data;
    int type;
} typed_values;

/* The steps that are cheap enough for their trips through memory to matter. */
typedef enum { NO_LINK, LINK_ADD, LINK_SUB, LINK_MUL, LINK_DIV, LINK_MAX, LINK_MIN, LINK_SUM, LINK_RELU, LINK_CLIP } link_kind;

typedef struct {
    link_kind kind;
    typed_values operand; /* not for the last two kinds */
    const float *scale;   /* NULL, or a vector that multiplies the operand first */
    float alpha, beta;
} chain_link;

/* How a matrix tile multiplies. Each takes 32-bit words of A, which hold one, two or four steps of the sum. */
typedef enum {
    DOT_F32,
    DOT_F32_BF16,      /* B is widened from bf16 as it is loaded */
    DOT_S16_S8,        /* pairs; B is widened from s8 as it is loaded */
    DOT_S16,           /* pairs */
    DOT_U8_S8,         /* fours of bytes */
    DOT_S8_S8,         /* B is offset by 128; the word before each row of A holds the correction */
    DOT_BF16,          /* pairs of bf16 */
    DOT_BF16_FLUSHING, /* the same but faster, with subnormals taken for zero */
    DOT_COUNT
} dot_kind;

/* Up to TILE_ROWS rows of A times one panel of B. */
typedef struct {
    const uint32_t *a;
    const uint8_t *b;
    uint8_t *c;
    ptrdiff_t a_stride, c_stride; /* words between the rows of A, and bytes between those of C */
    ptrdiff_t words;              /* in a row of A */
    ptrdiff_t count;              /* of tiles, one below the other */
    bool accumulate;
    const uint8_t *bias; /* NULL, or a panel's width of values to add to each row; only without `accumulate` */
    bool to_bf16;       /* the type of C, instead of f32; only for the bf16 kinds, and with nothing to add */
    uintptr_t upcoming; /* memory to prefetch meanwhile, `upcoming_step` bytes for each word */
    size_t upcoming_step;
} matrix_tile;

typedef void tile_kernel(const matrix_tile *tile, int rows);

/* The same for any number of rows and up to a panel's columns, in a matrix unit such as AMX; `count` is unused. The kind
 * is one of bytes, without any correction, or DOT_BF16. The rows of A are padded with zeros to whole cache lines, and
 * have no tiny bf16 value. If B has one, the kernel writes nothing and returns false. */
typedef bool unit_kernel(const matrix_tile *tile, int64_t rows, int columns, dot_kind kind);

/* How a listed tile multiplies. The first kinds repeat a word of A, as a matrix tile does. Those by lane take as many
 * elements of A as there are columns, each of which meets only its own column. */
typedef enum {
    LISTED_F32,
    LISTED_S32,
    LISTED_S16_S8,
    LISTED_S16,
    LISTED_U8_S8, /* only where there is a tile for DOT_U8_S8 */
    LISTED_F32_LANES,
    LISTED_S32_LANES,
    LISTED_U8_LANES, /* these three have s8 in B */
    LISTED_S8_LANES,
    LISTED_U8_S8_LANES, /* the same as LISTED_U8_LANES, where there is a tile for DOT_U8_S8 */
    LISTED_COUNT
} listed_kind;

static inline bool is_listed_by_lane(listed_kind kind) { return kind >= LISTED_F32_LANES; }

/* Offsets in bytes. A stretch is a part of the sum, of one word or more. */
typedef struct {
    ptrdiff_t a, c;
} listed_row;
typedef struct {
    ptrdiff_t a, b, words;
} sum_stretch;

/* Memory that is prefetched from start to end, `step` bytes whenever a register tile begins a stretch. */
typedef struct {
    uintptr_t next;
    ptrdiff_t step;
} prefetch_stream;
enum { PREFETCH_STREAMS = 2 };

/* Any number of rows of A times one panel of B. It reads whole vectors of B, and by lane of A too. */
typedef struct {
    const uint8_t *a, *b;
    uint8_t *c;
    const uint8_t *start; /* a value for each column, to add to each row; NULL adds what C holds */
    const listed_row *rows;
    const sum_stretch *stretches;
    ptrdiff_t row_count, stretch_count;
    ptrdiff_t a_step, b_step; /* bytes from one word of a stretch to the next */
    int columns;              /* of C */
    prefetch_stream *streams; /* NULL, or PREFETCH_STREAMS of them */
} listed_tile;

/* to = clamp((sums - src zero point * column sums) * scale * scales + bias + old) / divisor + zero point,
 * where old = old scale * (to - old zero point) if it is added. */
typedef struct {
    const uint32_t *sums, *column_sums; /* s32 or f32, in rows of a panel's width; the second may be NULL */
    uint8_t *to;
    ptrdiff_t rows, stride; /* bytes between the rows of `to` */
    int columns, type;      /* u8, s8, s32, f32 or bf16 */
    const float *scales, *bias; /* NULL, or a value for each column */
    int32_t src_zero_point;
    bool sums_floats, adds_old, has_relu; /* the relu comes before the clamp */
    float scale, old_scale, old_zero_point, slope, low, high, divisor, zero_point;
} finished_panel;

/* to = (from - zero point) * scale, for some rows of a panel. The two panels may be one if both are f32. */
typedef void decoding_kernel(const void *from, float *to, int64_t first_row, int64_t end_row, const float *scales,
                             const float *zero_points);

typedef struct kernels {
    /* NULL, or the table that gives every entry but `matrix_unit` and the listed tiles that this one has. */
    const struct kernels *extends;
    int vector_bytes;
    int panel_width; /* columns of a matrix tile */

    convert_kernel *to_f32[TYPE_COUNT], *from_f32[TYPE_COUNT];
    /* For s32, s64 and f64: an f32 that every narrower type rounds as it would the exact value. */
    convert_kernel *to_sticky_f32[TYPE_COUNT];
    /* [from][to], for the pairs that need no f32 in between or would lose bits in it; otherwise NULL. */
    convert_kernel *direct[TYPE_COUNT][TYPE_COUNT];
    convert_kernel *s8_to_s16, *u8_to_s16;
    convert_kernel *s8_to_offset_u8; /* adds 128 */

    void (*repeat)(float value, float out[MAX_LANES]);

    /* `out` may be one of the inputs. */
    void (*binary[LCTS_NE + 1])(floats a, floats b, float *out, size_t count);
    void (*prelu)(floats x, floats slopes, float *out, size_t count);
    void (*select)(floats chosen, floats other, floats condition, float *out, size_t count);
    void (*sum)(floats x, floats old, float scale, float zero_point, float *out, size_t count);
    void (*weighted)(floats a, floats b, float a_factor, float b_factor, float *out, size_t count);
    eltwise_kernel *eltwise[LCTS_HARDSWISH + 1];
    eltwise_kernel *slope[LCTS_HARDSWISH + 1], *slope_at_result[LCTS_HARDSWISH + 1]; /* NULL where there is none */
    void (*prelu_slope)(floats x, floats slopes, float *out, size_t count);

    /* A short cut for s8 or u8 throughout, or NULL. Needs at least a vector of elements. */
    void (*byte_binary[LCTS_SELECT + 1])(byte_values a, byte_values b, uint8_t *out, size_t count, bool is_signed);

    /* Short cuts for the types in the mask, or NULL. They need at least four vectors of f32's worth of elements. */
    void (*mixed_binary[LCTS_SELECT + 1])(typed_values a, typed_values b, uint8_t *out, int type, size_t count);
    void (*mixed_chain)(typed_values source, const chain_link *links, int link_count, uint8_t *out, int type, size_t count);
    uint32_t mixed_types;

    fold_kernel *fold[TYPE_COUNT]; /* NULL but for FOLDED_TYPES */
    run_fold_kernel *fold_runs;
    lane_fold_kernel *fold_lanes;
    damping_kernel *damp;

    cell_kernel *cells[PASS_COUNT];

    move_kernel *move[MOVE_KINDS];
    const struct kernels *narrower; /* for moves that cannot fill a vector: this ISA, or one of half its width */
    void (*finish_streaming)(void);

    tile_kernel *tile[DOT_COUNT]; /* NULL where the ISA has no such instruction */
    const char *dot_features[DOT_COUNT]; /* what the CPU needs beyond the ISA's own features, or NULL */
    unit_kernel *matrix_unit;            /* NULL where the ISA has none */
    void (*listed[LISTED_COUNT])(const listed_tile *tile);
    decoding_kernel *decode_rows[TYPE_COUNT]; /* for f32 and the integers of 8 and 4 bits */
    void (*finish)(const finished_panel *panel);
    /* sums -= first * first_factor + second * second_factor */
    void (*subtract_products)(uint32_t *sums, const uint32_t *first, uint32_t first_factor, const uint32_t *second,
                              uint32_t second_factor, size_t count);
    int32_t (*sum_s8)(const int8_t *values, size_t count);
    /* Whether a product of two of these bf16 values could have bits below the normal range of f32. */
    bool (*has_tiny_bf16)(const void *values, size_t count);
} kernels;

/* For stretches of so many f32. Whole vectors of half the width do better than a part of a wide one. */
static inline const kernels *isa_for(const kernels *isa, int64_t count) {
    return count * (int64_t)sizeof(float) < isa->vector_bytes ? isa->narrower : isa;
}

static inline void run_move(const move *plan, const uint8_t *from, uint8_t *to, int phase) {
    plan->isa->move[plan->kind](plan, from, to, phase);
}

#endif
