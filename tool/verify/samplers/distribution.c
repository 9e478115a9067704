#include "verify/samplers/distribution.h"

#include <float.h>
#include <math.h>

#include "model/elements.h"
#include "verify/samplers/special.h"

static const double TAIL_EXPONENT = 70;
/* Covers methods that start from 23 or 24 random bits, and the error of the functions here. */
static const double SLACK = 0x1p-20;
/* In steps of the dtype. Its values must be fewer than the bins, also across a power of two. */
static const double WIDEST_NARROW = 32;

double rounded_to(om_dtype dtype, double value) {
    _Alignas(double) unsigned char element[sizeof(double)];
    if (!(fabs(value) < float_format_of(dtype).overflow))
        return copysign(INFINITY, value);
    elements_from_reals(dtype, &value, 1, element);
    elements_to_reals(dtype, element, 1, &value);
    return value;
}

double rounded_up_to(om_dtype dtype, double value) {
    const float_format format = float_format_of(dtype);
    const double spacing = float_spacing(&format, value);
    return ceil(value / spacing) * spacing;
}

double value_after(om_dtype dtype, double value) {
    return rounded_up_to(dtype, nextafter(value, INFINITY));
}

static double rounded_down_to(om_dtype dtype, double value) {
    return -rounded_up_to(dtype, -value);
}

static double leeway(const distribution *self, double x) {
    if (self->whole && x < self->exact_below)
        return 0;
    return self->rounding * fabs(self->origin) + self->rounding * fabs(x - self->origin) +
           self->underflow;
}

/* Float16 is made in float32 and rounded twice at most; the others take a few operations. */
static distribution with_leeway(distribution self, om_dtype dtype) {
    const int precision = float_format_of(dtype).precision;
    self.rounding = dtype == OM_FLOAT16 ? 0x1p-10 : ldexp(8, -precision);
    self.underflow = dtype == OM_FLOAT16 ? 0x1p-24 : 2 * float_format_of(dtype).smallest_normal;
    self.exact_below = ldexp(1, precision);
    self.slack = SLACK;
    self.dtype = dtype;
    self.constant = self.lowest == self.highest;
    return self;
}

static distribution with_open_ends(distribution self, double least) {
    self.lowest = fmax(self.lowest - leeway(&self, self.lowest), least);
    self.highest += leeway(&self, self.highest);
    if (self.whole) {
        self.lowest = ceil(self.lowest);
        self.highest = floor(self.highest);
    }
    return self;
}

static double uniform_below(const distribution *self, double x) {
    return fmin(fmax((x - self->a) / (self->b - self->a), 0), 1);
}

distribution distribution_uniform(om_dtype dtype, double low, double high) {
    const double first = rounded_to(dtype, low);
    distribution self = with_leeway((distribution){uniform_below, low, high, .origin = low}, dtype);
    self.lowest = fmin(low, first);
    self.highest = fmax(nextafter(high, -INFINITY), first);
    self.constant = !(value_after(dtype, first) <= self.highest);
    const float_format format = float_format_of(dtype);
    const double size = fmax(fabs(low), fabs(high));
    self.narrow = high - low <= WIDEST_NARROW * float_spacing(&format, size);
    self.crowding = 1 + fabs(low) / (high - low);
    /* Draws that round up to `high` have to go somewhere else. */
    if (!self.narrow)
        self.slack += self.rounding * size / (high - low);
    return self;
}

static double share_below(double x, double from, double to) {
    return x <= from ? 0 : x >= to ? 1 : (x - from) / (to - from);
}

/* A sampler may round its bounds first, or end at the last value. It then rounds a draw down or to
 * nearest, and clamps it or sends `high` to `low`. Places count from `low`, which is exact. */
static chance narrow_chance_below(const distribution *self, double x) {
    const om_dtype dtype = self->dtype;
    const double low = self->a, width = self->b - low;
    const double value = rounded_down_to(dtype, x), last = rounded_down_to(dtype, self->highest);
    if (value < self->lowest || value >= last)
        return value >= last ? (chance){1, 1} : (chance){0, 0};
    const double next = value_after(dtype, value) - low, middle = (value - low + next) / 2;
    const double past_last = (last - low + (value_after(dtype, last) - low)) / 2;
    const double moved = rounded_to(dtype, low) - low, end = rounded_to(dtype, self->b) - low;
    const double early_start = fmin(moved, 0), late_start = rounded_up_to(dtype, low) - low;
    const double early_end = fmin(width + early_start, end);
    const double late_end = fmax(width + fmax(moved, 0), end);
    const double error = self->rounding * width + (dtype == OM_FLOAT16 ? 0 : self->underflow);

    const double clamped = share_below(middle - error, late_start, late_end);
    const double rounded_down = share_below(next + error, early_start, early_end);
    const double shortened = share_below(middle + error, early_start, last - low);
    const double wrapped = share_below(middle + error, early_start, early_end) + 1 -
                           share_below(past_last - error, late_start, late_end);
    const double most = fmax(rounded_down, fmax(shortened, wrapped));
    return (chance){fmax(clamped - self->slack, 0), fmin(most + self->slack, 1)};
}

static double scaled_normal_below(const distribution *self, double x) {
    return normal_below((x - self->a) / self->b);
}

distribution distribution_normal(om_dtype dtype, double mean, double deviation) {
    const double reach = sqrt(2 * TAIL_EXPONENT) * deviation;
    const distribution self = {.below = scaled_normal_below,
                               .a = mean,
                               .b = deviation,
                               .lowest = mean - reach,
                               .highest = mean + reach,
                               .origin = mean,
                               .crowding = 0.25 + 0.4 * fabs(mean) / deviation};
    return with_open_ends(with_leeway(self, dtype), -INFINITY);
}

/* Bernstein's bounds on a gamma or Poisson variable of unit scale. */
static double least_around(double mean) {
    return fmax(mean - sqrt(2 * TAIL_EXPONENT) * sqrt(mean), 0);
}

static double most_around(double mean) {
    return mean > 0 ? mean + sqrt(2 * TAIL_EXPONENT) * sqrt(mean) + TAIL_EXPONENT : 0;
}

static double scaled_gamma_below(const distribution *self, double x) {
    return gamma_below(self->a, x / self->b);
}

distribution distribution_gamma(om_dtype dtype, double shape, double scale) {
    distribution self = with_leeway((distribution){scaled_gamma_below, shape, scale,
                                                   .lowest = least_around(shape) * scale,
                                                   .highest = most_around(shape) * scale},
                                    dtype);
    self.crowding = sqrt(shape / (2 * M_PI)); /* by Stirling's bound on the gamma function */
    /* A draw can underflow before it is scaled. */
    const double smallest = dtype == OM_FLOAT64 ? DBL_MIN : FLT_MIN;
    self.underflow = fmax(self.underflow, 2 * smallest * scale);
    return with_open_ends(self, 0);
}

static double poisson_below(const distribution *self, double x) {
    return 1 - gamma_below(x + 1, self->a);
}

distribution distribution_poisson(om_dtype dtype, double mean) {
    const distribution self = {poisson_below, mean, .lowest = least_around(mean),
                               .highest = most_around(mean), .whole = true};
    return with_open_ends(with_leeway(self, dtype), 0);
}

static double gamma_poisson_below(const distribution *self, double x) {
    return beta_below(self->a, x + 1, 1 / (1 + self->b), self->b / (1 + self->b));
}

distribution distribution_gamma_poisson(om_dtype dtype, double shape, double scale) {
    const distribution self = {.below = gamma_poisson_below,
                               .a = shape,
                               .b = scale,
                               .lowest = least_around(least_around(shape) * scale),
                               .highest = most_around(most_around(shape) * scale),
                               .whole = true};
    return with_open_ends(with_leeway(self, dtype), 0);
}

static double integers_below(const distribution *self, double x) {
    return (x + 1) / self->a;
}

distribution distribution_integers(double count) {
    return with_leeway((distribution){integers_below, count, .highest = count - 1, .whole = true},
                       OM_FLOAT64);
}

static double classes_below(const distribution *self, double x) {
    return self->sums[(int64_t)x];
}

distribution distribution_classes(const double *sums, int64_t classes, om_dtype probs_dtype) {
    distribution self = with_leeway((distribution){classes_below, .sums = sums,
                                                   .highest = (double)(classes - 1), .whole = true},
                                    OM_FLOAT64);
    /* A sampler may add the probabilities up in their own dtype. */
    self.slack += ldexp((double)classes, -float_format_of(probs_dtype).precision);
    return self;
}

double distribution_below(const distribution *self, double x) {
    x = self->whole ? floor(x) : x;
    return x < self->lowest ? 0 : x >= self->highest ? 1 : self->below(self, x);
}

chance distribution_chance_below(const distribution *self, double x) {
    if (self->narrow)
        return narrow_chance_below(self, x);
    const double shift = leeway(self, x), least = distribution_below(self, x - shift);
    const double most = shift > 0 ? distribution_below(self, x + shift) : least;
    return (chance){fmax(least - self->slack, 0), fmin(most + self->slack, 1)};
}
