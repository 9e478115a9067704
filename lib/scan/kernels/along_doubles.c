/* The float64 kernel along the axis. Its results are those of adding in order, bit for bit.
 *
 * In order, each addition waits for the one before. So this kernel guesses the sums with window.h,
 * and checks the guess. While the sum stays between the same two powers of two, adding x moves it
 * by x rounded to the sum's last bit, unless that rounding is a tie. With S for any such sum,
 *
 *     q[i] = (x[i] + S) - S,      y[i] = S + q[0] + ... + q[i],
 *
 * and none of the second formula's additions rounds, so their order is free. The check
 *
 *     y[i - 1] + x[i] == y[i]
 *
 * is the definition of the result, and has no chain of dependencies. A step that fails it is added
 * in order. That is rare in a long line, because ties get rarer as the sum outgrows its terms. */
#define VEC_MAX_BYTES OM_OCTET_VECTOR_BYTES
#include "scan/kernels/window.h"

enum {
    /* If the guesses held for fewer elements than this, they were not worth making, and twice as
     * many elements as last time are added in order, up to MAX_PAUSE. */
    WORTH_GUESSING = 8 * SCAN_STEP,
    MAX_PAUSE = 256 * SCAN_STEP,
    MIN_GUESSED_LINE = 1024, /* guesses fail often while the sum is small */
};

/* The next element of a line, and the sum before it. */
typedef struct cursor {
    const double *in;
    double *out;
    int64_t left;
    double sum;
} cursor;

INLINE void add_in_order(cursor *c, int64_t count, bool backward, bool exclusive) {
    const int step = backward ? -1 : 1;
    count = om_min(count, c->left);
    c->left -= count;
    for (; count > 0; count--, c->in += step, c->out += step) {
        __builtin_prefetch((const char *)c->in + step * PREFETCH_BYTES);
        const double before = c->sum;
        c->sum += *c->in;
        *c->out = exclusive ? before : c->sum;
    }
}

/* The windows of the q in the octet at `terms`. */
INLINE octet load_moves(window *w, const double *terms, octet start, scan_order order) {
    octet moves = octet_add_aside(octet_load(terms, OM_FLOAT64), start, true);
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        moves.part[k] -= start.part[k];
    return to_windows(w, to_pairs(w, moves, order), order);
}

/* Scans octets until a guess fails, or the line is nearly done. The guessing runs two octets ahead
 * of the checks, as the whole chain is longer than the core's out-of-order window. */
INLINE void add_by_guessing(cursor *c, bool backward, bool exclusive, bool stream) {
    const scan_order order = {true, backward, 1};
    const int step = backward ? -OCTET : OCTET, low = backward ? 1 - OCTET : 0;
    if (c->left < 3 * OCTET)
        return;
    const octet start = spread_sums(&(scan_sum){c->sum}, 1, 0);
    window w = {.sums = start};
    octet checked = start;
    to_sums(&w, load_moves(&w, c->in + low, start, order), order);
    octet windows = load_moves(&w, c->in + low + step, start, order);
    for (; c->left >= 3 * OCTET; c->left -= OCTET, c->in += step, c->out += step) {
        __builtin_prefetch((const char *)c->in + (backward ? -PREFETCH_BYTES : PREFETCH_BYTES));
        const octet guess = w.sums, before = earlier(checked, guess, 1, backward);
        const octet sums = octet_add_aside(before, octet_load(c->in + low, OM_FLOAT64), true);
        to_sums(&w, windows, order);
        windows = load_moves(&w, c->in + low + 2 * step, start, order);
        /* Bits are compared, so that a NaN can pass too. */
        vi64 same = (vi64)sums.part[0] == (vi64)guess.part[0];
        UNROLL
        for (int k = 1; k < OCTET_PARTS; k++)
            same &= (vi64)sums.part[k] == (vi64)guess.part[k];
        if (mask64_bits(same) != (1U << LANES64) - 1)
            break;
        store_sums((char *)(c->out + low), exclusive ? before : guess, OM_FLOAT64, stream);
        checked = guess;
    }
    c->sum = backward ? checked.part[0][0] : checked.part[OCTET_PARTS - 1][LANES64 - 1];
}

INLINE double scan_line(cursor c, bool backward, bool exclusive, bool stream) {
    /* The guesses start at a cache line, and an octet is one line long. */
    const uintptr_t edge = backward ? (uintptr_t)(c.out + 1) : -(uintptr_t)c.out;
    int64_t pause = SCAN_STEP, head = (int64_t)(edge % OM_CACHE_LINE / sizeof *c.out);
    for (; c.left > 0; head = 0) {
        add_in_order(&c, head + pause, backward, exclusive);
        const int64_t left = c.left;
        add_by_guessing(&c, backward, exclusive, stream);
        pause = left - c.left >= WORTH_GUESSING ? OCTET : om_min(2 * pause, MAX_PAUSE);
    }
    return c.sum;
}

static void along_doubles(const scan_block *block) {
    OM_ASSERT(block->out && block->channels.length == 1);
    assert_block(block);
    /* Two lanes do not make up for the extra work. */
    if (LANES64 == 2 || block->axis.length < MIN_GUESSED_LINE) {
        om_scan_scalar.of_pair[SCAN_F64](block);
        return;
    }
    for (int64_t line = 0; line < block->lines.length; line++) {
        const cursor c = {.in = (const double *)(block->in + line * block->lines.in),
                          .out = (double *)(block->out + line * block->lines.out),
                          .left = block->axis.length,
                          .sum = block->sums ? block->sums->real : 0};
        const double sum = block->axis.in < 0
                               ? scan_line(c, true, block->exclusive, block->stream)
                               : scan_line(c, false, block->exclusive, block->stream);
        if (block->sums)
            block->sums->real = sum;
    }
    if (block->stream)
        vec_stream_fence();
}

const scan_kernels OM_PER_ISA(om_scan_along_doubles) = {.of_pair = {[SCAN_F64] = along_doubles}};
