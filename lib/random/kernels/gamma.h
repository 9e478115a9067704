/* Gamma draws by Marsaglia and Tsang's rejection method, in the working precision of real.h.
 *
 * With d = shape - 1/3, a normal x, t = x / sqrt(9 d) and a uniform u, the candidate d (1 + t)^3
 * is accepted if
 *
 *     t > -1   and   log(u) < 3 d (log(1 + t) - t + t^2 / 2 - t^3 / 3).
 *
 * One pass over the batch accepts most elements by a squeeze, which needs no logarithm, and
 * lists the rest. The listed elements get the full test, and further attempts, in full vectors. */
#ifndef OM_RANDOM_KERNELS_GAMMA_H
#define OM_RANDOM_KERNELS_GAMMA_H

#include "random/kernels/variates.h"
#include "simd/lane_list.h"

typedef struct gamma_work {
    ALIGNED real d[OM_BATCH], t[OM_BATCH];
    ALIGNED word u[OM_BATCH];
    int32_t indices[OM_BATCH + LANES32];
} gamma_work;

INLINE vreal gamma_slope(vreal d) {
    return (real)(1. / 3) / REAL(sqrt)(d);
}

/* Shapes below 1 are raised by 1, which finish_gamma undoes. */
INLINE vreal gamma_d(vreal shape) {
    return shape + VEC_SELECT(shape < 1, real_splat(2. / 3), real_splat(-1. / 3));
}

/* Makes the first candidates, lists those that the squeeze does not accept, and returns their
 * number. As -log(u) >= 1 - u, and the bracket above is at most t^4 / (4 min(1 + t, 1)) in size,
 * a candidate is surely accepted if
 *
 *     12 (1 - u) min(1 + t, 1) > (x t)^2.
 */
INLINE int propose_gamma(const om_batch *batch, const double *shape, bool shared,
                         gamma_work *work) {
    draw_normals(batch, work->d, work->u, work->t);
    draw_words(&batch->philox, PLANE_ACCEPT, batch->first, batch->count, work->u);
    vreal d = gamma_d(load_param(shape)), slope = gamma_slope(d);
    uint8_t marks[MARK_BYTES(OM_BATCH)];
    for (int i = 0, count = batch->count; i < count; i += LANES) {
        if (!shared)
            d = gamma_d(load_param(shape + i)), slope = gamma_slope(d);
        const vreal x = load_real(work->t + i), t = x * slope, product = x * t;
        const vreal room = REAL(from_unsigned)(~load_word(work->u + i)) * (12 * WORD_UNIT);
        const vmask doubtful = real_fma(room, real_min(t, (vreal){0}), room) <= product * product;
        store_real(work->d + i, d);
        store_real(work->t + i, t);
        mark_lanes(marks, i, mask_bits(doubtful), LANES);
    }
    return list_marked(marks, batch->count, work->indices);
}

typedef struct gamma_queue {
    ALIGNED real d[OM_MAX_LISTED], t[OM_MAX_LISTED];
    ALIGNED word u[OM_MAX_LISTED];
} gamma_queue;

INLINE vword listed_words(const listed_blocks *blocks, int which, int first) {
    typedef VECTOR_OF(uint32_t, LANES) vpart;
    vword words = {0};
    UNROLL
    for (int part = 0; part < WORD_PARTS; part++) {
        vpart narrow;
        memcpy(&narrow, blocks[part].word[which] + first, sizeof narrow);
        words |= __builtin_convertvector(narrow, vword) << 32 * part;
    }
    return words;
}

/* An attempt needs three words, which come from the element's own block. Float64 takes two
 * blocks. */
static void propose_again(const om_batch *batch, int attempt, const int32_t *indices, int count,
                          gamma_queue *queue) {
    listed_blocks blocks[WORD_PARTS];
    for (int part = 0; part < WORD_PARTS; part++) {
        const uint32_t plane = PLANE_GAMMA_RETRY + (uint32_t)(2 * attempt + part);
        KERNEL(philox_blocks)(&batch->philox, plane, batch->first, indices, count, &blocks[part]);
    }
    for (int k = 0; k < count; k += LANES) {
        const vreal log = log_of_fraction(listed_words(blocks, 0, k));
        const vreal x = box_muller(log, listed_words(blocks, 1, k)).x;
        store_real(queue->t + k, x * gamma_slope(load_real(queue->d + k)));
        vec_store(queue->u + k, (vu8)listed_words(blocks, 2, k));
    }
}

/* Makes the full test on `count` listed elements, and appends those that fail to `rejected`. */
static int test_gamma(const om_batch *batch, int attempt, gamma_work *work, const int32_t *indices,
                      int count, int32_t *rejected) {
    gamma_queue queue;
    int32_t failed[OM_MAX_LISTED + LANES32];
    const int padded = (count + LANES - 1) & -LANES;
    for (int k = 0; k < padded; k++)
        queue.d[k] = work->d[indices[k]];
    if (attempt == 0) {
        for (int k = 0; k < padded; k++)
            queue.t[k] = work->t[indices[k]], queue.u[k] = work->u[indices[k]];
    } else {
        propose_again(batch, attempt, indices, padded, &queue);
        for (int k = 0; k < count; k++)
            work->t[indices[k]] = queue.t[k];
    }
    uint8_t marks[MARK_BYTES(OM_MAX_LISTED)];
    for (int k = 0; k < count; k += LANES) {
        const vreal t = load_real(queue.t + k);
        const vreal bound = 3 * log1p_remainder(t) * load_real(queue.d + k);
        const vmask fails = (t <= -1) | (log_of_fraction(load_word(queue.u + k)) >= bound);
        mark_lanes(marks, k, mask_bits(fails), LANES);
    }
    const int listed = list_marked(marks, count, failed);
    for (int k = 0; k < listed; k++)
        rejected[k] = indices[failed[k]];
    return listed;
}

static void settle_gamma(const om_batch *batch, gamma_work *work, int listed) {
    for (int attempt = 0; listed > 0 && attempt < MAX_ATTEMPTS; attempt++) {
        vec_store(work->indices + listed, (vu8){0});
        int kept = 0;
        for (int k = 0; k < listed; k += OM_MAX_LISTED)
            kept += test_gamma(batch, attempt, work, work->indices + k,
                               listed - k < OM_MAX_LISTED ? listed - k : OM_MAX_LISTED,
                               work->indices + kept);
        listed = kept;
    }
}

/* Computes d (1 + t)^3 * scale. `logs` holds a log(u) per element, and is null if all shapes
 * exceed 1. A shape below 1 was raised by 1, and now takes the factor u^(1 / shape). That is
 * applied as two square roots, so that a large scale can make up for a factor that would
 * underflow. At shape 1 the draw is -log(u). */
INLINE void finish_gamma(int count, const double *shapes, const double *scales, bool shared,
                         const gamma_work *work, const real *logs, real *out) {
    vreal shape = load_param(shapes), scale = load_param(scales),
          power = (real)0.5 / real_max(shape, (vreal){0});
    for (int i = 0; i < count; i += LANES) {
        if (!shared) {
            shape = load_param(shapes + i), scale = load_param(scales + i);
            power = (real)0.5 / real_max(shape, (vreal){0}); /* not -0 */
        }
        const vreal t = load_real(work->t + i);
        vreal value = load_real(work->d + i), factor = scale;
        UNROLL
        for (int times = 0; times < 3; times++)
            value = real_fma(value, t, value);
        if (logs) {
            vreal half = REAL(exp)(load_real(logs + i) * power);
            if (!shared) {
                half = VEC_SELECT(shape < 1, half, real_splat(1));
                value = VEC_SELECT(shape == 1, -load_real(logs + i), value);
            }
            value *= half, factor *= half;
        }
        store_real(out + i, value * factor);
    }
}

static void draw_exponential(const om_batch *batch, const double *scales, real *out) {
    draw_logs(&batch->philox, PLANE_EXPONENTIAL, batch->first, batch->count, out);
    const bool shared = batch->shared;
    vreal factor = -load_param(scales);
    for (int i = 0, count = batch->count; i < count; i += LANES) {
        if (!shared)
            factor = -load_param(scales + i);
        store_real(out + i, load_real(out + i) * factor);
    }
}

INLINE void draw_gamma(const om_batch *batch, const double *shape, const double *scale, bool shared,
                       real *out) {
    gamma_work work;
    settle_gamma(batch, &work, propose_gamma(batch, shape, shared, &work));
    vreal least = load_param(shape);
    for (int i = LANES; !shared && i < batch->count; i += LANES)
        least = real_min(least, load_param(shape + i));
    if (mask_bits(least <= 1)) {
        real *logs = (real *)work.u;
        draw_logs(&batch->philox, PLANE_EXPONENTIAL, batch->first, batch->count, logs);
        finish_gamma(batch->count, shape, scale, shared, &work, logs, out);
    } else {
        finish_gamma(batch->count, shape, scale, shared, &work, NULL, out);
    }
}

void REAL_KERNEL(gamma)(const om_batch *batch, const double *shape, const double *scale,
                        real *out) {
    if (!batch->shared)
        draw_gamma(batch, shape, scale, false, out);
    else if ((real)shape[0] == 1)
        draw_exponential(batch, scale, out);
    else
        draw_gamma(batch, shape, scale, true, out);
}

#endif
