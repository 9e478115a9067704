/* A strided line is first copied to a contiguous staging area, and copied back afterwards.
 *
 * A real line of length n = radix * m is packed into complex sequences of length m, as
 * kernels/real.h explains, and kernels/untangle.h or kernels/real_line.h converts between their
 * spectra and the line's bins:
 *
 *     from reals   pack, transform each sequence, real step, and mirror if all n bins are wanted
 *     to reals     real step, transform each sequence, unpack
 *
 * For an even length, the radix is 2, and packing is free: the line is simply read as m complex
 * numbers. The radix is 0 for a complex line, and for a real one that a direct DFT serves.
 *
 * Short contiguous lines are taken several at a time, so that they share the cost of each call. */
#include "fft/passes/by_line.h"

#include <string.h>

#include "core/arith.h"
#include "cpu/tuning.h"
#include "fft/support/parallel.h"

/* The addresses of the lines that are taken at once. */
typedef struct line_job {
    const fft_pass *pass;
    const fft_by_line *by_line;
    char *at[FFT_OPERANDS], *staging, *sequences, *scratch;
    char *source, *target; /* contiguous: the line itself, or the staging area */
    int64_t lines;
    fft_scales scales;
    uintptr_t next_in, next_out;
} line_job;

static bool transform(const line_job *job, void *out, const void *in) {
    return job->by_line->line.run(job->by_line->line.plan,
                                  &(fft_line_call){out, in, job->lines, job->scales, job->scratch,
                                                   job->next_in, job->next_out});
}

static void stage_in(const line_job *job, int operand, char *to) {
    const fft_operand *from = &job->pass->operands[operand];
    job->by_line->kernels->copy(to, 2, 1, job->at[operand], from->step, from->imag, from->reals);
}

static void stage_bins(const line_job *job) {
    stage_in(job, FFT_SOURCE, job->staging);
    stage_in(job, FFT_LAST_BIN,
             job->staging + job->pass->length / 2 * 2 * job->by_line->kernels->real_bytes);
}

static void untangle_range(void *context, int64_t begin, int64_t end) {
    const line_job *job = context;
    const fft_untangling *step = &job->by_line->untangling;
    job->by_line->kernels->strips->untangle(
        step, job->target, step->to_real ? job->source : job->target, job->at[FFT_LAST_BIN],
        job->lines, (fft_range){begin, end - begin});
}

static inline bool run_even(line_job *job) {
    const int64_t count = job->by_line->untangling.m / 2;
    const bool to_real = job->by_line->untangling.to_real;
    if (!to_real && !transform(job, job->target, job->source))
        return false;
    if (job->by_line->untangling_grain)
        om_fft_for(count, job->by_line->untangling_grain, untangle_range, job);
    else
        untangle_range(job, 0, count);
    return !to_real || transform(job, job->target, job->target);
}

static void odd_step_range(void *context, int64_t begin, int64_t end) {
    const line_job *job = context;
    char *bins = job->pass->form == FFT_FROM_REAL ? job->target : job->staging;
    job->by_line->kernels->odd_real_step(&job->by_line->real_step, bins, job->sequences, begin,
                                         end);
}

static void run_odd_step(line_job *job) {
    const fft_real_step *real_step = &job->by_line->real_step;
    const int lanes = job->by_line->kernels->lanes;
    om_fft_for((real_step->m / 2 + 1) / lanes,
               om_max(1, om_grain(OM_GRAIN_FFT_SWEEP) / lanes / real_step->radix), odd_step_range,
               job);
}

/* With an odd radix, the last subsequence is paired with zeros. */
static bool odd_from_real(line_job *job) {
    const fft_kernels *kernels = job->by_line->kernels;
    const int64_t radix = job->by_line->real_step.radix, m = job->by_line->real_step.m;
    const int64_t stride = job->pass->operands[FFT_SOURCE].imag, size = 2 * kernels->real_bytes;
    for (int64_t pair = 0; 2 * pair < radix; pair++) {
        char *sequence = job->sequences + pair * job->by_line->real_step.pitch * size;
        const char *first = job->at[FFT_SOURCE] + pair * stride * size;
        if (2 * pair + 1 < radix) {
            kernels->copy(sequence, 2, 1, first, radix * stride, stride, 2 * m);
        } else {
            memset(sequence, 0, (size_t)(m * size));
            kernels->copy(sequence, 4, 2, first, 2 * radix * stride, radix * stride, m);
        }
        if (!transform(job, sequence, sequence))
            return false;
        memcpy(sequence + m * size, sequence, (size_t)size);
    }
    run_odd_step(job);
    return true;
}

static bool odd_to_real(line_job *job) {
    const fft_kernels *kernels = job->by_line->kernels;
    const int64_t radix = job->by_line->real_step.radix, m = job->by_line->real_step.m;
    const int64_t stride = job->pass->operands[FFT_TARGET].imag, size = 2 * kernels->real_bytes;
    stage_bins(job);
    /* Bin 0 is real by definition. */
    om_fft_set_real(job->staging, kernels->real_bytes, 1, 0);
    run_odd_step(job);
    for (int64_t pair = 0; 2 * pair < radix; pair++) {
        char *sequence = job->sequences + pair * job->by_line->real_step.pitch * size;
        char *first = job->at[FFT_TARGET] + pair * stride * size;
        if (!transform(job, sequence, sequence))
            return false;
        if (2 * pair + 1 < radix)
            kernels->copy(first, radix * stride, stride, sequence, 2, 1, 2 * m);
        else
            kernels->copy(first, 2 * radix * stride, radix * stride, sequence, 4, 2, m);
    }
    return true;
}

/* The reals of a line's target, without the bins that are mirror images. */
static int64_t computed_reals(const fft_pass *pass) {
    return pass->form == FFT_FROM_REAL ? pass->length / 2 * 2 + 2
                                       : pass->operands[FFT_TARGET].reals;
}

static bool run_staged(line_job *job) {
    const fft_pass *pass = job->pass;
    const fft_kernels *kernels = job->by_line->kernels;
    const fft_operand *to = &pass->operands[FFT_TARGET];
    const int radix = job->by_line->real_step.radix;
    const bool is_odd = radix % 2;
    if (is_odd && pass->form == FFT_TO_REAL)
        return odd_to_real(job);
    job->source =
        om_fft_is_contiguous(&pass->operands[FFT_SOURCE]) ? job->at[FFT_SOURCE] : job->staging;
    job->target = om_fft_is_contiguous(to) ? job->at[FFT_TARGET] : job->staging;
    if (radix == 0 && pass->form == FFT_TO_REAL && job->by_line->staging_bytes) {
        job->source = job->staging;
        stage_bins(job);
    } else if (!is_odd && job->source == job->staging) {
        stage_in(job, FFT_SOURCE, job->staging);
    }
    const bool done = radix == 0 ? transform(job, job->target, job->source)
                      : is_odd   ? odd_from_real(job)
                                 : run_even(job);
    if (!done)
        return false;
    if (job->target == job->staging)
        kernels->copy(job->at[FFT_TARGET], to->step, to->imag, job->staging, 2, 1,
                      computed_reals(pass));
    return true;
}

static bool run_line(line_job *job) {
    const fft_pass *pass = job->pass;
    const fft_kernels *kernels = job->by_line->kernels;
    const fft_operand *to = &pass->operands[FFT_TARGET];
    if (!run_staged(job))
        return false;
    /* A full spectrum of reals gets its upper bins from X[n - k] = conj X[k]. */
    const int64_t bins = computed_reals(pass) / 2, mirrored = to->reals / 2 - bins;
    const int64_t step_bytes = to->step * kernels->real_bytes;
    if (mirrored && !job->by_line->untangling.mirrors)
        kernels->conjugate(job->at[FFT_TARGET] + bins * step_bytes, to->step,
                           job->at[FFT_TARGET] + mirrored * step_bytes, -to->step, mirrored, false);
    return true;
}

/* The odd real step from reals doubles the bins. */
static fft_scales complex_scales(const fft_pass *pass, fft_scales scales) {
    const bool doubles = pass->form == FFT_FROM_REAL && pass->by_line->real_step.radix % 2;
    return (fft_scales){scales.in, doubles ? scales.out / 2 : scales.out};
}

/* How many of the `left` lines are taken at once, from the cursor on. */
static int64_t next_lines(const fft_pass *pass, const fft_cursor *cursor, int64_t left) {
    return om_min(om_min(pass->by_line->at_once, left),
                  pass->batch[pass->rank - 1].count - cursor->index[pass->rank - 1]);
}

bool om_fft_by_line_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                        int64_t end, fft_scales scales, char *scratch) {
    const fft_by_line *by_line = pass->by_line;
    const fft_kernels *kernels = by_line->kernels;
    line_job job = {.pass = pass,
                    .by_line = by_line,
                    .staging = scratch,
                    .sequences = scratch + by_line->staging_bytes,
                    .scratch = scratch + by_line->staging_bytes + by_line->sequence_bytes,
                    .scales = complex_scales(pass, scales)};
    fft_cursor cursor;
    om_fft_seek(&cursor, pass, begin);
    while (begin < end) {
        for (int operand = 0; operand < FFT_OPERANDS; operand++)
            job.at[operand] = om_fft_address(pass, buffers, &cursor, operand, kernels);
        job.lines = next_lines(pass, &cursor, end - begin);
        begin += job.lines;
        om_fft_advance(&cursor, pass, job.lines);
        if (by_line->prefetches) {
            job.next_in = (uintptr_t)om_fft_address(pass, buffers, &cursor, FFT_SOURCE, kernels);
            job.next_out = (uintptr_t)om_fft_address(pass, buffers, &cursor, FFT_TARGET, kernels);
        }
        if (!run_line(&job))
            return false;
    }
    return true;
}

/* These two are run_even for a line that is too short for threads, or to pay for a line_job. */
static bool run_plain_from_real(const void *self, const fft_line_call *call) {
    const fft_by_line *by_line = self;
    const bool done = by_line->line.run(by_line->line.plan, call);
    by_line->kernels->strips->untangle(&by_line->untangling, call->out, call->out, call->out, 1,
                                       (fft_range){0, by_line->untangling.m / 2});
    return done;
}

static bool run_plain_to_real(const void *self, const fft_line_call *call) {
    const fft_by_line *by_line = self;
    const int64_t m = by_line->untangling.m;
    by_line->kernels->strips->untangle(
        &by_line->untangling, call->out, call->in,
        (const char *)call->in + 2 * m * by_line->kernels->real_bytes, 1, (fft_range){0, m / 2});
    return by_line->line.run(
        by_line->line.plan,
        &(fft_line_call){call->out, call->out, 1, call->scales, call->scratch, 0, 0});
}

fft_line_runner om_fft_plain_line(const fft_pass *pass) {
    if (!om_fft_is_by_line(pass) || pass->lines > 1 || pass->by_line->staging_bytes)
        return (fft_line_runner){0};
    /* Only the even real step writes the mirrored bins itself. */
    if (pass->by_line->real_step.radix == 0)
        return computed_reals(pass) == pass->operands[FFT_TARGET].reals ? pass->by_line->line
                                                                        : (fft_line_runner){0};
    return (fft_line_runner){pass->form == FFT_TO_REAL ? run_plain_to_real : run_plain_from_real,
                             pass->by_line};
}
