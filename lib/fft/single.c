/* A pass over lines too few or too long to share vectors. A strided line is staged, and a real line
 * of even length is read as a complex one of half that. */
#include <string.h>

#include "core/arith.h"
#include "core/system.h"
#include "fft/pass.h"
#include "fft/split.h"
#include "fft/threads.h"

typedef struct fft_single {
    const fft_kernels *kernels;
    const fft_line *line;
    const void *twiddles; /* for an even real length */
    int64_t staging_bytes;
} fft_single;

static bool is_halved(const fft_pass *pass) {
    return pass->form != FFT_COMPLEX && pass->length % 2 == 0;
}

static bool is_widened(const fft_pass *pass) {
    return pass->form != FFT_COMPLEX && pass->length % 2 == 1;
}

static int64_t complex_length(const fft_pass *pass) {
    return is_halved(pass) ? pass->length / 2 : pass->length;
}

static bool is_staged(const fft_pass *pass, int side) {
    return pass->sides[side].step != 2 || pass->sides[side].imag != 1 || is_widened(pass);
}

static double line_cost(const fft_builder *builder, const fft_pass *pass) {
    const int64_t length = complex_length(pass);
    double per_element = is_halved(pass) ? 4.0 / builder->kernels->lanes : 0;
    for (int side = FFT_FROM; side <= FFT_TO; side++)
        per_element += !is_staged(pass, side) ? 0 : om_abs(pass->sides[side].step) < 16 ? 1.5 : 6;
    return om_fft_line_cost(builder, length) + per_element * (double)length + 80;
}

double om_fft_single_cost(const fft_builder *builder, const fft_pass *pass) {
    return (double)pass->lines * line_cost(builder, pass);
}

/* -i w^k on the way from reals and i w^k on the way to them, where w turns as the transform does.
 */
static void *untangling_twiddles(fft_builder *builder, const fft_pass *pass) {
    const int64_t count = pass->length / 4 + 1;
    void *table = om_fft_complex_table(builder, count);
    fft_roots roots;
    if (!table || !om_fft_roots_init(&roots, pass->length))
        return NULL;
    const double turn = pass->form == FFT_TO_REAL ? 1 : -1, sign = pass->inverse ? -1 : 1;
    for (int64_t k = 0; k < count; k++) {
        const fft_complex root = om_fft_root(&roots, k);
        om_fft_set(table, builder->kernels->real_bytes, k,
                   (fft_complex){-turn * sign * root.im, turn * root.re});
    }
    om_fft_roots_free(&roots);
    return table;
}

bool om_fft_single_plan(fft_builder *builder, fft_pass *pass) {
    const int64_t length = complex_length(pass);
    const double scale = pass->scale / (is_halved(pass) && pass->form == FFT_FROM_REAL ? 2 : 1);
    fft_single *single = om_fft_arena_alloc(builder->arena, 1, sizeof *single);
    const fft_line *line = om_fft_line_plan(builder, length, pass->inverse, scale);
    if (!single || !line)
        return false;
    *single = (fft_single){.kernels = builder->kernels, .line = line};
    if (is_staged(pass, FFT_FROM) || is_staged(pass, FFT_TO))
        single->staging_bytes =
            om_round_up((length + 1) * 2 * builder->kernels->real_bytes, OM_CACHE_LINE);
    pass->single = single;
    pass->unit = 1;
    pass->cost = line_cost(builder, pass);
    pass->scratch_bytes = single->staging_bytes + om_fft_line_scratch(line);
    if (is_halved(pass))
        single->twiddles = untangling_twiddles(builder, pass);
    return !is_halved(pass) || single->twiddles;
}

/* One line's addresses. */
typedef struct line_job {
    const fft_pass *pass;
    char *at[FFT_SIDES], *staging, *scratch;
    const char *source; /* contiguous: the line itself, or the staging area */
    char *target;
} line_job;

static void untangle_range(void *context, int64_t begin, int64_t end) {
    const line_job *job = context;
    const fft_single *single = job->pass->single;
    const int64_t m = job->pass->length / 2;
    if (job->pass->form == FFT_FROM_REAL)
        single->kernels->untangle(job->target, job->target, single->twiddles, m, begin, end);
    else
        single->kernels->untangle(job->target, job->source, single->twiddles, m, begin + 1,
                                  end + 1);
}

static bool even_from_real(line_job *job) {
    const fft_single *single = job->pass->single;
    const int64_t m = job->pass->length / 2, size = 2 * single->kernels->real_bytes;
    if (!om_fft_line_run(single->line, job->target, job->source, job->scratch))
        return false;
    memcpy(job->target + m * size, job->target, (size_t)size);
    om_fft_sweep(m / 2 + 1, FFT_SWEEP_GRAIN, untangle_range, job);
    return true;
}

static bool even_to_real(line_job *job) {
    const fft_single *single = job->pass->single;
    const int real_bytes = single->kernels->real_bytes;
    const double first = om_fft_get_real(job->source, real_bytes, 0);
    const double last = om_fft_get_real(job->at[FFT_LAST], real_bytes, 0);
    om_fft_set(job->target, real_bytes, 0, (fft_complex){first + last, first - last});
    om_fft_sweep(job->pass->length / 4, FFT_SWEEP_GRAIN, untangle_range, job);
    return om_fft_line_run(single->line, job->target, job->target, job->scratch);
}

/* Fills in the bins above n / 2. */
static void mirror_bins(const fft_kernels *kernels, char *line, int64_t step, int64_t n) {
    const int64_t count = (n - 1) / 2, size = step * kernels->real_bytes;
    if (count)
        kernels->conjugate(line + (n - count) * size, step, line + count * size, -step, count);
}

static void stage_in(const line_job *job) {
    const fft_pass *pass = job->pass;
    const fft_kernels *kernels = pass->single->kernels;
    const fft_side from = pass->sides[FFT_FROM], last = pass->sides[FFT_LAST];
    const int real_bytes = kernels->real_bytes;
    const int widen = is_widened(pass) && pass->form == FFT_FROM_REAL ? 2 : 1;
    if (widen == 2)
        memset(job->staging, 0, (size_t)(2 * pass->length * real_bytes));
    kernels->copy(job->staging, 2 * widen, widen, job->at[FFT_FROM], from.step, from.imag,
                  from.reals);
    if (is_widened(pass) && pass->form == FFT_TO_REAL) {
        kernels->copy(job->staging + from.reals * real_bytes, 2, 1, job->at[FFT_LAST], last.step,
                      last.imag, last.reals);
        om_fft_set_real(job->staging, real_bytes, 1, 0);
        mirror_bins(kernels, job->staging, 2, pass->length);
    }
}

static bool run_line(line_job *job) {
    const fft_pass *pass = job->pass;
    const fft_kernels *kernels = pass->single->kernels;
    job->source = is_staged(pass, FFT_FROM) ? job->staging : job->at[FFT_FROM];
    job->target = is_staged(pass, FFT_TO) ? job->staging : job->at[FFT_TO];
    if (job->source == job->staging)
        stage_in(job);
    if (!(!is_halved(pass)
              ? om_fft_line_run(pass->single->line, job->target, job->source, job->scratch)
          : pass->form == FFT_FROM_REAL ? even_from_real(job)
                                        : even_to_real(job)))
        return false;
    const fft_side *to = &pass->sides[FFT_TO];
    const int64_t reals = pass->form == FFT_FROM_REAL ? pass->length / 2 * 2 + 2 : to->reals;
    if (pass->form == FFT_FROM_REAL)
        om_fft_set_real(job->target, kernels->real_bytes, 1, 0);
    if (job->target == job->staging) {
        const int narrow = is_widened(pass) && pass->form == FFT_TO_REAL ? 2 : 1;
        kernels->copy(job->at[FFT_TO], to->step, to->imag, job->staging, 2 * narrow, narrow, reals);
    }
    if (to->reals > reals)
        mirror_bins(kernels, job->at[FFT_TO], to->step, pass->length);
    return true;
}

bool om_fft_single_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                       int64_t end, char *scratch) {
    line_job job = {
        .pass = pass, .staging = scratch, .scratch = scratch + pass->single->staging_bytes};
    fft_cursor cursor;
    om_fft_seek(&cursor, pass, begin);
    for (;; om_fft_advance(&cursor, pass, 1)) {
        for (int side = 0; side < FFT_SIDES; side++)
            job.at[side] = buffers[pass->sides[side].buffer] +
                           cursor.starts[side] * pass->single->kernels->real_bytes;
        if (!run_line(&job))
            return false;
        if (++begin == end)
            return true;
    }
}
