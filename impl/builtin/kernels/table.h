/* Compiles every loop over the primitives of the including ISA file, and lists them under the name KERNELS. */
#include "convert.h"
#include "wide.h"
#include "math.h"
#include "arithmetic.h"
#include "slopes.h"
#include "passes.h"
#include "copy.h"
#include "windows.h"
#include "damping.h"
#if LANES > 1
#include "bytes.h"
#include "mixed.h"
#include "transpose.h"
#endif
#ifdef HAS_PERMUTES
#include "permute.h"
#endif
#include "matrix.h"
#include "listed.h"
#include "quantized.h"
#include "finished.h"

#define F32_ENTRIES(TYPE) .to_f32[LCTS_##TYPE] = convert_##TYPE##_F32, .from_f32[LCTS_##TYPE] = convert_F32_##TYPE,
#define DIRECT_ENTRY(FROM, TO) .direct[LCTS_##FROM][LCTS_##TO] = convert_##FROM##_##TO,
#define BINARY_ENTRY(NAME, expression) .binary[LCTS_##NAME] = binary_##NAME,
#define BYTE_ENTRY(NAME) .byte_binary[LCTS_##NAME] = bytes_##NAME,
#define MIXED_ENTRY(NAME, expression) .mixed_binary[LCTS_##NAME] = mixed_##NAME,
#define FOLD_ENTRY(TYPE) .fold[LCTS_##TYPE] = fold_##TYPE,
#define CELL_ENTRY(NAME) .cells[NAME] = cells_##NAME,
#define TYPE_BIT(TYPE) | 1u << LCTS_##TYPE
#define ELTWISE_ENTRY(NAME, expression) .eltwise[LCTS_##NAME] = eltwise_##NAME,
#define SLOPE_ENTRY(NAME, expression) .slope[LCTS_##NAME] = eltwise_SLOPE_##NAME,
#define SLOPE_AT_RESULT_ENTRY(NAME, expression) .slope_at_result[LCTS_##NAME] = eltwise_SLOPE_AT_RESULT_##NAME,

const kernels KERNELS = {
    .vector_bytes = VECTOR_BYTES,
    .panel_width = TILE_VECTORS * LANES,

    NARROW_TYPES(F32_ENTRIES) F32_ENTRIES(F64) F32_ENTRIES(S64) F32_ENTRIES(F32)
    FUSED_PAIRS(DIRECT_ENTRY) WIDE_PAIRS(DIRECT_ENTRY)
    .to_sticky_f32 = {[LCTS_S32] = sticky_from_s32, [LCTS_S64] = sticky_from_s64, [LCTS_F64] = sticky_from_f64},
    .s8_to_s16 = s8_to_s16,
    .u8_to_s16 = u8_to_s16,
    .s8_to_offset_u8 = s8_to_offset_u8,

    BINARY_ALGORITHMS(BINARY_ENTRY) ELTWISE_ALGORITHMS(ELTWISE_ENTRY)
    .repeat = repeat,
    .prelu = binary_PRELU,
    .select = select_floats,
    .sum = add_old,
    .weighted = add_weighted,
    SLOPES(SLOPE_ENTRY) SLOPES_AT_RESULT(SLOPE_AT_RESULT_ENTRY)
    .prelu_slope = binary_PRELU_SLOPE,

    FOLDED_TYPES(FOLD_ENTRY)
    .fold_runs = fold_runs,
    .fold_lanes = fold_lanes,
    .damp = damp,
    CELL_PASSES(CELL_ENTRY)

    .move[MOVE_RUN] = move_run,
    .move[MOVE_LONG_RUN] = move_long_run,
    .move[MOVE_FILL] = move_fill,
    .move[MOVE_UNPACK] = move_unpack,
    .move[MOVE_PACK] = move_pack,
#if LANES > 1
    BYTE_ALGORITHMS(BYTE_ENTRY) BINARY_ALGORITHMS(MIXED_ENTRY)
    .mixed_chain = mixed_chain,
    .mixed_types = 0 MIXED_TYPES(TYPE_BIT),
    .move[MOVE_STREAM] = move_stream,
    .move[MOVE_TRANSPOSE] = move_transpose,
#ifdef HAS_PERMUTES
    .move[MOVE_PERMUTE] = move_permute,
    .move[MOVE_DOTS] = move_dots,
#else
    .move[MOVE_SHUFFLE] = move_shuffle,
#endif
#if PARTS == 2
    .move[MOVE_SQUARES] = move_squares,
#endif
    .finish_streaming = finish_streaming,
#endif

    LISTED_KINDS(LISTED_ENTRY)
    DECODED_TYPES(DECODING_ENTRY)
    .finish = finish_sums,
    .subtract_products = subtract_products,
    .tile[DOT_F32] = tile_f32,
    .tile[DOT_F32_BF16] = tile_f32_bf16,
    .tile[DOT_S16_S8] = tile_s16_s8,
    .tile[DOT_S16] = tile_s16,
#ifdef BYTE_DOT_TARGET
    .tile[DOT_U8_S8] = tile_u8_s8,
    .tile[DOT_S8_S8] = tile_s8_s8,
    LISTED_ENTRY(U8_S8) LISTED_ENTRY(U8_S8_LANES)
    .sum_s8 = sum_s8,
    .dot_features[DOT_U8_S8] = BYTE_DOT_FEATURES,
    .dot_features[DOT_S8_S8] = BYTE_DOT_FEATURES,
#endif
#ifdef BF16_DOT_TARGET
    .tile[DOT_BF16] = tile_bf16,
    .tile[DOT_BF16_FLUSHING] = tile_bf16_flushing,
    .dot_features[DOT_BF16_FLUSHING] = BF16_DOT_FEATURES,
    .has_tiny_bf16 = has_tiny_bf16,
#endif
};
