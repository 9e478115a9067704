#include "verify/samplers/special.h"

#include <math.h>

/* Series converge slowly beyond these sizes, where limiting forms are as exact as is needed. */
static const double LARGE_GAMMA_SHAPE = 1e5, LARGE_BETA_SHAPE = 1e6, LOPSIDED_RATIO = 1e6;
static const double CONVERGED = 1e-14;
enum { MAX_TERMS = 100000 };

double normal_below(double z) {
    return erfc(-z * M_SQRT1_2) / 2;
}

/* ln(x^a e^-x / Gamma(a)). For large a, Stirling's series cancels the large terms exactly. */
static double log_gamma_kernel(double a, double x) {
    if (a < 100)
        return a * log(x) - x - lgamma(a);
    const double excess = (x - a) / a;
    return a * (log1p(excess) - excess) + log(a / (2 * M_PI)) / 2 - 1 / (12 * a) +
           1 / (360 * a * a * a);
}

/* b0 + a1 / (b1 + a2 / (b2 + ...)), evaluated from the front by Lentz's method. */
typedef struct fraction {
    double value, upper, lower;
} fraction;

static double nonzero(double value) {
    return fabs(value) < 1e-300 ? 1e-300 : value;
}

static fraction fraction_start(double b0) {
    return (fraction){nonzero(b0), nonzero(b0), 0};
}

/* Returns the relative change. */
static double fraction_extend(fraction *f, double a, double b) {
    f->upper = nonzero(b + a / f->upper);
    f->lower = 1 / nonzero(b + a * f->lower);
    f->value *= f->upper * f->lower;
    return fabs(f->upper * f->lower - 1);
}

double gamma_below(double shape, double x) {
    if (x <= 0)
        return 0;
    if (shape > LARGE_GAMMA_SHAPE) /* Wilson and Hilferty: the cube root is nearly normal */
        return normal_below((expm1(log1p((x - shape) / shape) / 3) + 1 / (9 * shape)) *
                            sqrt(9 * shape));
    const double kernel = exp(log_gamma_kernel(shape, x));
    if (x < shape + 1) {
        double sum = 1, term = 1;
        for (int k = 1; term > CONVERGED * sum; k++) {
            term *= x / (shape + k);
            sum += term;
        }
        return kernel / shape * sum;
    }
    fraction tail = fraction_start(x + 1 - shape);
    for (int k = 1; k < MAX_TERMS; k++)
        if (fraction_extend(&tail, k * (shape - k), x + 2 * k + 1 - shape) < CONVERGED)
            break;
    return 1 - kernel / tail.value;
}

/* For x below the mean, where it converges. */
static double beta_by_fraction(double a, double b, double x, double y) {
    fraction f = fraction_start(1);
    for (int k = 0; k < MAX_TERMS; k++) {
        const double base = a + 2 * k;
        const double odd = -(a + k) * (a + b + k) * x / (base * (base + 1));
        const double even = (k + 1) * (b - k - 1) * x / ((base + 1) * (base + 2));
        const double change = fraction_extend(&f, odd, 1);
        if (change + fraction_extend(&f, even, 1) < CONVERGED)
            break;
    }
    const double total = a + b;
    return exp(log_gamma_kernel(a, total * x) + log_gamma_kernel(b, total * y) -
               log_gamma_kernel(total, total)) /
           (a * f.value);
}

/* A normal distribution corrected for skew. */
static double beta_by_moments(double a, double b, double x, double y) {
    const double z = (x * b - y * a) / sqrt(a * b / (a + b + 1));
    const double skew = 2 * (b - a) / sqrt(a * b * (a + b));
    return normal_below(z) - skew / 6 * (z * z - 1) * exp(-z * z / 2) / sqrt(2 * M_PI);
}

/* For b far above a, -ln(1 - x) follows a gamma distribution. */
static double beta_by_gamma(double a, double b, double x, double y) {
    return gamma_below(a, -(b + (a - 1) / 2) * (x < 0.5 ? log1p(-x) : log(y)));
}

double beta_below(double a, double b, double x, double y) {
    if (x <= 0 || y <= 0)
        return x > 0;
    if (fmin(a, b) > LARGE_BETA_SHAPE)
        return beta_by_moments(a, b, x, y);
    if (b > LOPSIDED_RATIO * fmax(a, 1))
        return beta_by_gamma(a, b, x, y);
    if (a > LOPSIDED_RATIO * fmax(b, 1))
        return 1 - beta_by_gamma(b, a, y, x);
    return x * (b + 1) < y * (a + 1) ? beta_by_fraction(a, b, x, y)
                                     : 1 - beta_by_fraction(b, a, y, x);
}
