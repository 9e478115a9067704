/* A pass transforms every line along one axis: either with a line in each lane, by tiles or
 * straight from the cache, or one line after another, each split over the lanes. */
#ifndef OM_FFT_PASS_H
#define OM_FFT_PASS_H

#include "fft/chain.h"

typedef enum fft_buffer { FFT_IN, FFT_OUT, FFT_PLANE, FFT_BUFFERS } fft_buffer;

/* A real transform's last bin is read through a side of its own: it may not fit beside the rest. */
enum { FFT_FROM, FFT_TO, FFT_LAST, FFT_SIDES };

typedef struct fft_side {
    fft_buffer buffer;
    int64_t offset, step, imag, reals; /* as in a port */
} fft_side;

typedef struct fft_dim {
    int64_t count, strides[FFT_SIDES];
} fft_dim;

typedef struct fft_pass {
    fft_form form;
    int64_t length;
    bool inverse;
    bool far;     /* what it reads is probably in no cache */
    bool streams; /* what it writes would leave the caches before it is read */
    double scale;
    fft_side sides[FFT_SIDES];
    int rank;
    fft_dim batch[OM_MAX_RANK]; /* outermost first; at least one */
    int64_t lines;

    /* The method. Ranges of lines are best cut at multiples of `unit`. */
    const struct fft_tiled *tiled;
    const fft_near *near;
    const struct fft_single *single;
    int64_t unit, scratch_bytes;
    double cost; /* of a unit */
} fft_pass;

/* Walks the lines of a pass. */
typedef struct fft_cursor {
    int64_t index[OM_MAX_RANK], starts[FFT_SIDES];
} fft_cursor;

static inline void om_fft_seek(fft_cursor *cursor, const fft_pass *pass, int64_t line) {
    for (int side = 0; side < FFT_SIDES; side++)
        cursor->starts[side] = pass->sides[side].offset;
    for (int d = pass->rank - 1; d >= 0; d--) {
        cursor->index[d] = line ? line % pass->batch[d].count : 0;
        line = line ? line / pass->batch[d].count : 0;
        for (int side = 0; side < FFT_SIDES; side++)
            cursor->starts[side] += cursor->index[d] * pass->batch[d].strides[side];
    }
}

/* By no more lines than the innermost axis has left. Wraps around after the last. */
static inline void om_fft_advance(fft_cursor *cursor, const fft_pass *pass, int64_t lines) {
    for (int d = pass->rank - 1; d >= 0; d--, lines = 1) {
        const bool wraps = cursor->index[d] + lines == pass->batch[d].count;
        const int64_t move = wraps ? -cursor->index[d] : lines;
        cursor->index[d] += move;
        for (int side = 0; side < FFT_SIDES; side++)
            cursor->starts[side] += move * pass->batch[d].strides[side];
        if (!wraps)
            return;
    }
}

/* For each method: what the whole pass would cost (infinite if it cannot be done so), how to plan
 * it, and how to run lines [begin, end). */
double om_fft_tiled_cost(const fft_builder *builder, const fft_pass *pass);
bool om_fft_tiled_plan(fft_builder *builder, fft_pass *pass);
void om_fft_tiled_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                      int64_t end, char *scratch);

double om_fft_near_cost(const fft_builder *builder, const fft_pass *pass);
bool om_fft_near_plan(fft_builder *builder, fft_pass *pass);
void om_fft_near_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                     int64_t end, char *scratch);

double om_fft_single_cost(const fft_builder *builder, const fft_pass *pass);
bool om_fft_single_plan(fft_builder *builder, fft_pass *pass);
/* Null unless the pass is one complex line that needs no staging. */
const struct fft_line *om_fft_single_plain_line(const fft_pass *pass);
bool om_fft_single_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                       int64_t end, char *scratch);

#endif
