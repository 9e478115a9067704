/* The stages of Stockham's algorithm, and their table. stockham.h has the formula. stockham32.c and
 * stockham64.c include this, after defining REAL_BYTES and the TABLE_NAME. */
#ifndef OM_FFT_KERNELS_STOCKHAM_STAGES_H
#define OM_FFT_KERNELS_STOCKHAM_STAGES_H

#define FFT_PACKED

#include "core/dispatch.h"
#include "fft/kernels/butterfly.h"
#include "fft/kernels/stockham.h"

/* Each block that it writes starts on a whole vector. If the radix is not a whole number of
 * vectors, the block's last vector holds its last numbers, and so repeats some. */
INLINE void first_stage(int radix, const fft_stockham_stage *stage, char *out, const char *in,
                        int64_t lines, uintptr_t next) {
    const int vectors = (radix + PAIRS - 1) / PAIRS;
    const fft_stockham_butterfly *own = stage->list, *end = own + lines * stage->count;
    do {
        vcomplex y[FFT_MAX_HEAD_RADIX];
        prefetch_next(&next, radix * VEC_BYTES);
        butterfly(radix, plain_legs(in + own->zero, in + own->in, stage->in_step),
                  (legs){y, y, sizeof *y, false, NULL});
        real *to = opaque(out + own->out);
        UNROLL
        for (int k = 0; k < vectors; k++) {
            vcomplex square[PAIRS];
            UNROLL
            for (int i = 0; i < PAIRS; i++)
                square[i] = y[om_min(k * PAIRS, radix - PAIRS) + i];
            transpose_numbers(square);
            UNROLL
            for (int i = 0; i < PAIRS; i++)
                store(to + (i * vectors + k) * LANES, square[i]);
        }
    } while (++own < end);
}

INLINE void joining_stage(int radix, const fft_stockham_stage *stage, char *out, const char *in,
                          int64_t lines, uintptr_t next) {
    const fft_stockham_butterfly *own = stage->list, *end = own + lines * stage->count;
    do {
        void *from = opaque(in + own->in);
        prefetch_next(&next, radix * VEC_BYTES);
        butterfly(radix, (legs){from, from, stage->in_step, true, own->twiddles},
                  plain_legs(out + own->zero, out + own->out, stage->out_step));
    } while (++own < end);
}

#define DEFINE_STAGE(kind, radix, least)                                                   \
    static void kind##_##radix(const fft_stockham_stage *stage, char *out, const char *in, \
                               int64_t lines, uintptr_t next) {                            \
        if (HAS_LEGS(radix, least))                                                        \
            kind##_stage(radix, stage, out, in, lines, next);                              \
    }
#define DEFINE_FIRST(radix) DEFINE_STAGE(first, radix, PAIRS)
#define DEFINE_JOINING(radix) DEFINE_STAGE(joining, radix, 2)
FFT_FIRST_RADICES(DEFINE_FIRST)
FFT_JOINING_RADICES(DEFINE_JOINING)

/* The output as a few runs of adjacent reals. */
typedef struct runs {
    int64_t count, last; /* the latter is the offset of a run's last vector, which may overlap */
} runs;

INLINE runs runs_of(const fft_stockham *plan, int64_t lines) {
    return plan->gap == plan->reals ? (runs){1, lines * plan->reals - LANES}
                                    : (runs){lines, plan->reals - LANES};
}

/* A sweep of its own costs no more than a branch in each butterfly would, and most transforms need
 * none. */
static __attribute__((noinline)) void scale_output(const fft_stockham *plan,
                                                   const fft_line_call *call, double scale) {
    const vreal factor = splat((real)scale);
    const runs all = runs_of(plan, call->lines);
    for (int64_t run = 0; run < all.count; run++) {
        real *x = (real *)call->out + run * plan->gap;
        const vreal end = load(x + all.last) * factor;
#pragma GCC unroll 2
        for (int64_t i = 0; i < all.last; i += LANES)
            store(x + i, load(x + i) * factor);
        store(x + all.last, end);
    }
}

INLINE void run_first(const fft_stockham *plan, const fft_line_call *call) {
    OM_ASSERT(call->lines <= plan->lines_at_once);
    plan->stages->run(plan->stages, call->scratch, call->in, call->lines, call->next_in);
}

INLINE void run_rest(const fft_stockham *plan, const fft_line_call *call, double scale) {
    const fft_stockham_stage *stage = plan->stages;
    while (++stage < plan->last)
        stage->run(stage, call->scratch, call->scratch, call->lines, 0);
    stage->run(stage, call->out, call->scratch, call->lines, call->next_out);
    if (scale != 1)
        scale_output(plan, call, scale);
}

INLINE vreal magnitude(vreal a) {
    return (vreal)((vbits)a & ~(vbits)splat(-(real)0));
}

/* Whether the lines would not overflow even without the scale of their input. */
INLINE bool have_room(const fft_stockham *plan, const fft_line_call *call) {
    const vreal limit = splat((real)((REAL_BYTES == 4 ? FLT_MAX : DBL_MAX) * call->scales.in));
    const runs all = runs_of(plan, call->lines);
    vbits fit = ~(vbits){0};
    for (int64_t run = 0; run < all.count; run++) {
        const real *x = (const real *)call->in + run * plan->gap;
#pragma GCC unroll 2
        for (int64_t i = 0; i < all.last; i += LANES)
            fit &= magnitude(load(x + i)) < limit;
        fit &= magnitude(load(x + all.last)) < limit;
    }
    return sign_bits((vreal)fit) == (1U << LANES) - 1;
}

/* Only a transform in place scales its input, for headroom. Looking whether it needs that costs
 * less than two sweeps, once the first stage has brought the input into the cache. Each line
 * decides for itself, so that no bit depends on its neighbours. */
static __attribute__((noinline)) void run_with_headroom(const fft_stockham *plan,
                                                        const fft_line_call *call) {
    OM_ASSERT(call->in == call->out);
    run_first(plan, call);
    if (have_room(plan, call)) {
        run_rest(plan, call, call->scales.in * call->scales.out);
    } else if (call->lines == 1) {
        scale_output(plan, call, call->scales.in);
        run_first(plan, call);
        run_rest(plan, call, call->scales.out);
    } else {
        for (int64_t line = 0; line < call->lines; line++) {
            real *x = (real *)call->out + line * plan->gap;
            run_with_headroom(plan, &(fft_line_call){x, x, 1, call->scales, call->scratch, 0, 0});
        }
    }
}

static bool run_stockham(const void *plan, const fft_line_call *call) {
    if (__builtin_expect(call->scales.in != 1, 0)) {
        run_with_headroom(plan, call);
        return true;
    }
    run_first(plan, call);
    run_rest(plan, call, call->scales.out);
    return true;
}

#define LIST_FIRST(radix) [radix] = HAS_LEGS(radix, PAIRS) ? first_##radix : NULL,
#define LIST_JOINING(radix) [radix] = HAS_LEGS(radix, 2) ? joining_##radix : NULL,

const fft_stockham_kernels OM_PER_ISA(TABLE_NAME) = {
    .run = run_stockham,
    .first = {FFT_FIRST_RADICES(LIST_FIRST)},
    .joining = {FFT_JOINING_RADICES(LIST_JOINING)},
};

#endif
