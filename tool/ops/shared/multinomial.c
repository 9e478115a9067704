#include "ops/shared/multinomial.h"

#include <inttypes.h>
#include <math.h>

#include "model/elements.h"
#include "model/values.h"

/* The most that either pass's check keeps: five doubles. */
enum { CHECK_BYTES_PER_CLASS = 40 };

/* How many classes the dtype of the draws can tell apart. */
static double most_classes(om_dtype dtype) {
    const int precision = float_format_of(dtype).precision;
    return precision           ? ldexp(1, precision) + 1
           : dtype == OM_UINT8 ? 256
           : dtype == OM_INT32 ? 0x1p31
                               : 0x1p63;
}

static om_dtype default_probs_dtype(const bench_case *c) {
    return case_dtype(c, "dtype") == OM_FLOAT64 ? OM_FLOAT64 : OM_FLOAT32;
}

bool multinomial_read_shapes(bench_case *c, multinomial_shapes *of, fault *why) {
    of->probs_dtype =
        case_has(c, "probs_dtype") ? case_dtype(c, "probs_dtype") : default_probs_dtype(c);
    if (of->probs_dtype == default_probs_dtype(c))
        json_object_del(c->params, "probs_dtype");
    of->probs_rank = case_ints(c, "probs", of->probs);
    of->classes = of->probs_rank ? of->probs[of->probs_rank - 1] : 0;
    if (of->classes == 0)
        return REFUSE(why, "probs needs at least one class on its last axis");
    const om_dtype dtype = case_dtype(c, "dtype");
    if ((double)of->classes > most_classes(dtype))
        return REFUSE(why, "probs has %" PRId64 " classes, but dtype %s can number only %.0f",
                      of->classes, om_dtype_name(dtype), most_classes(dtype));
    const int leading = case_ints(c, "probs", of->drawn) - 1;
    of->drawn_rank = leading + case_ints(c, "shape", of->drawn + leading);
    if (of->drawn_rank > OM_MAX_RANK)
        return REFUSE(why, "probs and shape give the draws %d axes, but the limit is %d",
                      of->drawn_rank, OM_MAX_RANK);
    c->degenerate = of->classes == 1;
    c->check_bytes = (int64_t)fmin((double)of->classes * CHECK_BYTES_PER_CLASS, 0x1p60);
    return true;
}

bool multinomial_add_probs(bench_case *c, const multinomial_shapes *of, fault *why) {
    if (!case_add_tensor(
            c, &(tensor_spec){"probs", TENSOR_INPUT, of->probs_dtype, of->probs_rank, of->probs},
            why))
        return false;
    c->inputs[c->input_count - 1].group = of->classes;
    return true;
}

static double weight_at(int64_t row, int64_t label, int64_t classes, uint64_t seed) {
    const double u = uniform_at(seed, (uint64_t)(row * classes + label));
    return is_impossible(row, label, classes) ? 0 : u * u + 0x1p-6;
}

void multinomial_fill_probs(const case_tensor *probs, int64_t first, int64_t count, uint64_t seed) {
    const int64_t classes = classes_of(probs);
    for (int64_t row = first / classes; row < (first + count) / classes; row++) {
        double total = 0;
        for (int64_t label = 0; label < classes; label++)
            total += weight_at(row, label, classes, seed);
        for (int64_t label = 0; label < classes; label++)
            fill_one(probs, row * classes + label, weight_at(row, label, classes, seed) / total);
    }
}

json_t *multinomial_opperf_inputs(const bench_case *c) {
    return json_pack("{sO sO sO sn}", "data", json_object_get(c->params, "probs"), "shape",
                     json_object_get(c->params, "shape"), "dtype",
                     json_object_get(c->params, "dtype"), "probs");
}
