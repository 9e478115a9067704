/* Long runs of uniform draws with shared bounds, written straight to the output. Uniforms are so
 * cheap that the set-up of each batch, and a second pass over it, would be a large part of their
 * cost. The draws are the same as those of uniform.h. */
#ifndef OM_RANDOM_KERNELS_UNIFORM_RUN_H
#define OM_RANDOM_KERNELS_UNIFORM_RUN_H

#include "core/arith.h"
#include "random/kernels/philox.h"
#include "random/kernels/uniform.h"

/* A stretch is the elements of one iteration. Its blocks fill a multiple of three vectors, so
 * that they hold whole vectors of 3-byte numerators. fill_groups makes them in STRETCH_CALLS
 * calls. */
enum {
    STRETCH_CALLS = LANES32 < PHILOX_GROUP_BLOCKS ? 3 : 1,
    CALL_CHAINS = LANES32 < PHILOX_GROUP_BLOCKS ? 2 : 3,
    CALL_BLOCKS = CALL_CHAINS * LANES32,
    STRETCH_BLOCKS = STRETCH_CALLS * CALL_BLOCKS,
    STRETCH = 16 * STRETCH_BLOCKS / UNIFORM_BYTES,
};

typedef enum clamps { CLAMP_NEITHER, CLAMP_UPPER, CLAMP_BOTH } clamps;

typedef struct uniform_run {
    philox_schedule schedule;
    vu32 numbers; /* of the first blocks */
    vreal low, step;
    uniform_clamp clamp;
    int stretches;
    char *out;
} uniform_run;

INLINE void scale_stretch(const uniform_run *run, clamps needed, bool halves, const uint8_t *bytes,
                          char *out) {
    const vreal low = run->low, step = run->step, least = run->clamp.least, most = run->clamp.most;
    UNROLL
    for (int i = 0; i < STRETCH; i += LANES) {
        vreal value = real_fma(load_numerators(bytes + i * UNIFORM_BYTES), step, low);
        value = needed == CLAMP_BOTH ? real_max(value, least) : value;
        value = needed == CLAMP_NEITHER ? value : real_min(value, most);
        if (halves) {
            const vu16_half half = f16_from_f32_down((vf32)value);
            memcpy(out + i * sizeof half[0], &half, sizeof half);
        } else {
            store_real((real *)out + i, value);
        }
    }
}

/* Each stretch is scaled only after the next one's words are made, since unaligned loads from
 * stores that have only just been issued would stall. */
INLINE void draw_stretches(const uniform_run *run, clamps needed, bool halves) {
    enum { MARGIN = VEC_BYTES / 4 };
    ALIGNED uint32_t words[2][MARGIN + 4 * STRETCH_BLOCKS + MARGIN];
    uint32_t *fresh = words[0] + MARGIN, *ready = words[1] + MARGIN;
    vu32 next = run->numbers;
    char *out = run->out;
    for (int k = 0, stretches = run->stretches; k <= stretches; k++) {
        for (int call = 0; k < stretches && call < STRETCH_CALLS; call++)
            fill_groups(&run->schedule, &next, CALL_CHAINS, CALL_BLOCKS,
                        fresh + 4 * call * CALL_BLOCKS);
        if (k > 0) {
            scale_stretch(run, needed, halves, (const uint8_t *)ready, out);
            out += STRETCH * (halves ? 2 : sizeof(real));
        }
        uint32_t *const used = ready;
        ready = fresh, fresh = used;
    }
}

/* Not inlined, so that the constants stay in memory and leave the registers to Philox. */
__attribute__((noinline)) static void draw_run(const uniform_run *run, clamps needed, bool halves) {
    if (halves && needed == CLAMP_BOTH)
        draw_stretches(run, CLAMP_BOTH, true);
    else if (halves)
        draw_stretches(run, CLAMP_UPPER, true);
    else if (needed == CLAMP_BOTH)
        draw_stretches(run, CLAMP_BOTH, false);
    else if (needed == CLAMP_UPPER)
        draw_stretches(run, CLAMP_UPPER, false);
    else
        draw_stretches(run, CLAMP_NEITHER, false);
}

int REAL_KERNEL(uniform_run)(const om_batch *batch) {
    OM_ASSERT(batch->shared && batch->direct && batch->first % OM_BATCH == 0);
    const uniform_line line = uniform_line_at(batch->params, 0);
    /* `step` is the width times UNIFORM_UNIT, and must not underflow. */
    if (batch->dtype == OM_BFLOAT16 || !(line.half_width[0] > (real)0x1p-60))
        return 0;
    const int64_t block = batch->first / 16 * UNIFORM_BYTES;
    uniform_run run;
    make_schedule(&run.schedule, &batch->philox, PLANE_MAIN, block);
    run.numbers = numbers_from(block);
    run.low = line.low;
    run.step = line.half_width * (2 * UNIFORM_UNIT);
    run.clamp = uniform_clamp_at(batch, 0);
    run.stretches =
        (int)om_min(batch->count / STRETCH, blocks_before_carry(block) / STRETCH_BLOCKS);
    run.out = batch->direct;
    const real top = on_line(real_splat(1 / UNIFORM_UNIT - 1), line)[0];
    const clamps needed = line.low[0] < run.clamp.least[0] ? CLAMP_BOTH
                          : top > run.clamp.most[0]        ? CLAMP_UPPER
                                                           : CLAMP_NEITHER;
    draw_run(&run, needed, REAL_BITS == 32 && batch->dtype == OM_FLOAT16);
    return run.stretches * STRETCH;
}

#endif
