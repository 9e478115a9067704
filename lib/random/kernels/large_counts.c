#define REAL_BITS 32
#include "random/kernels/large_counts.h"

#include "core/dtype.h"
#include "random/kernels/exact_counts.h"
#include "random/kernels/params.h"
#include "random/kernels/variates.h"
#include "simd/lane_list.h"

/* If a radius word is this close to 0 or to 2^32, its normal depends on the bits that follow,
 * and the element is passed on. Every other normal is within 3.73 of 0, on which the error
 * bounds below rely. */
enum { RADIUS_EDGE = 1 << 22 };

/* The normal of an element that must be passed on is NaN. */
static void draw_rough_normals(const om_batch *batch, normal_words *words, float *normals) {
    const int pairs = pairs_for(batch->count);
    draw_words(&batch->philox, PLANE_COUNT_RADIUS, batch->first / 2, pairs, words->radii);
    draw_words(&batch->philox, PLANE_COUNT_ANGLE, batch->first / 2, pairs, words->angles);
    ALIGNED float logs[OM_BATCH / 2];
    for (int i = 0; i < pairs; i += LANES) {
        const vu32 radius = load_word(words->radii + i);
        const vi32 at_edge = ((radius + RADIUS_EDGE) & -2u * RADIUS_EDGE) == 0;
        store_real(logs + i, (vf32)((vi32)log_of_fraction(radius) | at_edge));
    }
    pair_up(logs, words->angles, pairs, normals);
}

/* x - floor(m) = c[0] + c[1] w + ... + c[4] w^4, from the first terms of the series. floor(x) is
 * certain if the fraction of x is within `trusted` of 1/2. */
typedef struct expansion {
    vf64 whole[REAL_PARTS];
    vf32 c[5], trusted;
} expansion;

INLINE expansion expansion_at(const double *means) {
    expansion result;
    vf64 mean[REAL_PARTS], fraction[REAL_PARTS];
    UNROLL
    for (int part = 0; part < REAL_PARTS; part++) {
        mean[part] = f64_greater(load_f64(means + part * LANES64), f64_splat(MIN_LARGE_MEAN));
        result.whole[part] = f64_round_down(mean[part]);
        fraction[part] = mean[part] - result.whole[part];
    }
    const vf32 sigma = f32_sqrt(real_from_parts(mean)), e = 1 / sigma, square = e * e;
    result.c[0] = real_from_parts(fraction) + (1.f / 3 - square * (8.f / 405));
    result.c[1] = sigma - e * (1.f / 36);
    result.c[2] = 1.f / 6 + square * (7.f / 810);
    result.c[3] = e * (-1.f / 72);
    result.c[4] = square * (1.f / 270);
    /* The error from rounding is under 3.2e-6 sigma, and that from the omitted terms under 1.4
     * e^3. */
    result.trusted = 0.5f - (sigma * 0x1p-18f + 2 * square * e);
    return result;
}

/* Writes all counts, lists those that are not certain, and returns how many it listed. `out` is
 * float32 if `narrow`, and otherwise float64. */
INLINE int count_roughly(const om_batch *batch, const double *means, bool shared, bool narrow,
                         const float *normals, int32_t *indices, void *out) {
    const vf64 limit = f64_splat(count_limit(batch->limits));
    expansion dist = expansion_at(means);
    uint8_t marks[MARK_BYTES(OM_BATCH)];
    for (int i = 0, count = batch->count; i < count; i += LANES) {
        if (!shared)
            dist = expansion_at(means + i);
        const vf32 w = load_real(normals + i);
        const vf32 x =
            f32_fma(f32_fma(f32_fma(f32_fma(dist.c[4], w, dist.c[3]), w, dist.c[2]), w, dist.c[1]),
                    w, dist.c[0]);
        const vf32 offset = f32_round_down(x), off_centre = x - offset - 0.5f;
        const vi32 certain = (vf32)((vi32)off_centre & INT32_MAX) < dist.trusted;
        mark_lanes(marks, i, ~mask32_bits(certain) & ((1u << LANES) - 1), LANES);
        if (narrow) {
            store_real((float *)out + i, real_from_parts(dist.whole) + offset);
            continue;
        }
        vf32_half halves[REAL_PARTS];
        memcpy(halves, &offset, sizeof offset);
        UNROLL
        for (int part = 0; part < REAL_PARTS; part++)
            store_f64((double *)out + i + part * LANES64,
                      f64_lesser(dist.whole[part] + f64_from_f32(halves[part]), limit));
    }
    return list_marked(marks, batch->count, indices);
}

INLINE void draw_counts(const om_batch *batch, const double *means, bool shared, bool narrow,
                        void *out) {
    normal_words words;
    ALIGNED float normals[OM_BATCH];
    ALIGNED double values[OM_MAX_LISTED];
    int32_t list[OM_BATCH + LANES32];
    draw_rough_normals(batch, &words, normals);
    const int listed = count_roughly(batch, means, shared, narrow, normals, list, out);
    for (int first = 0; first < listed; first += OM_MAX_LISTED) {
        const int32_t *indices = list + first;
        const int count = listed - first < OM_MAX_LISTED ? listed - first : OM_MAX_LISTED;
        for (int k = 0; k < ((count + LANES64 - 1) & -LANES64); k++)
            values[k] = means[shared ? 0 : indices[k]];
        KERNEL(exact_counts)(batch, &words, indices, count, values);
        for (int k = 0; k < count; k++)
            if (narrow)
                ((float *)out)[indices[k]] = (float)values[k];
            else
                ((double *)out)[indices[k]] = values[k];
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
