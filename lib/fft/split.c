/* A length with two large enough factors is split into a matrix. Any other is summed term by term
 * if it is short, or else becomes, by Bluestein's chirp, a convolution whose length has them. */
#include "fft/split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/arith.h"
#include "core/system.h"
#include "fft/cost.h"
#include "fft/overflow.h"
#include "fft/summed.h"
#include "fft/threads.h"

enum {
    TILE_ROW_BYTES = 512,
    /* Up to these sizes, a line has a full table of twiddles, and is taken to be in cache. */
    SHORT_LINE_BYTES = 64 << 10,
    NEAR_LINE_BYTES = 1 << 20,
};

struct fft_line {
    const fft_kernels *kernels;
    fft_summed summed;      /* if it has a length, nothing below is used */
    int64_t length, padded; /* equal unless there is a chirp */
    fft_split split, back;  /* `back` ends the convolution */
    const void *chirp, *weights;
    int64_t padded_bytes, middle_bytes, tile_bytes; /* the parts of the scratch */
    bool threaded;
    /* A far line is moved by tiles. An inverse swaps the parts in its slots. */
    bool far, streams;
    const uint32_t *slots[2][2]; /* [inverse][step] */
    int tile_groups;
};

typedef struct method {
    const fft_kernels *kernels;
    int64_t padded; /* 0 for a line that is summed */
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
        const double summed = om_fft_summed_cost(length, kernels->lanes);
        if (summed < best.cost)
            best = (method){kernels, 0, summed};
        if (length > 4 * kernels->lanes * kernels->lanes && isfinite(best.cost))
            break;
    }
    return best;
}

double om_fft_line_cost(const fft_builder *builder, int64_t length) {
    return choose_method(builder, length).cost;
}

static const uint32_t *list_slots(fft_builder *builder, const fft_chain *chain, bool inverse) {
    uint32_t *slots = om_fft_arena_alloc(builder->arena, 2 * chain->length, sizeof *slots);
    for (int64_t i = 0; slots && i < 2 * chain->length; i++)
        slots[i] = 2 * chain->places[i / 2] + (uint32_t)(i % 2 != inverse);
    return slots;
}

static bool plan_twiddles(fft_builder *builder, const fft_kernels *kernels, fft_split *split) {
    const int lanes = kernels->lanes, real_bytes = kernels->real_bytes;
    const int64_t rows = split->out.count, columns = split->in.count, groups = split->in.groups;
    const bool factored = 2 * real_bytes * rows * columns > SHORT_LINE_BYTES;
    void *coarse = factored ? om_fft_complex_table(builder, groups * rows) : NULL;
    void *fine = om_fft_complex_table(builder, (factored ? 1 : groups) * rows * lanes);
    fft_roots roots;
    if ((factored && !coarse) || !fine || !om_fft_roots_init(&roots, rows * columns))
        return false;
    for (int64_t group = 0; group < groups; group++) {
        const int64_t first = om_min(group * lanes, columns - lanes);
        for (int64_t row = 0; factored && row < rows; row++)
            om_fft_set(coarse, real_bytes, group * rows + row, om_fft_root(&roots, row * first));
        for (int lane = 0; (group == 0 || !factored) && lane < lanes; lane++) {
            const int64_t column = first + FFT_LINE_OF(lane, lanes, real_bytes);
            for (int64_t row = 0; row < rows; row++) {
                const fft_complex root = om_fft_root(&roots, row * column);
                const int64_t at = 2 * (group * rows + row) * lanes + lane;
                om_fft_set_real(fine, real_bytes, at, root.re);
                om_fft_set_real(fine, real_bytes, at + lanes, root.im);
            }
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

static bool plan_far_line(fft_builder *builder, fft_line *line) {
    const fft_split *split = &line->split;
    line->streams = line->middle_bytes > om_cache_sizes()->last / 8;
    line->tile_groups =
        (int)om_min(TILE_ROW_BYTES / om_fft_bundle_bytes(line->kernels), FFT_MAX_GROUPS);
    for (int inverse = 0; inverse < 2; inverse++) {
        line->slots[inverse][0] = list_slots(builder, split->in.chain, inverse);
        line->slots[inverse][1] = list_slots(builder, split->out.chain, inverse);
        if (!line->slots[inverse][0] || !line->slots[inverse][1])
            return false;
    }
    return true;
}

const fft_line *om_fft_line_plan(fft_builder *builder, int64_t length, bool inverse, double scale) {
    fft_line *line = om_fft_arena_alloc(builder->arena, 1, sizeof *line);
    if (!line)
        return NULL;
    const method chosen = choose_method(builder, length);
    const fft_kernels *kernels = chosen.kernels;
    if (!chosen.padded) {
        *line = (fft_line){.kernels = kernels};
        return om_fft_summed_plan(builder, kernels, &line->summed, length, inverse, scale) ? line
                                                                                           : NULL;
    }
    double cost;
    const int64_t rows = om_fft_split_rows(chosen.padded, kernels->lanes, &cost);
    const int64_t columns = chosen.padded / rows, bytes = 2 * kernels->real_bytes * chosen.padded;
    *line = (fft_line){.kernels = kernels,
                       .length = length,
                       .padded = chosen.padded,
                       .split = {.inverse = inverse, .scale = scale},
                       .far = bytes > NEAR_LINE_BYTES,
                       .threaded = bytes > NEAR_LINE_BYTES || cost > 4 * FFT_THREAD_COST,
                       .tile_groups = 1};
    fft_split *split = &line->split;
    if (!om_fft_columns(builder, kernels, &split->in, rows, columns) ||
        !om_fft_columns(builder, kernels, &split->out, columns, rows) ||
        !plan_twiddles(builder, kernels, split))
        return NULL;
    const int64_t bundle_bytes = om_fft_bundle_bytes(kernels);
    line->middle_bytes = split->out.groups * split->out.pitch * bundle_bytes;
    if (line->far && !plan_far_line(builder, line))
        return NULL;
    line->tile_bytes = bundle_bytes * (line->tile_groups * split->in.pitch +
                                       om_max(split->in.chain->spare, split->out.chain->spare));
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
    const fft_line *line;
    const fft_split *split;
    bool is_second;
    void *data;
    char *middle;
} step;

static void run_far_step(const step *job, int64_t begin, int64_t end, char *scratch) {
    const fft_line *line = job->line;
    const fft_kernels *kernels = line->kernels;
    const fft_split *split = job->split;
    const fft_columns *matrix = job->is_second ? &split->out : &split->in;
    const int64_t lanes = kernels->lanes,
                  group_bytes = matrix->pitch * om_fft_bundle_bytes(kernels);
    int64_t starts[FFT_MAX_GROUPS * FFT_MAX_LANES];
    const fft_port port = {.data = job->data,
                           .starts = starts,
                           .even_groups = &(uint32_t){UINT32_MAX},
                           .step = 2 * matrix->count,
                           .imag = 1,
                           .reals = 2 * matrix->chain->length,
                           .slots = line->slots[split->inverse][job->is_second],
                           .scales = {split->scale, split->scale},
                           .far = true,
                           .streams = line->streams};
    fft_aids aids;
    aids.spare = scratch + (job->is_second ? 0 : line->tile_groups * group_bytes);
    om_fft_ahead_idle(&aids.ahead);
    for (; begin < end; begin += line->tile_groups) {
        const fft_tile tile = {job->is_second ? job->middle + begin * group_bytes : scratch, &aids,
                               matrix->pitch, (int)om_min(line->tile_groups, end - begin)};
        for (int64_t group = 0; group < tile.groups; group++)
            for (int64_t lane = 0; lane < lanes; lane++)
                starts[group * lanes + lane] =
                    2 * (om_min((begin + group) * lanes, matrix->count - lanes) + lane);
        if (job->is_second) {
            kernels->transform(&tile, &(fft_recipe){.chain = matrix->chain});
            kernels->scatter(&tile, &port);
        } else {
            kernels->gather(&tile, &port);
            kernels->twist(split, &tile, begin, job->middle, line->streams);
        }
    }
    kernels->fence();
}

static bool run_step(const void *context, int64_t begin, int64_t end, char *scratch) {
    const step *job = context;
    const fft_kernels *kernels = job->line->kernels;
    const fft_columns *matrix = job->is_second ? &job->split->out : &job->split->in;
    /* A last group that steps back overlaps the one before it, so the two stay on one thread. */
    if (end == matrix->count / kernels->lanes)
        end = matrix->groups;
    if (job->line->far)
        run_far_step(job, begin, end, scratch);
    else if (job->is_second)
        kernels->split_out(job->split, job->data, job->middle, begin, end, scratch);
    else
        kernels->split_in(job->split, job->middle, job->data, begin, end, scratch);
    return true;
}

static bool spread_split(const fft_line *line, const fft_split *split, void *out, const void *in,
                         char *middle) {
    const int lanes = line->kernels->lanes;
    return om_fft_watched_spread(split->in.count / lanes, 1, line->tile_bytes, run_step,
                                 &(step){line, split, false, (void *)in, middle}) &&
           om_fft_watched_spread(split->out.count / lanes, 1, line->tile_bytes, run_step,
                                 &(step){line, split, true, out, middle});
}

static bool run_split(const fft_line *line, const fft_split *split, void *out, const void *in,
                      char *middle) {
    if (line->threaded)
        return spread_split(line, split, out, in, middle);
    line->kernels->split_in(split, middle, in, 0, split->in.groups, middle + line->middle_bytes);
    line->kernels->split_out(split, out, middle, 0, split->out.groups, middle + line->middle_bytes);
    return true;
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
    om_fft_watched_sweep(count, FFT_SWEEP_GRAIN, multiply_range,
                         &(product){line->kernels, out, in, factors});
}

bool om_fft_line_run(const fft_line *line, void *out, const void *in, char *scratch) {
    if (line->summed.length) {
        line->kernels->sum_line(&line->summed, out, in);
        return true;
    }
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
