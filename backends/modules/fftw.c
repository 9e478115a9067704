/* FFTW, with measured plans. FFTW is under the GPL, so this module is only ever built where it is
 * used, and nothing else links to it. */
#include <fftw3.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spectral/steps.h"

static const double PLANNING_SECONDS = 2;

/* Calls the function of the step's precision. */
#define EITHER(step, name, ...) \
    ((step)->single ? fftwf_##name(__VA_ARGS__) : fftw_##name(__VA_ARGS__))
#define EITHER_PLAN(step, name, ...) \
    ((step)->single ? (void *)fftwf_##name(__VA_ARGS__) : (void *)fftw_##name(__VA_ARGS__))

const bool fft_library_scales = false;

/* By precision, double first; empty where there is no cache folder. */
static char wisdom_files[2][PATH_MAX];

/* Through a rename, so that a killed or a concurrent run cannot leave half a file. */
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

const char *fft_library_plan(fft_step *step, void *in, void *out, bool may_measure) {
    fftw_iodim64 axes[OM_MAX_RANK], batch[OM_MAX_RANK];
    convert(step->axes, step->rank, axes);
    convert(step->batch, step->batch_rank, batch);
    const unsigned flags = FFTW_MEASURE | (may_measure ? 0 : FFTW_WISDOM_ONLY) |
                           (step->may_destroy_input ? FFTW_DESTROY_INPUT : FFTW_PRESERVE_INPUT);
#define PROBLEM step->rank, axes, step->batch_rank, batch, in, out
    if (step->kind == STEP_COMPLEX)
        step->plan = EITHER_PLAN(step, plan_guru64_dft, PROBLEM,
                                 step->inverse ? FFTW_BACKWARD : FFTW_FORWARD, flags);
    else if (step->kind == STEP_TO_HALF)
        step->plan = EITHER_PLAN(step, plan_guru64_dft_r2c, PROBLEM, flags);
    else
        step->plan = EITHER_PLAN(step, plan_guru64_dft_c2r, PROBLEM, flags);
    if (may_measure)
        keep_wisdom(step);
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

/* Wisdom is worth something only on the machine that gathered it, and homes can be shared. */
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

static bool start(backend_start *start) {
    find_wisdom();
    for (int single = 0; single < 2; single++) {
        const fft_step precision = {.single = single};
        if (!EITHER(&precision, init_threads, )) {
            snprintf(start->text, sizeof start->text, "FFTW cannot start threads");
            return false;
        }
        EITHER(&precision, plan_with_nthreads, start->threads);
        EITHER(&precision, set_timelimit, PLANNING_SECONDS);
        EITHER(&precision, import_wisdom_from_filename, wisdom_files[single]);
    }
    snprintf(start->text, sizeof start->text, "%s", fftwf_version + sizeof "fftw");
    return true;
}

static const backend_op ops[] = {SPECTRAL_OPS, {0}};

OM_API const backend module_backend = {start, ops};
