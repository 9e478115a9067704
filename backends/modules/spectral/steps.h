/* The four Fourier operators, built from the plans of a library that has complex and half-spectrum
 * transforms. Each module that uses this defines the names below that start with fft_library. */
#ifndef SPECTRAL_STEPS_H
#define SPECTRAL_STEPS_H

#include "backend.h"

typedef enum step_kind { STEP_COMPLEX, STEP_TO_HALF, STEP_FROM_HALF } step_kind;

/* `in` and `out` are strides, each in elements of its own tensor. */
typedef struct step_axis {
    int64_t length, in, out;
} step_axis;

/* One out-of-place transform. A half spectrum lies along the last of `axes`. */
typedef struct fft_step {
    step_kind kind;
    bool single, inverse;
    bool may_destroy_input;
    double scale;
    int rank, batch_rank;
    step_axis axes[OM_MAX_RANK], batch[OM_MAX_RANK];
    int threads;
    int step_count; /* of the case; its steps share the time for planning */
    void *plan;
    const char *method; /* how the plan was chosen */
} fft_step;

/* Whether the library's plans apply `scale`; if not, a separate pass does. */
extern const bool fft_library_scales;
/* Sets `plan` and `method` and returns null, or returns why it cannot. Only with `may_measure` does
 * it overwrite the arrays. */
const char *fft_library_plan(fft_step *step, void *in, void *out, bool may_measure);
bool fft_library_run(const fft_step *step, void *in, void *out);
void fft_library_release(fft_step *step);

enum { SPECTRAL_INVERSE = 1, SPECTRAL_HALF = 2 };

om_plugin_result spectral_prepare(om_plugin_call *call);
om_plugin_result spectral_run(om_plugin_call *call);
void spectral_release(om_plugin_call *call);

#define SPECTRAL_OP(name, tag) \
    { name, spectral_run, spectral_prepare, spectral_release, tag }
#define SPECTRAL_OPS                                                \
    SPECTRAL_OP("fftn", 0), SPECTRAL_OP("ifftn", SPECTRAL_INVERSE), \
        SPECTRAL_OP("rfftn", SPECTRAL_HALF),                        \
        SPECTRAL_OP("irfftn", SPECTRAL_INVERSE | SPECTRAL_HALF)

#endif
