/* A length with two large enough factors is split into a matrix. Any other becomes, by Bluestein's
 * chirp, a convolution whose length has them. */
#include "fft/split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/arith.h"
#include "core/system.h"
#include "fft/cost.h"
#include "fft/threads.h"

enum { TILE_ROW_BYTES = 512 };

struct fft_line {
    const fft_kernels *kernels;
    int64_t length, padded; /* equal unless there is a chirp */
    fft_split split, back;  /* `back` ends the convolution */
    const void *chirp, *weights;
    int64_t padded_bytes, middle_bytes, tile_bytes; /* the parts of the scratch */
    bool threaded;
};

typedef struct method {
    const fft_kernels *kernels;
    int64_t padded;
    double cost;
} method;

/* A short line may need narrower vectors than the widest. */
static method choose_method(const fft_builder *builder, int64_t length) {
    method best = {builder->kernels, length, INFINITY};
    for (int isa = (int)builder->isa; isa >= 0; isa--) {
        const fft_kernels *kernels = om_fft_kernels((om_isa)isa, builder->kernels->real_bytes);
        double split, chirp;
        om_fft_split_rows(length, kernels->lanes, &split);
        const int64_t padded = om_fft_chirp_length(length, kernels->lanes, &chirp);
        if (fmin(split, chirp) < best.cost)
            best = (method){kernels, split <= chirp ? length : padded, fmin(split, chirp)};
        if (length > 4 * kernels->lanes * kernels->lanes && isfinite(best.cost))
            break;
    }
    return best;
}

double om_fft_line_cost(const fft_builder *builder, int64_t length) {
    return choose_method(builder, length).cost;
}

static bool plan_columns(fft_builder *builder, const fft_kernels *kernels, fft_columns *matrix,
                         int64_t rows, int64_t count, bool far) {
    const fft_chain *chain = om_fft_chain(builder, rows);
    if (!chain)
        return false;
    const int64_t last = chain->stages[chain->stage_count - 1].radix;
    const int leaf = last <= FFT_MAX_RADIX ? (int)last : 1;
    uint32_t *first = om_fft_arena_alloc(builder->arena, rows / leaf, sizeof *first);
    if (!first)
        return false;
    for (int64_t row = 0; row < rows / leaf; row++)
        first[chain->places[row] / leaf] = (uint32_t)row;
    const int64_t bundle_bytes = om_fft_bundle_bytes(kernels);
    const int64_t groups = om_ceil_div(count, kernels->lanes);
    const int64_t in_cache = om_cache_sizes()->l1 / 4 / (rows * bundle_bytes);
    const int64_t tile_groups = om_max(in_cache, far ? TILE_ROW_BYTES / bundle_bytes : 1);
    *matrix = (fft_columns){chain, leaf,   rows / leaf, first,
                            count, groups, rows | 1,    (int)om_min(tile_groups, groups)};
    return true;
}

static bool plan_twiddles(fft_builder *builder, const fft_kernels *kernels, fft_split *split) {
    const int lanes = kernels->lanes, real_bytes = kernels->real_bytes;
    const int64_t rows = split->out.count, columns = split->in.count;
    void *coarse = om_fft_complex_table(builder, split->in.groups * rows);
    void *fine = om_fft_complex_table(builder, rows * lanes);
    fft_roots roots;
    if (!coarse || !fine || !om_fft_roots_init(&roots, rows * columns))
        return false;
    for (int64_t group = 0; group < split->in.groups; group++)
        for (int64_t row = 0; row < rows; row++)
            om_fft_set(coarse, real_bytes, group * rows + row,
                       om_fft_root(&roots, row * om_min(group * lanes, columns - lanes)));
    for (int lane = 0; lane < lanes; lane++) {
        const int column = FFT_LINE_OF(lane, lanes, real_bytes);
        for (int64_t row = 0; row < rows; row++) {
            const fft_complex root = om_fft_root(&roots, row * column);
            om_fft_set_real(fine, real_bytes, 2 * row * lanes + lane, root.re);
            om_fft_set_real(fine, real_bytes, (2 * row + 1) * lanes + lane, root.im);
        }
    }
    om_fft_roots_free(&roots);
    split->coarse = coarse;
    split->fine = fine;
    return true;
}

/* The chirp is exp(-+ pi i k^2 / n), with k^2 reduced in integers. */
static bool plan_chirp(fft_builder *builder, fft_line *line, bool inverse) {
    const int64_t n = line->length, padded = line->padded;
    const int real_bytes = line->kernels->real_bytes;
    void *chirp = om_fft_complex_table(builder, n),
         *weights = om_fft_complex_table(builder, padded);
    fft_roots roots;
    if (!chirp || !weights || !om_fft_roots_init(&roots, 2 * n))
        return false;
    fft_complex *table = calloc((size_t)padded, sizeof *table);
    for (int64_t k = 0, square = 0; table && k < n; k++) {
        const fft_complex root = om_fft_root(&roots, square);
        const double im = inverse ? -root.im : root.im;
        om_fft_set(chirp, real_bytes, k, (fft_complex){root.re, im});
        table[k] = table[k ? padded - k : 0] = (fft_complex){root.re, -im};
        square += 2 * k + 1;
        square -= square >= 2 * n ? 2 * n : 0;
    }
    om_fft_roots_free(&roots);
    const bool done = table && om_fft_transform_table(builder->isa, table, padded);
    /* The spectrum is even, and the mean of its two halves has less error than either. */
    for (int64_t k = 0; done && 2 * k <= padded; k++) {
        const int64_t mirror = k ? padded - k : 0;
        const fft_complex mean = {(table[k].re + table[mirror].re) / (2 * (double)padded),
                                  (table[k].im + table[mirror].im) / (2 * (double)padded)};
        om_fft_set(weights, real_bytes, k, mean);
        om_fft_set(weights, real_bytes, mirror, mean);
    }
    free(table);
    line->chirp = chirp;
    line->weights = weights;
    return done;
}

const fft_line *om_fft_line_plan(fft_builder *builder, int64_t length, bool inverse, double scale) {
    fft_line *line = om_fft_arena_alloc(builder->arena, 1, sizeof *line);
    if (!line)
        return NULL;
    const method chosen = choose_method(builder, length);
    const fft_kernels *kernels = chosen.kernels;
    double cost;
    const int64_t rows = om_fft_split_rows(chosen.padded, kernels->lanes, &cost);
    const int64_t columns = chosen.padded / rows, bytes = 2 * kernels->real_bytes * chosen.padded;
    const bool far = bytes > om_cache_sizes()->l2 / 2;
    *line = (fft_line){.kernels = kernels,
                       .length = length,
                       .padded = chosen.padded,
                       .split = {.inverse = inverse, .far = far, .scale = scale},
                       .threaded = cost > 4 * FFT_THREAD_COST};
    fft_split *split = &line->split;
    if (!plan_columns(builder, kernels, &split->in, rows, columns, far) ||
        !plan_columns(builder, kernels, &split->out, columns, rows, far) ||
        !plan_twiddles(builder, kernels, split))
        return NULL;
    const int64_t bundle_bytes = om_fft_bundle_bytes(kernels);
    line->middle_bytes = split->out.groups * split->out.pitch * bundle_bytes;
    line->tile_bytes =
        bundle_bytes * om_max(split->in.tile_groups * split->in.pitch + split->in.chain->spare,
                              split->out.chain->spare);
    if (line->padded == length)
        return line;
    line->padded_bytes = om_round_up(bytes, OM_CACHE_LINE);
    line->back = *split;
    line->back.inverse = true;
    split->inverse = false;
    split->scale = 1;
    return plan_chirp(builder, line, inverse) ? line : NULL;
}

int64_t om_fft_line_scratch(const fft_line *line) {
    return line->padded_bytes + line->middle_bytes + (line->threaded ? 0 : line->tile_bytes);
}

typedef struct step {
    const fft_kernels *kernels;
    const fft_split *split;
    void *out, *middle;
    const void *in;
} step;

/* A last group that steps back overlaps the one before it, so the two stay on one thread. */
static int64_t end_group(const step *job, const fft_columns *matrix, int64_t end) {
    return end == matrix->count / job->kernels->lanes ? matrix->groups : end;
}

static bool first_step(const void *context, int64_t begin, int64_t end, char *scratch) {
    const step *job = context;
    job->kernels->split_in(job->split, job->middle, job->in, begin,
                           end_group(job, &job->split->in, end), scratch);
    return true;
}

static bool second_step(const void *context, int64_t begin, int64_t end, char *scratch) {
    const step *job = context;
    job->kernels->split_out(job->split, job->out, job->middle, begin,
                            end_group(job, &job->split->out, end), scratch);
    return true;
}

static bool run_split(const fft_line *line, const fft_split *split, void *out, const void *in,
                      char *middle) {
    const fft_kernels *kernels = line->kernels;
    if (!line->threaded) {
        kernels->split_in(split, middle, in, 0, split->in.groups, middle + line->middle_bytes);
        kernels->split_out(split, out, middle, 0, split->out.groups, middle + line->middle_bytes);
        return true;
    }
    const step job = {kernels, split, out, middle, in};
    return om_fft_spread(split->in.count / kernels->lanes, 1, line->tile_bytes, first_step, &job) &&
           om_fft_spread(split->out.count / kernels->lanes, 1, line->tile_bytes, second_step, &job);
}

typedef struct product {
    const fft_kernels *kernels;
    char *out;
    const char *in, *factors;
} product;

static void multiply_range(void *context, int64_t begin, int64_t end) {
    const product *job = context;
    const int64_t skip = 2 * job->kernels->real_bytes * begin;
    job->kernels->multiply(job->out + skip, job->in + skip, job->factors + skip, end - begin);
}

static void multiply(const fft_line *line, void *out, const void *in, const void *factors,
                     int64_t count) {
    om_fft_sweep(count, FFT_SWEEP_GRAIN, multiply_range,
                 &(product){line->kernels, out, in, factors});
}

bool om_fft_line_run(const fft_line *line, void *out, const void *in, char *scratch) {
    if (!line->chirp)
        return run_split(line, &line->split, out, in, scratch);
    const int64_t size = 2 * line->kernels->real_bytes;
    char *padded = scratch, *middle = scratch + line->padded_bytes;
    multiply(line, padded, in, line->chirp, line->length);
    memset(padded + line->length * size, 0, (size_t)((line->padded - line->length) * size));
    if (!run_split(line, &line->split, padded, padded, middle))
        return false;
    multiply(line, padded, padded, line->weights, line->padded);
    if (!run_split(line, &line->back, padded, padded, middle))
        return false;
    multiply(line, out, padded, line->chirp, line->length);
    return true;
}
