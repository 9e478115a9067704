/* Rearranges axes that are too short for any tile, by byte shuffles that the plan has worked out.
 * Each vector of output is the bitwise or of a few shuffled windows on the input:
 *
 *     out = shuffle(broadcast(in + starts[w]), picks[w]) | shuffle(...[w + 1]) | ... */

/* A window fills only a part of a vector, so wider vectors would add cost and save nothing. */
#define VEC_MAX_BYTES 32

#include "core/arith.h"
#include "scalar.h"
#include "simd/segments.h"

/* This many repeats are done together, so that they share the loads of the pattern. */
enum { TOGETHER = 4 };

typedef struct repeats {
    const char *in[TOGETHER];
    char *out[TOGETHER];
} repeats;

INLINE void apply(const om_pattern *pattern, int64_t bytes, const repeats *queue) {
    repeats at;
    UNROLL
    for (int k = 0; k < TOGETHER; k++) {
        at.in[k] = queue->in[k];
        at.out[k] = queue->out[k];
        __asm__("" : "+r"(at.in[k]), "+r"(at.out[k])); /* a vector load of these would stall */
    }
    int window = 0;
    for (int64_t done = 0; done < bytes; done += VEC_BYTES) {
        vu8 gathered[TOGETHER] = {0};
        for (const int end = pattern->ends[done / VEC_BYTES]; window < end; window++) {
            const vu8 picks = vec_load(pattern->picks + window * VEC_BYTES);
            UNROLL
            for (int k = 0; k < TOGETHER; k++)
                gathered[k] |=
                    seg_shuffle(seg_broadcast(at.in[k] + pattern->starts[window]), picks);
        }
        UNROLL
        for (int k = 0; k < TOGETHER; k++)
            vec_store(at.out[k] + om_min(done, bytes - VEC_BYTES), gathered[k]);
    }
}

/* The block starts on a period and holds whole ones. A repeat that would stick out moves back. */
static void gather_patterns(const om_block *given) {
    const om_block block = *given;
    const om_pattern *pattern = block.pattern;
    OM_ASSERT(block.height % pattern->period == 0);
    const int64_t period_bytes = pattern->period * block.size, step = pattern->periods;
    const int64_t last = block.height / pattern->period - step, bytes = step * period_bytes;
    if (last < 0) {
        move_singly(given);
        return;
    }
    repeats queue;
    int queued = 0;
    for (int64_t copy = 0; copy < block.copies; copy++) {
        for (int64_t x = 0; x < block.width; x++) {
            const char *in = block.in + copy * block.in_copy + x * block.in_step;
            char *out = block.out + copy * block.out_copy + block.out_rows[x];
            for (int64_t next = 0; next < last + step; next += step) {
                queue.in[queued] = in + om_min(next, last) * pattern->period_stride;
                queue.out[queued] = out + om_min(next, last) * period_bytes;
                queued = (queued + 1) % TOGETHER;
                if (queued == 0)
                    apply(pattern, bytes, &queue);
            }
        }
    }
    if (queued == 0)
        return;
    for (; queued < TOGETHER; queued++) {
        queue.in[queued] = queue.in[0];
        queue.out[queued] = queue.out[0];
    }
    apply(pattern, bytes, &queue);
}

const om_pattern_kernels OM_PER_ISA(om_transpose_patterns) = {
    .vector_bytes = VEC_BYTES, .gather = VEC_HAS_BYTE_SHUFFLE ? gather_patterns : NULL};
