#include "ops/shared/quantization.h"

#include <inttypes.h>

#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"

static const char *const scale_names[] = {"scale", "other_scale"};
static const char *const zero_point_names[] = {"zero_point", "other_zero_point"};

coding coding_of(const bench_case *c, int side) {
    const char *type = side && case_has(c, "other_dtype") ? "other_dtype" : "dtype";
    coding found = case_is(c, type, "quint8")  ? (coding){OM_UINT8, 0, UINT8_MAX}
                   : case_is(c, type, "qint8") ? (coding){OM_INT8, INT8_MIN, INT8_MAX}
                                               : (coding){OM_INT32, INT32_MIN, INT32_MAX};
    found.scale = (float)case_real(c, scale_names[side]);
    found.zero_point = case_int(c, zero_point_names[side]);
    return found;
}

bool check_coding(const bench_case *c, int side, fault *why) {
    const coding is = coding_of(c, side);
    if (!(is.scale > 0 && isfinite(is.scale)))
        return REFUSE(why, "%s is %g, but must be positive and finite in float32",
                      scale_names[side], case_real(c, scale_names[side]));
    return ((double)is.zero_point >= is.lowest && (double)is.zero_point <= is.highest) ||
           REFUSE(why, "%s is %" PRId64 ", but must be from %.0f to %.0f", zero_point_names[side],
                  is.zero_point, is.lowest, is.highest);
}

void fill_quantized(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed,
                    double centre, double width) {
    const om_tensor *view = &c->inputs[input].view;
    const coding is = coding_of(c, input);
    static double values[WINDOW];
    for (int64_t done = 0; done < count; done += WINDOW) {
        const int64_t length = window_at(done, count), at = first + done;
        for (int64_t k = 0; k < length; k++) {
            const float real =
                (float)(centre + (uniform_at(seed, (uint64_t)(at + k)) - 0.5) * width);
            values[k] = view->dtype == OM_FLOAT32 ? real : code_of(&is, real / is.scale);
        }
        elements_from_reals(view->dtype, values, length,
                            (char *)view->data + at * (int64_t)om_dtype_size(view->dtype));
    }
}

double base_scale(const bench_case *c) {
    return farther_from(case_real(c, "scale"), 0.375, 0.75);
}

short_text base_coding(const bench_case *c) {
    return text_short("scale=%g/zero_point=%g", base_scale(c),
                      farther_from(case_real(c, "zero_point"), 3, 29));
}
