#include <arm_neon.h>

#define LANES 4
#define TILE_VECTORS 4
#define HAS_F16
#define FUSES_MULTIPLY_ADD true
#include "kernels/vector.h"

INLINE vf multiply_add(vf a, vf b, vf c) { return (vf)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b); }
/* Arm's own minimum and maximum treat NaN and the zeros differently. */
INLINE vf minimum(vf a, vf b) { return choose_float(a < b, a, b); }
INLINE vf maximum(vf a, vf b) { return choose_float(a > b, a, b); }
INLINE vf square_root(vf x) { return (vf)vsqrtq_f32((float32x4_t)x); }
INLINE vf round_even(vf x) { return (vf)vrndnq_f32((float32x4_t)x); }
INLINE vi round_to_int(vf x) { return (vi)vcvtnq_s32_f32((float32x4_t)x); }
INLINE vi choose(vi mask, vi yes, vi no) { return (vi)vbslq_s32((uint32x4_t)mask, (int32x4_t)yes, (int32x4_t)no); }

INLINE uint8x8_t load_four_bytes(const void *from) { return vcreate_u8((uint32_t)load_word(from)); }
INLINE vi load_repeated(const void *word) { return splat_int(load_word(word)); }
INLINE vi load_u8(const void *from) { return (vi)vmovl_u16(vget_low_u16(vmovl_u8(load_four_bytes(from)))); }
INLINE vi load_s8(const void *from) { return (vi)vmovl_s16(vget_low_s16(vmovl_s8((int8x8_t)load_four_bytes(from)))); }
INLINE vi load_u16(const void *from) { return (vi)vmovl_u16((uint16x4_t)vld1_u8(from)); }
INLINE vi load_s8_pairs(const void *from) { return (vi)vmovl_s8(vld1_s8(from)); }
INLINE vf load_f16(const void *from) { return (vf)vcvt_f32_f16((float16x4_t)vld1_u8(from)); }
INLINE void store_f16(void *to, vf x) { vst1_u8(to, (uint8x8_t)vcvt_f16_f32((float32x4_t)x)); }

INLINE int16x8_t to_s16(const vi two[2]) { return vqmovn_high_s32(vqmovn_s32((int32x4_t)two[0]), (int32x4_t)two[1]); }
INLINE void store_u8(void *to, const vi four[4]) { vst1q_u8(to, vqmovun_high_s16(vqmovun_s16(to_s16(four)), to_s16(four + 2))); }
INLINE void store_s8(void *to, const vi four[4]) { vst1q_s8(to, vqmovn_high_s16(vqmovn_s16(to_s16(four)), to_s16(four + 2))); }
INLINE void store_u16(void *to, const vi two[2]) { store(to, (vi)vuzp1q_u16((uint16x8_t)two[0], (uint16x8_t)two[1])); }

INLINE vi dot_s16(vi sum, vi a, vi b) {
    /* One factor is an s8 and the other an s8 or a u8, so a product fits in 16 bits. */
    return (vi)vpadalq_s16((int32x4_t)sum, (int16x8_t)vmulq_u16((uint16x8_t)a, (uint16x8_t)b));
}

INLINE vi load_parts(const uint8_t *const from[PARTS]) { return load(from[0]); }
INLINE void store_parts(uint8_t *const to[PARTS], vi x) { store(to[0], x); }
INLINE vi load_first_part(const void *from) { return load(from); }
INLINE vi shuffle_bytes(vi x, vi order) { return (vi)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)order); }
/* Arm cores notice a stream of whole lines by themselves. */
INLINE void store_streaming(void *aligned, vi x) { store(aligned, x); }
static void finish_streaming(void) {}

#define ZIP(type, suffix) (vi)(upper_halves ? vzip2q_##suffix((type)a, (type)b) : vzip1q_##suffix((type)a, (type)b))

INLINE vi interleave(vi a, vi b, int element_bytes, bool upper_halves) {
    switch (element_bytes) {
    case 1: return ZIP(uint8x16_t, u8);
    case 2: return ZIP(uint16x8_t, u16);
    case 4: return ZIP(uint32x4_t, u32);
    default: return ZIP(uint64x2_t, u64);
    }
}

#include "kernels/table.h"
