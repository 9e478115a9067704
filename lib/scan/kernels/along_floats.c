/* The kernels along the axis for floats that are narrower than float64.
 *
 * They are summed in float64, which has so many more bits that a sum of a thousand of them is
 * nearly always exact, and window.h may then form it in any order. So a line is cut into groups of
 * SCAN_GROUP elements, counted from its start. With the base S for the sum before a group,
 *
 *     result[i] = S + (x[0] + ... + x[i]).
 *
 * The bracket is exact, and only the addition of S rounds. Rounding is monotone, so the results
 * never decrease over non-negative terms, and stay the same over zeros. The last result of a
 * group, still in float64, is the next group's S.
 *
 * A group that fails the test of exactness.h, or whose terms differ greatly in size from S (see
 * `dwarfs`), is added in order by the kernel across the axis. Either way the results depend only on
 * the group's terms and on S, which is why neither the instruction set nor the number of threads
 * changes them.
 *
 * Dry runs let threads share one long line; see ../segments.c and ../staggered.c.
 *
 * The other scan kernels limit the width of their vectors with VEC_MAX_BYTES (simd/vec.h). This
 * file does not, because on Zen 5, 512-bit vectors make up for the cost of the exactness test. */
#include <math.h>

#include "scan/kernels/exactness.h"
#include "scan/kernels/group.h"
#include "scan/kernels/quick.h"
#include "scan/kernels/totals.h"

extern const scan_kernels OM_PER_ISA(om_scan_across);

typedef struct kernel_spec {
    scan_pair pair;
    om_dtype dtype;
    /* scan_one_way in the block's direction. Inlining it as well would double the compile time. */
    void (*scan_exactly)(const scan_block *block, const group *g, scan_exponents terms);
} kernel_spec;

/* 2^exponent, built from its bits. */
INLINE double power_of_two(int exponent) {
    return (scan_sum){.integer = (uint64_t)(exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)}.real;
}

/* Whether S and the largest term differ in size by more than SCAN_MAX_RATIO, either way. A sum in
 * order then loses low bits that the exact bracket would keep. If the large value cancels later,
 * the two results differ visibly, so such a group is added in order. */
INLINE bool dwarfs(double sum, scan_exponents terms) {
    const double ratio = fabs(sum) * power_of_two(-terms.greatest);
    const bool zeros = terms.least > terms.greatest;
    return (ratio > SCAN_MAX_RATIO || ratio < 1 / SCAN_MAX_RATIO) && !zeros && sum != 0 &&
           isfinite(sum);
}

INLINE bool may_reorder(const scan_sum *sums, int channels, scan_exponents terms, om_dtype dtype) {
    bool may = adds_exactly(terms, dtype);
    for (int channel = 0; channel < channels; channel++)
        may &= !dwarfs(sums[channel].real, terms);
    return may;
}

/* Adds the group that starts at element `first` of a line. */
static void add_in_order(const scan_block *block, int64_t line, int64_t first, scan_sum *sums,
                         scan_pair pair) {
    const int64_t channels = block->channels.length;
    scan_block part = *block;
    om_scan_cut(&part, &part.lines, line, 1);
    om_scan_cut(&part, &part.axis, first / channels, SCAN_GROUP / channels);
    part.sums = sums;
    part.stream = false;
    OM_PER_ISA(om_scan_across).of_pair[pair](&part);
}

INLINE int exponent_of(double size) {
    return (int)((scan_sum){size}.integer >> (DBL_MANT_DIG - 1)) - (DBL_MAX_EXP - 1);
}

/* Whether adding S does not round either. A group adds less than `reach`, so no result is as large
 * as |S| + reach. It is enough that S and the terms are multiples of the last bit of that bound. */
INLINE bool base_adds_exactly(double sum, double reach, scan_exponents terms, om_dtype dtype) {
    const double size = fabs(sum);
    const int exponent = exponent_of(size + reach);
    const double power = power_of_two(exponent);
    return isfinite(sum) && exponent - DBL_MANT_DIG <= terms.least - digits_of(dtype) &&
           (size >= power || (size + power) - power == size);
}

/* In a long line, S soon outgrows what one group can add to it, which is `reach`. All of the
 * group's results then have one sign and one exponent e, and a single addition rounds them to p
 * bits:
 *
 *     rounder = 2^(e + 53 - p) + (the sign and exponent fields of the results) * 2^(e + 1 - p)
 *
 * The last bit of this float64 has the weight of the results' last bit, so the low 16 bits of
 * sum + rounder are the result. Returns 0 if the results may differ in sign or exponent. */
INLINE double find_rounder(double sum, double reach, om_dtype dtype) {
    const int digits = digits_of(dtype), bias = greatest_exponent(dtype);
    if (fabs(sum) - reach < power_of_two(1 - bias))
        return 0;
    const int exponent = exponent_of(fabs(sum) - reach);
    const bool overflows = exponent > bias;
    if (!overflows && fabs(sum) + reach >= power_of_two(exponent + 1))
        return 0;
    /* A sum's leading bit adds one to the exponent field. Past the range, the rounder is so large
     * that no sum changes it, and its field is that of infinity. */
    const int field = overflows ? 2 * bias + 1 : exponent + bias - 1;
    scan_sum rounder = {
        power_of_two(overflows ? DBL_MAX_EXP - 1 : exponent + DBL_MANT_DIG - digits)};
    rounder.integer |= (uint64_t)field << (digits - 1) | (sum < 0 ? 1ULL << 63 | 1 << 15 : 0);
    return rounder.real;
}

INLINE bool has_own_loop(group_options opt, int channels) {
    return SPECIALISES && opt.order.channels == channels && !opt.exclusive;
}

/* An inclusive scan of one channel, or of complex64, gets a loop in which the options are
 * constants. All the loops give the same bits. */
INLINE void scan_one_way(const scan_block *block, group g, scan_exponents terms, bool backward,
                         om_dtype dtype) {
    const group_options any = {.dtype = dtype,
                               .order = {true, backward, (int)block->channels.length},
                               .exclusive = block->exclusive,
                               .stream = block->stream && dtype == OM_FLOAT32};
    const bool is_usual = has_own_loop(any, 1);
    const scan_order usual = {true, backward, 1};
    const double sum = g.sums->real, reach = power_of_two(terms.greatest + 1 + LOG2_GROUP);
    const bool carries = is_usual && base_adds_exactly(sum, reach, terms, dtype);
    const group_options carried = {dtype, usual, .mode = BASE_CARRIED};
    if (is_usual && dtype == OM_FLOAT32) {
        if (carries && any.stream)
            scan_group(g, (group_options){dtype, usual, BASE_CARRIED, .stream = true});
        else if (carries)
            scan_group(g, carried);
        else if (any.stream)
            scan_group(g, (group_options){dtype, usual, BASE_ADDED, .stream = true});
        else
            scan_group(g, (group_options){dtype, usual, .mode = BASE_ADDED});
    } else if (dtype == OM_FLOAT32 && has_own_loop(any, 2)) {
        scan_group(g, (group_options){dtype, {true, backward, 2}, .stream = any.stream});
    } else if (carries && terms_are_quick(terms, dtype) && sum_is_quick(sum)) {
        g.rounder = rounds_quickly(carried) ? 0 : find_rounder(sum, reach, dtype);
        if (g.rounder != 0)
            scan_group(g, (group_options){dtype, usual, .mode = BASE_CARRIED_ONE_EXPONENT});
        else
            scan_group(g, carried);
    } else {
        scan_group(g, any);
    }
}

INLINE scan_run group_at(const scan_block *block, int64_t line, int64_t first, om_dtype dtype) {
    const int64_t size = block->axis.length * block->channels.length;
    return run_of(block, line, first, om_min(SCAN_GROUP, size - first), dtype, dtype);
}

/* Finds a group's totals and exponents, which need no S. */
INLINE scan_summary summarise(const scan_block *block, int64_t first, om_dtype dtype) {
    const scan_order order = {true, block->axis.in < 0, (int)block->channels.length};
    scan_summary summary = {0};
    const scan_run run = group_at(block, 0, first, dtype);
    if (OCTET_HAS_QUICK_FORM && dtype != OM_FLOAT32) {
        summary.exponents =
            exponents_of(add_totals(summary.totals, run, dtype, order, true), dtype);
        if (terms_are_quick(summary.exponents, dtype))
            return summary;
        summary = (scan_summary){0};
    }
    summary.exponents = exponents_of(add_totals(summary.totals, run, dtype, order, false), dtype);
    return summary;
}

/* Advances the sums past whole groups. Without sums, it only fills in the summaries. */
INLINE void run_dry(const scan_block *block, kernel_spec spec) {
    const int channels = (int)block->channels.length;
    OM_ASSERT(block->axis.length * channels % SCAN_GROUP == 0 && (block->sums || block->summaries));
    for (int64_t k = 0; k < block->axis.length * channels / SCAN_GROUP; k++) {
        const scan_summary summary = block->sums && block->summaries
                                         ? block->summaries[k]
                                         : summarise(block, k * SCAN_GROUP, spec.dtype);
        if (!block->sums)
            block->summaries[k] = summary;
        else if (!may_reorder(block->sums, channels, summary.exponents, spec.dtype))
            add_in_order(block, 0, k * SCAN_GROUP, block->sums, spec.pair);
        else
            for (int channel = 0; channel < channels; channel++)
                block->sums[channel].real += summary.totals[channel].real;
    }
}

enum { GROUPS_AFTER_ZERO = 16 };

/* A rough test that fails is repeated in full. After one that met a zero, more zeros are likely, so
 * `pause` counts the groups that get only the full test. */
INLINE scan_exponents test_group(scan_run run, float *widened, int *pause, om_dtype dtype) {
    if (dtype == OM_FLOAT32 && run.count == SCAN_GROUP && --*pause < 0) {
        const scan_exponents bounds = inspect_roughly(run.in);
        *pause = bounds.least < -greatest_exponent(dtype) ? GROUPS_AFTER_ZERO : 0;
        if (*pause == 0 && adds_exactly(bounds, dtype))
            return bounds;
    }
    return inspect(run.in, run.count, widened, dtype);
}

/* Scans the group at `first`. `tested` is that group before as_inclusive shortened the line, so
 * that doing so changes no bit. */
INLINE void scan_group_at(const scan_block *block, int64_t line, int64_t first, scan_run tested,
                          scan_sum *sums, int *pause, kernel_spec spec) {
    _Alignas(OM_CACHE_LINE) float widened[SCAN_GROUP];
    const om_dtype dtype = spec.dtype;
    const int channels = (int)block->channels.length;
    const scan_run run = group_at(block, line, first, dtype);
    if (tested.count < SCAN_STEP) {
        add_in_order(block, line, first, sums, spec.pair);
        return;
    }
    const scan_exponents terms = block->summaries && dtype == OM_FLOAT32
                                     ? block->summaries[first / SCAN_GROUP].exponents
                                     : test_group(tested, widened, pause, dtype);
    const float *floats = dtype == OM_FLOAT32
                              ? (const float *)run.in
                              : widened + (run.in - tested.in) / element_bytes(dtype);
    const group g = {floats, run, sums, 0};
    if (!may_reorder(sums, channels, terms, dtype))
        add_in_order(block, line, first, sums, spec.pair);
    else
        spec.scan_exactly(block, &g, terms);
}

/* An exclusive scan is a row of zeros, and then the inclusive scan of all rows but the last. */
static scan_block as_inclusive(const scan_block *block) {
    scan_block rest = *block;
    for (int64_t line = 0; line < block->lines.length; line++)
        memset(block->out + line * block->lines.out, 0, (size_t)om_abs(block->axis.out));
    rest.out += block->axis.out;
    rest.axis.length--;
    rest.exclusive = false;
    return rest;
}

INLINE void scan_lines(const scan_block *block, kernel_spec spec) {
    const int64_t channels = block->channels.length;
    if (block->axis.length * channels < SCAN_STEP) {
        OM_PER_ISA(om_scan_across).of_pair[spec.pair](block);
        return;
    }
    if (!block->out) {
        run_dry(block, spec);
        return;
    }
    const bool shifts = block->exclusive && !block->sums && block->out != block->in;
    const scan_block scanned = shifts ? as_inclusive(block) : *block;
    int pause = 0;
    for (int64_t line = 0; line < block->lines.length; line++) {
        scan_sum own_sums[SCAN_MAX_INTERLEAVED] = {0};
        scan_sum *sums = block->sums ? block->sums : own_sums;
        for (int64_t first = 0; first < scanned.axis.length * channels; first += SCAN_GROUP)
            scan_group_at(&scanned, line, first, group_at(block, line, first, spec.dtype), sums,
                          &pause, spec);
    }
    if (block->stream)
        vec_stream_fence();
}

#define DEFINE_KERNEL(name, dtype, same)                                                        \
    static void exactly_##name(const scan_block *block, const group *g, scan_exponents terms) { \
        if (block->axis.in < 0)                                                                 \
            scan_one_way(block, *g, terms, true, dtype);                                        \
        else                                                                                    \
            scan_one_way(block, *g, terms, false, dtype);                                       \
    }                                                                                           \
    static void along_##name(const scan_block *block) {                                         \
        scan_lines(block, (kernel_spec){SCAN_##name, dtype, exactly_##name});                   \
    }
SCAN_NARROW_FLOAT_PAIRS(DEFINE_KERNEL)

#define LIST_KERNEL(name, in, out) [SCAN_##name] = along_##name,
const scan_kernels OM_PER_ISA(om_scan_along_floats) = {
    .of_pair = {SCAN_NARROW_FLOAT_PAIRS(LIST_KERNEL)}};
