/* The CDF of a row of weights. Groups of weights are summed in vectors, in an order that is the
 * same at every width; only the group that holds a draw is summed class by class. */
#include <math.h>

#include "random/kernels/params.h"

enum { SUMS = 8, SUM_VECTORS = SUMS / LANES64 };

INLINE double sum_group(const double *weights, int count, vf64 *least) {
    vf64 sums[SUM_VECTORS] = {{0}};
    for (int i = 0; i < count; i += SUMS) {
        UNROLL
        for (int v = 0; v < SUM_VECTORS; v++) {
            const vf64 part = load_up_to(weights + i + v * LANES64, count - i - v * LANES64);
            sums[v] += part;
            *least = f64_lesser(*least, part);
        }
    }
    double s[SUMS];
    memcpy(s, sums, sizeof s);
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
}

double KERNEL(sum_groups)(const double *weights, int count, int group, double sum, double *ends) {
    vi64 negative = {0};
    for (int i = 0; i < count; i += group) {
        vf64 least = {0};
        *ends++ = sum += sum_group(weights + i, count - i < group ? count - i : group, &least);
        negative |= least < 0;
    }
    return mask64_bits(negative) ? NAN : sum;
}

/* The two orders of summing round differently. The group's last class of any weight absorbs the
 * difference, so that a class of weight 0 never gets a share. */
void KERNEL(group_cdf)(const double *weights, int count, double start, double end, double total,
                       double *cdf) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        cdf[i] = sum += weights[i];
    for (int i = 0; i < count; i++) {
        const double running = start + cdf[i];
        cdf[i] = (cdf[i] < sum && running < end ? running : end) / total;
    }
}

int KERNEL(count_up_to)(const double *values, int count, double bound) {
    int found = 0;
    for (int i = 0; i < count; i++)
        found += values[i] <= bound;
    return found;
}

void KERNEL(take_logs)(double *values, int count) {
    for (int i = 0; i < count; i += LANES64) {
        const vf64 x = load_up_to(values + i, count - i);
        const vi64 subnormal = x < DBL_MIN;
        const vf64 log = f64_log(VEC_SELECT(subnormal, x * 0x1p54, x)) -
                         (vf64)((vi64)f64_splat(54 * 0.6931471805599453) & subnormal);
        const int lanes = count - i < LANES64 ? count - i : LANES64;
        vec_store_first(values + i, (vu8)log, (size_t)lanes * sizeof *values);
    }
}
