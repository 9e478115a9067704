/* The public functions, and their checks. */
#include <opmark/activation.h>

#include "activation/run.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/status.h"

static om_status activate(activation function, const om_tensor *out, const om_tensor *x,
                          const om_activation_options *options) {
    const int max_threads = options ? options->max_threads : 0;
    om_extent written, read;
    OM_TRY(om_check_float_map(out, x, &written, &read));
    OM_TRY(om_check_max_threads(max_threads));
    if (read.elements == 0)
        return om_use_method("empty");
    const int limit = om_limit_threads(max_threads);
    const om_status status = om_activation_run(function, out, x);
    om_restore_thread_limit(limit);
    return status;
}

om_status om_gelu(const om_tensor *out, const om_tensor *x, const om_activation_options *options) {
    return activate(ACTIVATION_GELU, out, x, options);
}

om_status om_gelu_tanh(const om_tensor *out, const om_tensor *x,
                       const om_activation_options *options) {
    return activate(ACTIVATION_GELU_TANH, out, x, options);
}

om_status om_silu(const om_tensor *out, const om_tensor *x, const om_activation_options *options) {
    return activate(ACTIVATION_SILU, out, x, options);
}

om_status om_tanh(const om_tensor *out, const om_tensor *x, const om_activation_options *options) {
    return activate(ACTIVATION_TANH, out, x, options);
}

om_status om_sigmoid(const om_tensor *out, const om_tensor *x,
                     const om_activation_options *options) {
    return activate(ACTIVATION_SIGMOID, out, x, options);
}
