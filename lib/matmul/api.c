#include <opmark/matmul.h>

#include <inttypes.h>

#include "core/floats.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/status.h"
#include "core/tensor.h"
#include "matmul/run.h"

static om_status check_kind(const om_tensor *tensor, const char *name, om_dtype dtype) {
    OM_TRY(om_check_on_cpu(tensor, name));
    if (tensor->dtype != dtype)
        return OM_FAIL(OM_ERROR_DTYPE, "%s holds %s, but a holds %s; they must have one dtype",
                       name, om_dtype_name(tensor->dtype), om_dtype_name(dtype));
    return OM_OK;
}

static om_status check_matrices(const om_tensor *tensor, const char *name) {
    if (tensor->rank < 2)
        return OM_FAIL(OM_ERROR_SHAPE, "%s has shape %s, but must have two axes or more", name,
                       om_format_shape(tensor->rank, tensor->shape).text);
    return OM_OK;
}

/* Whether the axes before the last `skipped` broadcast to those of `out`. */
static bool broadcasts(const om_tensor *tensor, const om_tensor *out, int skipped) {
    if (tensor->rank > out->rank)
        return false;
    for (int back = skipped + 1; back <= tensor->rank; back++) {
        const int64_t length = tensor->shape[tensor->rank - back];
        if (length != 1 && length != out->shape[out->rank - back])
            return false;
    }
    return true;
}

static om_status check_shapes(const om_tensor *out, const om_tensor *a, const om_tensor *b,
                              const om_tensor *bias) {
#define SHAPE(tensor) om_format_shape((tensor)->rank, (tensor)->shape).text
    OM_TRY(check_matrices(a, "a"));
    OM_TRY(check_matrices(b, "b"));
    OM_TRY(check_matrices(out, "out"));
    const int64_t *of_a = a->shape + a->rank - 2, *of_b = b->shape + b->rank - 2;
    const int64_t *of_out = out->shape + out->rank - 2;
    if (of_a[1] != of_b[0])
        return OM_FAIL(OM_ERROR_SHAPE,
                       "a has shape %s and b has shape %s, but a must have as many columns as b "
                       "has rows",
                       SHAPE(a), SHAPE(b));
    if (of_out[0] != of_a[0] || of_out[1] != of_b[1])
        return OM_FAIL(OM_ERROR_SHAPE,
                       "out has shape %s, but its last two lengths must be %" PRId64
                       " and %" PRId64,
                       SHAPE(out), of_a[0], of_b[1]);
    if (!broadcasts(a, out, 2) || !broadcasts(b, out, 2))
        return OM_FAIL(OM_ERROR_SHAPE,
                       "the leading axes of a, of shape %s, and of b, of shape %s, must broadcast "
                       "to those of out, of shape %s",
                       SHAPE(a), SHAPE(b), SHAPE(out));
    if (bias && !broadcasts(bias, out, 0))
        return OM_FAIL(OM_ERROR_SHAPE, "bias has shape %s, which does not broadcast to out's %s",
                       SHAPE(bias), SHAPE(out));
    return OM_OK;
#undef SHAPE
}

static om_status check_input(const om_tensor *tensor, const char *name, om_dtype dtype,
                             const om_extent *written) {
    om_extent extent;
    OM_TRY(om_check_layout(tensor, name, &extent));
    OM_TRY(om_check_data(tensor->data, OM_UINT8, name, &extent)); /* any address will do */
    OM_TRY(check_kind(tensor, name, dtype));
    return om_check_disjoint(written, "out", &extent, name);
}

om_status om_matmul(const om_tensor *out, const om_tensor *a, const om_tensor *b,
                    const om_tensor *bias, const om_matmul_options *options) {
    om_extent written;
    om_isa isa;
    OM_TRY(om_check_output(out, "out", &written));
    if (!a)
        return OM_FAIL(OM_ERROR_ARGUMENT, "a is null");
    const om_dtype dtype = a->dtype;
    OM_TRY(check_input(a, "a", dtype, &written));
    if (dtype != OM_FLOAT32 && dtype != OM_BFLOAT16 && dtype != OM_FLOAT16)
        return OM_FAIL(OM_ERROR_DTYPE, "a holds %s, but matmul takes float32, bfloat16 or float16",
                       om_dtype_name(dtype));
    OM_TRY(check_input(b, "b", dtype, &written));
    if (bias)
        OM_TRY(check_input(bias, "bias", dtype, &written));
    OM_TRY(check_kind(out, "out", dtype));
    OM_TRY(check_shapes(out, a, b, bias));
    const int max_threads = options ? options->max_threads : 0;
    OM_TRY(om_check_max_threads(max_threads));
    OM_TRY(om_get_isa(&isa));
    if (written.elements == 0)
        return om_use_method("empty");

    matmul_problem problem;
    om_matmul_describe(&problem, out, a, b, bias);
    const int limit = om_limit_threads(max_threads);
    const om_status status = om_matmul_run(&problem, isa);
    om_restore_thread_limit(limit);
    return status;
}
