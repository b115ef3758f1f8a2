/* Elementary functions on vectors. */

INLINE vf polynomial(vf x, const float *coefficients, int count) {
    vf sum = splat(coefficients[0]);
    UNROLLED for (int i = 1; i < count; i++) sum = multiply_add(sum, x, splat(coefficients[i]));
    return sum;
}

/* ln 2 in two parts, the first short enough that its multiples are exact. */
#define LN2_HIGH 0x1.62ep-1f
#define LN2_LOW 0x1.0bfbe8p-15f

/* Taylor's series, for |x| up to ln 2 / 2. */
INLINE vf small_expm1(vf x) {
    static const float terms[] = {1 / 5040.f, 1 / 720.f, 1 / 120.f, 1 / 24.f, 1 / 6.f, 1 / 2.f};
    return multiply_add(polynomial(x, terms, 6), x * x, x);
}

/* exp(x) / 2^n - 1, for the n that brings it nearest to 0. */
INLINE vf reduced_expm1(vf x, float lowest, vi *n) {
    x = minimum(splat(89), maximum(splat(lowest), x)); /* in this order, NaN survives */
    *n = round_to_int(x * 1.44269504f);
    vf steps = to_float(*n);
    return small_expm1(multiply_add(steps, splat(-LN2_LOW), multiply_add(steps, splat(-LN2_HIGH), x)));
}

INLINE vf reduced_exponential(vf x, float lowest, vi *n) { return reduced_expm1(x, lowest, n) + 1; }

/* 2^n comes in two factors, since n can be beyond the range of an exponent. */
INLINE vf exponential(vf x) {
    vi n;
    vf reduced = reduced_exponential(x, -104, &n);
    return reduced * (vf)shift_left((n >> 1) + 127, 23) * (vf)shift_left(n - (n >> 1) + 127, 23);
}

/* For adding to 1: it never falls below exp(-40), and so avoids subnormals, which are slow. */
INLINE vf floored_exponential(vf x) {
    vi n;
    vf reduced = reduced_exponential(x, -40, &n);
    return (reduced + reduced) * (vf)shift_left(n + 126, 23);
}

INLINE vf logistic(vf x) { return 1 / (1 + floored_exponential(-x)); }

/* GELU's tanh form is x times the logistic function of this. */
#define GELU_SCALE 1.59576912f
#define GELU_CUBE 0.044715f
INLINE vf gelu_argument(vf x) { return x * multiply_add(x * x, splat(GELU_SCALE * GELU_CUBE), splat(GELU_SCALE)); }

INLINE vf exponential_minus_one(vf x) {
    vi n;
    vf reduced = reduced_expm1(x, -40, &n), half_power = (vf)shift_left(n + 126, 23);
    return 2 * multiply_add(reduced, half_power, half_power - 0.5f);
}

/* With x = m 2^e and m within a factor sqrt 2 of 1, ln m = 2 atanh((m - 1) / (m + 1)). */
INLINE vf logarithm(vf x) {
    static const float terms[] = {2 / 9.f, 2 / 7.f, 2 / 5.f, 2 / 3.f, 2};
    vi subnormal = x < 0x1p-126f;
    vi bits = (vi)magnitude(choose_float(subnormal, x * 0x1p24f, x));
    vi e = (bits - (vi)splat(0.70710678f)) >> 23;
    vf m = (vf)(bits - shift_left(e, 23)), steps = to_float(e - (subnormal & 24));
    vf s = (m - 1) / (m + 1);
    vf y = multiply_add(steps, splat(LN2_HIGH), multiply_add(steps, splat(LN2_LOW), s * polynomial(s * s, terms, 5)));
    y = choose_float(x < INFINITY, y, x);
    return choose_float(x == 0, splat(-INFINITY), choose_float(x < 0, splat(NAN), y));
}

INLINE vf within(vf x, float limit) { return minimum(splat(limit), maximum(splat(-limit), x)); } /* NaN survives */

/* x P(x^2) / Q(x^2), for an odd function that levels off at `height`. The fit passes that height before `limit`. */
INLINE vf levelling_off(vf x, float limit, float height, const float *above, const float *below, int count) {
    x = within(x, limit);
    return within(x * polynomial(x * x, above, count) / polynomial(x * x, below, count), height);
}

/* A minimax fit, within 4e-7 of itself. */
INLINE vf hyperbolic_tangent(vf x) {
    static const float above[] = {1.52924429e-8f, 2.19391113e-5f, 0.00357431266f, 0.134467945f, 1};
    static const float below[] = {8.547687e-7f, 0.000341571751f, 0.0261748005f, 0.467801243f, 1};
    return levelling_off(x, 9, 1, above, below, 5);
}

/* ln(1 + exp x). The last term restores what forming 1 + t rounded away. */
INLINE vf softplus(vf x) {
    vf t = exponential(-magnitude(x)), u = t + 1;
    return maximum(x, splat(0)) + (logarithm(u) + (t - (u - 1)) / u);
}

/* (1 + erf(x / sqrt 2)) / 2, by a minimax fit within 3e-7. */
INLINE vf normal_distribution(vf x) {
    static const float above[] = {2.48568774e-8f, 6.39724294e-6f, 0.000155315749f, 0.00459951814f, 0.0323935002f, 0.398942292f};
    static const float below[] = {1.2617013e-6f, 6.99958618e-5f, 0.00180859037f, 0.0278404821f, 0.247864991f, 1};
    return 0.5f + levelling_off(x, 6, 0.5f, above, below, 6);
}

/* tanh(ln(1 + e)) is n / (n + 2) with n = e (e + 2). */
INLINE vf tanh_of_softplus(vf x) {
    vf e = exponential(minimum(x, splat(20))), n = e * (e + 2);
    return n / (n + 2);
}

/* exp(y ln x) in f32 would lose too many bits, so the C library does the general case. */
INLINE vf power(vf x, float y) {
    if (y == 1) return x;
    if (y == 2) return x * x;
    if (y == 3) return x * x * x;
    if (y == -1) return 1 / x;
    if (y == 0.5f) return square_root(x);
    for (int i = 0; i < LANES; i++) x[i] = powf(x[i], y);
    return x;
}
