#define REAL_BITS 32
#include "random/kernels/large_counts.h"

#include "core/dtype.h"
#include "random/kernels/params.h"
#include "random/kernels/variates.h"
#include "simd/lane_list.h"

/* A radius word this near either end leaves its normal to the bits that follow. Otherwise the
 * normal is within 3.73 of 0, which bounds the errors below. */
enum { RADIUS_EDGE = 1 << 22 };

/* A normal that is left open is NaN. */
static void draw_rough_normals(const om_batch *batch, normal_words *words, float *normals) {
    const int pairs = pairs_for(batch->count);
    draw_words(&batch->philox, PLANE_COUNT_RADIUS, batch->first / 2, pairs, words->radii);
    draw_words(&batch->philox, PLANE_COUNT_ANGLE, batch->first / 2, pairs, words->angles);
    ALIGNED float logs[OM_BATCH / 2];
    for (int i = 0; i < pairs; i += LANES) {
        const vu32 radius = load_word(words->radii + i);
        const vi32 open = ((radius + RADIUS_EDGE) & -2u * RADIUS_EDGE) == 0;
        store_real(logs + i, (vf32)((vi32)log_of_fraction(radius) | open));
    }
    pair_up(logs, words->angles, pairs, normals);
}

/* x - floor(m) as a polynomial in w, and how near to 1/2 its fraction must be to be trusted. */
typedef struct expansion {
    vf64 whole[REAL_PARTS];
    vf32 c[5], trusted;
} expansion;

INLINE expansion expansion_at(const double *means) {
    expansion result;
    vf64 mean[REAL_PARTS], fraction[REAL_PARTS];
    UNROLL
    for (int part = 0; part < REAL_PARTS; part++) {
        mean[part] = f64_greater(load_f64(means + part * LANES64), f64_splat(LEAST_LARGE_MEAN));
        result.whole[part] = f64_round_down(mean[part]);
        fraction[part] = mean[part] - result.whole[part];
    }
    const vf32 sigma = f32_sqrt(real_from_parts(mean)), e = 1 / sigma, square = e * e;
    result.c[0] = real_from_parts(fraction) + (1.f / 3 - square * (8.f / 405));
    result.c[1] = sigma - e * (1.f / 36);
    result.c[2] = 1.f / 6 + square * (7.f / 810);
    result.c[3] = e * (-1.f / 72);
    result.c[4] = square * (1.f / 270);
    /* Rounding costs under 3.2e-6 sigma, and the terms left out under 1.4 e^3. */
    result.trusted = 0.5f - (sigma * 0x1p-18f + 2 * square * e);
    return result;
}

/* Lists the elements that are left open. `out` is float32 if `narrow`, else float64. */
INLINE int count_roughly(const om_batch *batch, const double *means, bool shared, bool narrow,
                         const float *normals, int32_t *slots, void *out) {
    const vf64 limit = f64_splat(count_limit(batch->limits));
    expansion law = expansion_at(means);
    uint8_t marks[MARK_BYTES(OM_BATCH)];
    for (int i = 0, count = batch->count; i < count; i += LANES) {
        if (!shared)
            law = expansion_at(means + i);
        const vf32 w = load_real(normals + i);
        const vf32 x =
            f32_fma(f32_fma(f32_fma(f32_fma(law.c[4], w, law.c[3]), w, law.c[2]), w, law.c[1]), w,
                    law.c[0]);
        const vf32 offset = f32_round_down(x), off_centre = x - offset - 0.5f;
        const vi32 settled = (vf32)((vi32)off_centre & INT32_MAX) < law.trusted;
        mark_lanes(marks, i, ~mask32_bits(settled) & ((1u << LANES) - 1), LANES);
        if (narrow) {
            store_real((float *)out + i, real_from_parts(law.whole) + offset);
            continue;
        }
        vf32_half halves[REAL_PARTS];
        memcpy(halves, &offset, sizeof offset);
        UNROLL
        for (int part = 0; part < REAL_PARTS; part++)
            store_f64((double *)out + i + part * LANES64,
                      f64_lesser(law.whole[part] + f64_from_f32(halves[part]), limit));
    }
    return list_marked(marks, batch->count, slots);
}

INLINE void draw_counts(const om_batch *batch, const double *means, bool shared, bool narrow,
                        void *out) {
    normal_words words;
    ALIGNED float normals[OM_BATCH];
    ALIGNED double values[OM_PICKS];
    int32_t list[OM_BATCH + LANES32];
    draw_rough_normals(batch, &words, normals);
    const int listed = count_roughly(batch, means, shared, narrow, normals, list, out);
    for (int first = 0; first < listed; first += OM_PICKS) {
        const int32_t *slots = list + first;
        const int count = listed - first < OM_PICKS ? listed - first : OM_PICKS;
        for (int k = 0; k < ((count + LANES64 - 1) & -LANES64); k++)
            values[k] = means[shared ? 0 : slots[k]];
        KERNEL(exact_counts)(batch, &words, slots, count, values);
        for (int k = 0; k < count; k++)
            if (narrow)
                ((float *)out)[slots[k]] = (float)values[k];
            else
                ((double *)out)[slots[k]] = values[k];
    }
}

void KERNEL(large_counts)(const om_batch *batch, const double *means, double *out) {
    draw_counts(batch, means, false, false, out);
}

om_draws KERNEL(shared_large_counts)(const om_batch *batch, double mean) {
    ALIGNED double means[LANES];
    for (int part = 0; part < REAL_PARTS; part++)
        store_f64(means + part * LANES64, f64_splat(mean));
    const bool narrow =
        om_dtype_is_float(batch->dtype) && batch->dtype != OM_FLOAT64 && mean < 0x1p23;
    const om_dtype dtype = narrow ? OM_FLOAT32 : OM_FLOAT64;
    void *out = batch_values(batch, dtype);
    if (narrow)
        draw_counts(batch, means, true, true, out);
    else
        draw_counts(batch, means, true, false, out);
    return (om_draws){out, dtype};
}
