/* The arithmetic of the method `tiles`, on one panel and one block. Each lane of a vector belongs
 * to one row, so the softmax needs no shuffles, and both products take the keys and the values one
 * broadcast element at a time. */
#ifndef OM_ATTENTION_KERNELS_PANEL_H
#define OM_ATTENTION_KERNELS_PANEL_H

#include "attention/kernels/prefetch.h"

/* The lines of a register tile. AVX-512 and NEON have 32 registers, and the others 16. */
#if VEC_BYTES == 64 || defined(OM_TARGET_NEON)
enum { TILE = 8 };
#else
enum { TILE = 4 };
#endif

/* One number for each row of a panel. */
typedef struct line {
    vf32 part[PANEL_VECTORS];
} line;

/* What a panel keeps from block to block. The queries and the sums are transposed. */
typedef struct panel {
    span rows;
    int vectors; /* in use, of each line */
    line *peak, *total, *queries, *sums;
} panel;

/* Keys or values as float32. */
typedef struct block {
    const float *data;
    int64_t stride, count, length;
} block;

/* tile[i] = the sum over k of scalars[i][k * step] * lines[k] */
INLINE void multiply(line tile[TILE], const float *const scalars[TILE], int64_t step,
                     const line *lines, int64_t count, int vectors) {
    EACH (i, TILE)
        EACH (v, vectors)
            tile[i].part[v] = (vf32){0};
#pragma GCC unroll 2
    for (int64_t k = 0; k < count; k++) {
        vf32 factors[PANEL_VECTORS];
        EACH (v, vectors)
            factors[v] = (vf32)vec_load_once(&lines[k].part[v]);
        EACH (i, TILE) {
            const vf32 scalar = f32_splat(scalars[i][k * step]);
            EACH (v, vectors)
                tile[i].part[v] = f32_mul_add(scalar, factors[v], tile[i].part[v]);
        }
    }
}

/* Sums `run` products at a time. A last tile that is not full repeats its last key. */
INLINE void score_with(line *scores, const line *queries, block keys, int64_t run, float scale,
                       lookahead *ahead, int vectors) {
    for (int64_t key = 0; key < keys.count; key += TILE) {
        prefetch_step(ahead);
        int64_t done = 0;
        do {
            const float *scalars[TILE];
            EACH (i, TILE)
                scalars[i] = keys.data + om_min(key + i, keys.count - 1) * keys.stride + done;
            line tile[TILE];
            multiply(tile, scalars, 1, queries + done, om_min(run, keys.length - done), vectors);
            if (done > 0)
                EACH (i, TILE)
                    EACH (v, vectors)
                        tile[i].part[v] += scores[key + i].part[v];
            const float factor = done + run < keys.length ? 1 : scale;
            EACH (i, TILE)
                EACH (v, vectors)
                    scores[key + i].part[v] = tile[i].part[v] * factor;
        } while ((done += run) < keys.length);
    }
}

__attribute__((noinline)) static void score(line *scores, const panel *at, const block *keys,
                                            int64_t run, float scale, lookahead *ahead) {
    if (at->vectors == 3)
        score_with(scores, at->queries, *keys, run, scale, ahead, 3);
    else
        score_with(scores, at->queries, *keys, run, scale, ahead, 2);
}

/* Turns scores into weights, and gives the factor by which the earlier sums shrink. */
__attribute__((noinline)) static void weigh(line *scores, int64_t count, const panel *at,
                                            line *decay) {
    for (int64_t key = count; key % BATCH; key++)
        EACH (v, PANEL_VECTORS)
            scores[key].part[v] = f32_splat(-INFINITY);
    for (int v = 0; v < at->vectors; v++) {
        const vf32 before = at->peak->part[v];
        vf32 peaks[BATCH] = {before, before, before, before}, total = {0};
        for (int64_t key = 0; key < count; key += BATCH)
            EACH (i, BATCH)
                peaks[i] = f32_max(scores[key + i].part[v], peaks[i]);
        const vf32 peak = f32_max(f32_max(peaks[0], peaks[1]), f32_max(peaks[2], peaks[3]));
        for (int64_t key = 0; key < count; key += BATCH) {
            vf32 weights[BATCH];
            EACH (i, BATCH)
                weights[i] = scores[key + i].part[v];
            weigh_batch(weights, BATCH, peak);
            EACH (i, BATCH)
                scores[key + i].part[v] = weights[i];
            total += (weights[0] + weights[1]) + (weights[2] + weights[3]);
        }
        decay->part[v] = weight_of(before, peak);
        at->peak->part[v] = peak;
        at->total->part[v] = f32_mul_add(at->total->part[v], decay->part[v], total);
    }
}

/* The values are padded to whole tiles. */
INLINE void add_values_with(line *sums, const line *decay, const line *weights, block values,
                            lookahead *ahead, int vectors) {
    for (int64_t column = 0; column < values.length; column += TILE) {
        prefetch_step(ahead);
        const float *scalars[TILE];
        EACH (i, TILE)
            scalars[i] = values.data + column + i;
        line tile[TILE];
        multiply(tile, scalars, values.stride, weights, values.count, vectors);
        EACH (i, TILE) {
            EACH (v, vectors) {
                vf32 *sum = &sums[column + i].part[v];
                *sum = f32_mul_add(*sum, decay->part[v], tile[i].part[v]);
            }
        }
    }
}

__attribute__((noinline)) static void add_values(const panel *at, const line *decay,
                                                 const line *weights, const block *values,
                                                 lookahead *ahead) {
    if (at->vectors == 3)
        add_values_with(at->sums, decay, weights, *values, ahead, 3);
    else
        add_values_with(at->sums, decay, weights, *values, ahead, 2);
}

/* Transposes `vectors` * LANES32 rows of `columns` floats. `to_stride` counts vectors. */
INLINE void transpose(vf32 *to, int64_t to_stride, const float *from, int64_t stride,
                      int64_t vectors, int64_t columns, bool add) {
    for (int64_t v = 0; v < vectors; v++) {
        for (int64_t column = 0; column < columns; column += 4) {
            vf32 four[4];
            f32_load_columns(four, from + v * LANES32 * stride + column, stride);
            EACH (i, 4) {
                vf32 *entry = &to[(column + i) * to_stride + v];
                *entry = add ? *entry + four[i] : four[i];
            }
        }
    }
}

#endif
