/* FFTW, with measured plans. FFTW is under the GPL, so this module is only ever built where it is
 * used, and nothing else links to it. */
#include <fftw3.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spectral/steps.h"

/* Planning is one call, which --timeout bounds. These are the shares of it that each search gets;
 * FFTW looks at the clock only between candidates, so the rest is a margin. */
static const double MEASURE_SHARE = 0.5, PATIENT_SHARE = 0.125;
/* The patient search runs the transform thousands of times, and so gets through about this many
 * points per second. A search that cannot finish is not begun. */
static const double PATIENT_POINTS_PER_S = 3e5;
static double timeout_s = 30; /* without --timeout, the command allows at least this */

/* Calls the function of the step's precision. */
#define EITHER(step, name, ...) \
    ((step)->single ? fftwf_##name(__VA_ARGS__) : fftw_##name(__VA_ARGS__))
#define EITHER_PLAN(step, name, ...) \
    ((step)->single ? (void *)fftwf_##name(__VA_ARGS__) : (void *)fftw_##name(__VA_ARGS__))

const bool fft_library_scales = false;

/* FFTW calls its saved plans wisdom. One file per precision, double first; empty where there is no
 * cache folder. */
static char wisdom_files[2][PATH_MAX];

/* Writes a temporary file and renames it, so that a killed or a concurrent run cannot leave half a
 * file. */
static void keep_wisdom(const fft_step *step) {
    char draft[PATH_MAX + 16];
    snprintf(draft, sizeof draft, "%s.%d", wisdom_files[step->single], (int)getpid());
    if (*wisdom_files[step->single] && EITHER(step, export_wisdom_to_filename, draft))
        rename(draft, wisdom_files[step->single]);
}

static void convert(const step_axis *axes, int count, fftw_iodim64 *dims) {
    for (int k = 0; k < count; k++)
        dims[k] = (fftw_iodim64){axes[k].length, axes[k].in, axes[k].out};
}

static void *plan_with(const fft_step *step, void *in, void *out, unsigned flags, double limit_s) {
    fftw_iodim64 axes[OM_MAX_RANK], batch[OM_MAX_RANK];
    convert(step->axes, step->rank, axes);
    convert(step->batch, step->batch_rank, batch);
    flags |= step->may_destroy_input ? FFTW_DESTROY_INPUT : FFTW_PRESERVE_INPUT;
    EITHER(step, set_timelimit, limit_s);
#define PROBLEM step->rank, axes, step->batch_rank, batch, in, out
    if (step->kind == STEP_COMPLEX)
        return EITHER_PLAN(step, plan_guru64_dft, PROBLEM,
                           step->inverse ? FFTW_BACKWARD : FFTW_FORWARD, flags);
    return step->kind == STEP_TO_HALF ? EITHER_PLAN(step, plan_guru64_dft_r2c, PROBLEM, flags)
                                      : EITHER_PLAN(step, plan_guru64_dft_c2r, PROBLEM, flags);
}

/* Adopts the plan of a search that has finished, now or in an earlier run, if there is one. */
static bool recall(fft_step *step, void *in, void *out, unsigned rigor) {
    void *plan = plan_with(step, in, out, rigor | FFTW_WISDOM_ONLY, FFTW_NO_TIMELIMIT);
    if (!plan)
        return false;
    if (step->plan)
        fft_library_release(step);
    step->plan = plan;
    step->method = rigor == FFTW_PATIENT ? "FFTW_PATIENT" : "FFTW_MEASURE";
    return true;
}

/* When its time runs out, FFTW silently gives a less thorough plan. So the plan is taken from its
 * wisdom, which has only finished searches. The wisdom also records a failure, and a later search
 * with the same limit gives up at once. */
static bool search(fft_step *step, void *in, void *out, unsigned rigor, double share) {
    void *plan = plan_with(step, in, out, rigor, share * timeout_s / step->step_count);
    if (plan)
        EITHER(step, destroy_plan, plan);
    keep_wisdom(step);
    return recall(step, in, out, rigor);
}

static bool can_afford_patience(const fft_step *step) {
    double points = 1;
    for (int k = 0; k < step->rank; k++)
        points *= (double)step->axes[k].length;
    for (int k = 0; k < step->batch_rank; k++)
        points *= (double)step->batch[k].length;
    return points <= PATIENT_POINTS_PER_S * PATIENT_SHARE * timeout_s / step->step_count;
}

const char *fft_library_plan(fft_step *step, void *in, void *out, bool may_measure) {
    const bool patient = can_afford_patience(step);
    if (recall(step, in, out, FFTW_PATIENT) || (!patient && recall(step, in, out, FFTW_MEASURE)))
        return NULL;
    if (!may_measure)
        return "FFTW has yet to measure";
    if (!search(step, in, out, FFTW_MEASURE, MEASURE_SHARE)) {
        step->plan = plan_with(step, in, out, FFTW_ESTIMATE, FFTW_NO_TIMELIMIT);
        step->method = "FFTW_ESTIMATE (measuring needs a longer --timeout)";
    } else if (patient) {
        search(step, in, out, FFTW_PATIENT, PATIENT_SHARE);
    }
    return step->plan ? NULL : "FFTW has no plan for this layout";
}

bool fft_library_run(const fft_step *step, void *in, void *out) {
    if (step->kind == STEP_COMPLEX)
        EITHER(step, execute_dft, step->plan, in, out);
    else if (step->kind == STEP_TO_HALF)
        EITHER(step, execute_dft_r2c, step->plan, in, out);
    else
        EITHER(step, execute_dft_c2r, step->plan, in, out);
    return true;
}

void fft_library_release(fft_step *step) {
    EITHER(step, destroy_plan, step->plan);
}

/* Wisdom is worth something only on the machine that gathered it, and machines can share a home
 * folder. */
static void find_wisdom(void) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char folder[PATH_MAX / 2], host[HOST_NAME_MAX + 1] = "";
    if (cache && *cache)
        snprintf(folder, sizeof folder, "%s", cache);
    else if (home)
        snprintf(folder, sizeof folder, "%s/.cache", home);
    else
        return;
    mkdir(folder, 0700);
    gethostname(host, sizeof host - 1);
    for (int single = 0; single < 2; single++)
        snprintf(wisdom_files[single], PATH_MAX, "%s/opmark-%s-%s.wisdom", folder, host,
                 single ? "fftwf" : "fftw");
}

static om_plugin_result start(om_plugin_start *start) {
    if (start->timeout_s > 0)
        timeout_s = start->timeout_s;
    find_wisdom();
    for (int single = 0; single < 2; single++) {
        const fft_step precision = {.single = single};
        if (!EITHER(&precision, init_threads, )) {
            snprintf(start->text, sizeof start->text, "FFTW cannot start threads");
            return OM_PLUGIN_FAILED;
        }
        EITHER(&precision, plan_with_nthreads, start->threads);
        EITHER(&precision, import_wisdom_from_filename, wisdom_files[single]);
    }
    snprintf(start->text, sizeof start->text, "%s", fftwf_version + sizeof "fftw");
    return OM_PLUGIN_OK;
}

static const om_plugin_op ops[] = {SPECTRAL_OPS, {0}};

MODULE_BACKEND(.ops = ops, .start = start);
