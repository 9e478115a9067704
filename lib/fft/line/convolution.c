#include "fft/line/convolution.h"

#include <string.h>

#include "core/arith.h"
#include "cpu/tuning.h"
#include "fft/support/cost.h"
#include "fft/support/parallel.h"
#include "fft/tables/stages.h"

static int64_t complex_bytes(const fft_convolution *plan) {
    return 2 * plan->row.kernels->real_bytes;
}

static int64_t tile_bytes(const fft_convolution *plan) {
    return (plan->strip_width + plan->row.kernels->lanes) * (plan->rows | 1) * complex_bytes(plan);
}

static bool plan_columns(fft_builder *builder, fft_convolution *plan) {
    const fft_kernels *kernels = plan->row.kernels;
    const int64_t size = complex_bytes(plan), line = OM_CACHE_LINE / size;
    /* An odd number of cache lines spreads a column over the cache's sets. */
    plan->pitch = (om_ceil_div(plan->columns, line) | 1) * line;
    const bool is_far = plan->rows * plan->pitch * size > om_stream_threshold(OM_STREAM_FFT_OUTPUT);
    const fft_strip_side side = {.step = 2 * plan->pitch, .prefetches = is_far, .lines = 1};
    plan->strip_width = om_fft_strip_width(kernels, plan->rows, side.step, plan->columns, is_far);
    plan->twiddles =
        om_fft_twiddles(builder, plan->rows * plan->columns, plan->rows, 0, plan->columns);
    if (!plan->twiddles ||
        !om_fft_strip_plan(builder, kernels, &plan->strip, plan->rows, &side, &side))
        return false;
    plan->thread_bytes =
        om_max(plan->thread_bytes, tile_bytes(plan) + om_fft_strip_context_bytes(&plan->strip, 0));
    return true;
}

bool om_fft_convolution_plan(fft_builder *builder, const fft_kernels *kernels,
                             fft_convolution *plan, int64_t length, const fft_complex *spectrum,
                             int64_t used, const void *factors) {
    double cost;
    const int64_t columns = om_fft_convolution_columns(length, kernels, &cost),
                  rows = length / columns;
    void *weights = om_fft_complex_table(builder, length);
    *plan =
        (fft_convolution){.used = used,
                          .rows = rows,
                          .columns = columns,
                          .factors = factors,
                          .weights = weights,
                          .pitch = om_round_up(columns, OM_CACHE_LINE / (2 * kernels->real_bytes))};
    if (!weights || !om_fft_four_step_plan(builder, kernels, &plan->row, columns, false,
                                           &(fft_line_batch){.lines = 1}))
        return false;
    for (int64_t l = 0; l < columns; l++)
        for (int64_t k = 0; k < rows; k++, spectrum++)
            om_fft_set(weights, kernels->real_bytes, k * columns + l,
                       (fft_complex){spectrum->re / (double)length, spectrum->im / (double)length});
    plan->thread_bytes = om_fft_four_step_scratch_bytes(&plan->row);
    return rows == 1 || plan_columns(builder, plan);
}

int64_t om_fft_convolution_scratch_bytes(const fft_convolution *plan) {
    return plan->rows * plan->pitch * complex_bytes(plan) +
           (plan->rows == 1 ? plan->thread_bytes : 0);
}

typedef struct job {
    const fft_convolution *plan;
    const fft_line_call *call;
} job;

static char *row_of(const job *work, int64_t row) {
    return work->call->scratch + row * work->plan->pitch * complex_bytes(work->plan);
}

/* How many values of a row lie below `used`. */
static int64_t used_in(const fft_convolution *plan, int64_t row) {
    return om_max(0, om_min(plan->columns, plan->used - row * plan->columns));
}

static void load_rows(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    const fft_convolution *plan = work->plan;
    const int64_t size = complex_bytes(plan);
    const double scale = work->call->scales.in;
    for (int64_t row = begin; row < end; row++) {
        const int64_t count = used_in(plan, row), skip = row * plan->columns * size;
        if (count)
            plan->row.kernels->strips->multiply(FFT_SCALE_AND_MULTIPLY, row_of(work, row),
                                                (const char *)work->call->in + skip,
                                                (const char *)plan->factors + skip, count, scale);
        memset(row_of(work, row) + count * size, 0, (size_t)((plan->columns - count) * size));
    }
}

static void store_rows(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    const fft_convolution *plan = work->plan;
    const double scale = work->call->scales.out;
    for (int64_t row = begin; row < end; row++) {
        const int64_t skip = row * plan->columns * complex_bytes(plan);
        plan->row.kernels->strips->multiply(
            FFT_CONJUGATE_MULTIPLY_AND_SCALE, (char *)work->call->out + skip, row_of(work, row),
            (const char *)plan->factors + skip, used_in(plan, row), scale);
    }
}

static bool transform_columns(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    const fft_convolution *plan = work->plan;
    const int lanes = plan->row.kernels->lanes;
    fft_context own;
    om_fft_start_context(&own, scratch + tile_bytes(plan));
    fft_strip strip = {.tile = scratch, .pitch = plan->rows | 1, .scales = {1, 1}, .context = &own};
    char *first = row_of(work, 0) + begin * lanes * complex_bytes(plan);
    om_fft_strips_across(&plan->strip, &strip, first, first,
                         om_fft_strip_end(0, end * lanes, plan->columns, lanes) - begin * lanes,
                         plan->strip_width);
    return true;
}

/* Each transform prefetches what the steps after it will read. */
static bool filter_rows(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    const fft_convolution *plan = work->plan;
    const fft_strip_kernels *kernels = plan->row.kernels->strips;
    const fft_line_runner *line = &plan->row.runner;
    const int64_t count = plan->columns, row_bytes = count * complex_bytes(plan);
    for (int64_t row = begin; row < end; row++) {
        char *x = row_of(work, row);
        const char *weights = (const char *)plan->weights + row * row_bytes;
        const char *twiddles = row ? (const char *)plan->twiddles + row * row_bytes : NULL;
        fft_line_call transform = {x, x, 1, {1, 1}, scratch, twiddles ? (uintptr_t)weights : 0, 0};
        if (twiddles)
            kernels->multiply(FFT_MULTIPLY, x, x, twiddles, count, 1);
        if (!line->run(line->plan, &transform))
            return false;
        kernels->multiply(FFT_MULTIPLY_AND_CONJUGATE, x, x, weights, count, 1);
        if (twiddles) {
            transform.next_in = (uintptr_t)row_of(work, row + 1);
            transform.next_out = (uintptr_t)(twiddles + row_bytes);
        }
        if (!line->run(line->plan, &transform))
            return false;
        if (twiddles)
            kernels->multiply(FFT_MULTIPLY, x, x, twiddles, count, 1);
    }
    return true;
}

bool om_fft_convolution_run(const void *self, const fft_line_call *call) {
    const fft_convolution *plan = self;
    const int64_t groups = plan->columns / plan->row.kernels->lanes, bytes = plan->thread_bytes;
    job work = {plan, call};
    om_fft_for(plan->rows, 1, load_rows, &work);
    const bool done = plan->rows == 1
                          ? filter_rows(&work, 0, 1, row_of(&work, 1))
                          : om_fft_for_with_scratch(groups, 1, bytes, transform_columns, &work) &&
                                om_fft_for_with_scratch(plan->rows, 1, bytes, filter_rows, &work) &&
                                om_fft_for_with_scratch(groups, 1, bytes, transform_columns, &work);
    if (done)
        om_fft_for((plan->used - 1) / plan->columns + 1, 1, store_rows, &work);
    return done;
}
