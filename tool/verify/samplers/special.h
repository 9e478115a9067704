/* The distribution functions behind the distributions, with an absolute error below 1e-7. */
#ifndef TOOL_SPECIAL_H
#define TOOL_SPECIAL_H

double normal_below(double z);

/* The regularised incomplete gamma function P(shape, x). */
double gamma_below(double shape, double x);

/* The regularised incomplete beta function I_x(a, b). The caller gives y = 1 - x too, because
 * either may be too close to 1 to tell the other. */
double beta_below(double a, double b, double x, double y);

#endif
