/* Conversions that do not go through f32, as plain loops for the compiler to vectorise. */

#define PLAIN_CONVERSION(name, from_type, to_type, expression)                      \
    static void name(const void *restrict from, void *restrict to, size_t count) {  \
        for (size_t i = 0; i < count; i++) {                                        \
            from_type x = ((const from_type *)from)[i];                             \
            ((to_type *)to)[i] = (to_type)(expression);                             \
        }                                                                           \
    }

/* Clears the low bits and, if any was set, sets the one above them: rounding to odd. A later rounding to at least
 * two bits fewer then sees on which side of a tie the exact value lay. */
INLINE uint64_t sticky(uint64_t bits, int cleared) {
    uint64_t low = (UINT64_C(1) << cleared) - 1;
    return (bits | ((bits & low) + low)) & ~low;
}

/* Keeps 13 significant bits, which f32 holds exactly down to where bf16 underflows. Below that, only being
 * non-zero matters. */
INLINE float sticky_f64(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof x);
    bits = sticky(bits, 40);
    memcpy(&x, &bits, sizeof x);
    float rounded = (float)x;
    return rounded == 0 && x != 0 ? copysignf(0x1p-149f, rounded) : rounded;
}

INLINE float sticky_s64(int64_t x) {
    bool exact = x > -(INT64_C(1) << 53) && x < INT64_C(1) << 53;
    return sticky_f64((double)(exact ? x : (int64_t)sticky((uint64_t)x, 11)));
}

INLINE float sticky_s32(int32_t x) {
    bool exact = x > -(1 << 24) && x < 1 << 24;
    return (float)(exact ? x : (int32_t)(((uint32_t)x | (((uint32_t)x & 0xFF) + 0xFF)) & ~0xFFu));
}

INLINE int64_t saturate_s64(double x) { return x >= 0x1p63 ? INT64_MAX : x > -0x1p63 ? (int64_t)rint(x) : INT64_MIN; }

INLINE int32_t saturate_s32(double x) {
    x = x > INT32_MIN ? x : INT32_MIN;
    return (int32_t)rint(x < INT32_MAX ? x : INT32_MAX);
}

PLAIN_CONVERSION(convert_F64_F32, double, float, x)
PLAIN_CONVERSION(convert_S64_F32, int64_t, float, x)
PLAIN_CONVERSION(convert_F32_F64, float, double, x)
PLAIN_CONVERSION(convert_F32_S64, float, int64_t, saturate_s64(x))
PLAIN_CONVERSION(convert_F64_S64, double, int64_t, saturate_s64(x))
PLAIN_CONVERSION(convert_F64_S32, double, int32_t, saturate_s32(x))
PLAIN_CONVERSION(convert_S64_F64, int64_t, double, x)
PLAIN_CONVERSION(convert_S64_S32, int64_t, int32_t, smaller(larger(x, INT32_MIN), INT32_MAX))
PLAIN_CONVERSION(convert_S32_F64, int32_t, double, x)
PLAIN_CONVERSION(convert_S32_S64, int32_t, int64_t, x)
PLAIN_CONVERSION(convert_S8_U8, int8_t, uint8_t, x < 0 ? 0 : x)
PLAIN_CONVERSION(convert_U8_S8, uint8_t, int8_t, x > 127 ? 127 : x)
PLAIN_CONVERSION(sticky_from_f64, double, float, sticky_f64(x))
PLAIN_CONVERSION(sticky_from_s64, int64_t, float, sticky_s64(x))
PLAIN_CONVERSION(sticky_from_s32, int32_t, float, sticky_s32(x))
PLAIN_CONVERSION(s8_to_s16, int8_t, int16_t, x)
PLAIN_CONVERSION(u8_to_s16, uint8_t, int16_t, x)
PLAIN_CONVERSION(s8_to_offset_u8, int8_t, uint8_t, x + 128)

#define WIDE_PAIRS(X) X(F64, S64) X(F64, S32) X(S64, F64) X(S64, S32) X(S32, F64) X(S32, S64) X(S8, U8) X(U8, S8)
