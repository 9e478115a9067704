/* A pass transforms every line along one axis. The other axes are its batch. There are four kinds
 * of pass: tiled.c, strips.c and incache.c put one line in each lane, and by_line.c takes one line
 * at a time. */
#ifndef OM_FFT_PASSES_PASS_H
#define OM_FFT_PASSES_PASS_H

#include "core/arith.h"
#include "fft/kernels/strips.h"
#include "fft/line/line.h"

/* FFT_LAST_BINS is scratch memory; see plan_to_real in planner.c. */
typedef enum fft_buffer { FFT_IN, FFT_OUT, FFT_LAST_BINS, FFT_BUFFERS } fft_buffer;

/* The operands of a pass. One to reals reads the last bin of each line through a third operand,
 * because that bin may lie in another buffer than the rest. */
enum { FFT_SOURCE, FFT_TARGET, FFT_LAST_BIN, FFT_OPERANDS };

/* The first line of an operand. Its real i is at offset + i / 2 * step + i % 2 * imag. So a real
 * line of stride s has step 2 s and imag s, and a contiguous line has step 2 and imag 1. */
typedef struct fft_operand {
    fft_buffer buffer;
    int64_t offset, step, imag, reals;
} fft_operand;

/* One axis of the batch. Strides count reals. */
typedef struct fft_dim {
    int64_t count, strides[FFT_OPERANDS];
} fft_dim;

typedef struct fft_pass {
    /* What to do. */
    fft_form form;
    int64_t length;
    bool inverse;
    bool uncached; /* its source is probably not in any cache */
    bool streams;  /* its target would leave the caches before it is read again */
    fft_operand operands[FFT_OPERANDS];
    int rank;
    fft_dim batch[OM_MAX_RANK]; /* outermost first; there is at least one axis */
    int64_t lines;

    /* How to do it. The plan function of its kind fills this in. */
    fft_method method;
    union {
        const struct fft_tiled *tiled;
        const struct fft_strips *strips;
        const fft_incache *incache;
        const struct fft_by_line *by_line;
    };
    int64_t unit; /* ranges of lines are best cut at multiples of this */
    int64_t scratch_bytes;
    double cost; /* of one unit */
} fft_pass;

static inline bool om_fft_is_contiguous(const fft_operand *operand) {
    return operand->step == 2 && operand->imag == 1;
}

static inline bool om_fft_is_by_line(const fft_pass *pass) {
    return pass->method >= FFT_FOUR_STEP;
}

static inline int om_fft_operand_count(const fft_pass *pass) {
    return pass->form == FFT_TO_REAL ? FFT_OPERANDS : FFT_LAST_BIN;
}

/* The position of a line in the batch, and where it starts in each operand. */
typedef struct fft_cursor {
    int64_t index[OM_MAX_RANK], starts[FFT_OPERANDS];
} fft_cursor;

static inline void om_fft_seek(fft_cursor *cursor, const fft_pass *pass, int64_t line) {
    for (int operand = 0; operand < FFT_OPERANDS; operand++)
        cursor->starts[operand] = pass->operands[operand].offset;
    for (int d = pass->rank - 1; d >= 0; d--) {
        cursor->index[d] = line ? line % pass->batch[d].count : 0;
        line = line ? line / pass->batch[d].count : 0;
        for (int operand = 0; operand < FFT_OPERANDS; operand++)
            cursor->starts[operand] += cursor->index[d] * pass->batch[d].strides[operand];
    }
}

/* `lines` must not pass the end of the innermost axis. After the last line comes the first. */
static inline void om_fft_advance(fft_cursor *cursor, const fft_pass *pass, int64_t lines) {
    for (int d = pass->rank - 1; d >= 0; d--, lines = 1) {
        const bool wraps = cursor->index[d] + lines == pass->batch[d].count;
        const int64_t move = wraps ? -cursor->index[d] : lines;
        cursor->index[d] += move;
        for (int operand = 0; operand < FFT_OPERANDS; operand++)
            cursor->starts[operand] += move * pass->batch[d].strides[operand];
        if (!wraps)
            return;
    }
}

static inline char *om_fft_address(const fft_pass *pass, char *const buffers[FFT_BUFFERS],
                                   const fft_cursor *cursor, int operand,
                                   const fft_kernels *kernels) {
    return buffers[pass->operands[operand].buffer] + cursor->starts[operand] * kernels->real_bytes;
}

/* For passes whose groups are neighbours along the innermost axis. Moves the cursor to the end of
 * that axis, or by the `left` lines if that is sooner. Returns the lines to be transformed, counted
 * from where the cursor was; there are none, or at least a group.
 *
 * Groups start at multiples of the unit, wherever the threads cut the range. A group belongs to the
 * range that holds its first line, and the lines left over go with the last full group. */
static inline fft_range om_fft_take_groups(fft_cursor *cursor, const fft_pass *pass,
                                           int64_t *left) {
    const int64_t count = pass->batch[pass->rank - 1].count, lanes = pass->unit;
    const int64_t index = cursor->index[pass->rank - 1], run = om_min(*left, count - index);
    const int64_t skip = -index & (lanes - 1), stop = (index + run + lanes - 1) & -lanes;
    const int64_t lines = (stop + lanes > count ? count : stop) - index - skip;
    om_fft_advance(cursor, pass, run);
    *left -= run;
    return (fft_range){skip, lines >= lanes ? lines : 0};
}

#endif
