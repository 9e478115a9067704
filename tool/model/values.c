#include "model/values.h"

#include <math.h>
#include <string.h>

#include "model/case.h"
#include "model/elements.h"

static void *element_at(const case_tensor *input, int64_t position) {
    return (char *)input->view.data + position * (int64_t)om_dtype_size(input->view.dtype);
}

double normal_at(uint64_t seed, uint64_t position) {
    return sqrt(-2 * log(1 - uniform_at(seed, 2 * position))) *
           cos(2 * M_PI * uniform_at(seed, 2 * position + 1));
}

void fill_bits(const case_tensor *input, int64_t first, int64_t count, uint64_t seed) {
    const int64_t size = (int64_t)om_dtype_size(input->view.dtype), end = (first + count) * size;
    const uint64_t mask = input->view.dtype == OM_BOOL ? 0x0101010101010101 : UINT64_MAX;
    unsigned char *bytes = input->view.data;
    for (int64_t at = first * size; at < end;) {
        const uint64_t word = random_at(seed, (uint64_t)at / 8) & mask;
        if (at % 8 == 0 && at + 8 <= end) {
            memcpy(bytes + at, &word, 8);
            at += 8;
        } else {
            bytes[at] = (unsigned char)(word >> at % 8 * 8);
            at++;
        }
    }
}

void fill_uniform(const case_tensor *input, int64_t first, int64_t count, uint64_t seed,
                  double low) {
    const int bits = float_format_of(input->view.dtype).precision - 1;
    const double step = ldexp(1, -bits);
    static double values[WINDOW];
    for (int64_t done = 0; done < count; done += WINDOW) {
        const int64_t length = window_at(done, count);
        for (int64_t k = 0; k < length; k++) {
            const uint64_t steps = random_at(seed, (uint64_t)(first + done + k)) >> (64 - bits);
            values[k] = low + (double)(int64_t)steps * step;
        }
        elements_from_reals(input->view.dtype, values, length, element_at(input, first + done));
    }
}

void fill_normal(const case_tensor *input, int64_t first, int64_t count, uint64_t seed) {
    for (int64_t position = first; position < first + count; position++)
        fill_one(input, position, normal_at(seed, (uint64_t)position));
}

void fill_gradient(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    const bool ones = case_is(c, "grad", "ones");
    for (int64_t position = first; position < first + count; position++)
        fill_one(&c->inputs[input], position, ones ? 1 : normal_at(seed, (uint64_t)position));
}

void fill_one(const case_tensor *input, int64_t position, double value) {
    elements_from_reals(input->view.dtype, &value, 1, element_at(input, position));
}

/* Rounding to a float dtype can give `high` itself. */
static void fill_range(const case_tensor *input, int64_t first, int64_t count, uint64_t seed,
                       double low, double high, bool whole) {
    for (int64_t position = first; position < first + count; position++) {
        const double value = low + (high - low) * uniform_at(seed, (uint64_t)position);
        fill_one(input, position, whole ? fmin(floor(value), ceil(high) - 1) : value);
    }
}

void fill_input(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    const case_tensor *tensor = &c->inputs[input];
    const value_domain *domain = &tensor->domain;
    const bool whole = float_format_of(tensor->view.dtype).precision == 0;
    const uint64_t own_seed = random_at(seed, (uint64_t)input); /* or all inputs would be equal */
    if (tensor->absent && !c->op->fill)
        return;
    switch (domain->kind) {
    case DOMAIN_CUSTOM:
        c->op->fill(c, input, first, count, seed);
        break;
    case DOMAIN_BITS:
        fill_bits(tensor, first, count, own_seed);
        break;
    case DOMAIN_NORMAL:
        fill_normal(tensor, first, count, own_seed);
        break;
    case DOMAIN_RANGE:
        fill_range(tensor, first, count, own_seed, domain->low, domain->high, whole);
        break;
    case DOMAIN_MASK:
        fill_range(tensor, first, count, own_seed, 0, 2, true);
        break;
    }
}
