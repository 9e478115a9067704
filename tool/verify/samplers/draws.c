#include "verify/samplers/draws.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "model/elements.h"
#include "verify/expect.h"

void draws_read_offsets(const draws *self, int64_t first, int64_t count, uint64_t *offsets) {
    static window_bytes raw;
    self->outputs->read(self->outputs, 0, first, count, raw.at);
    elements_to_integers(self->view->dtype, raw.at, count, offsets);
    for (int64_t k = 0; k < count; k++)
        offsets[k] -= (uint64_t)self->origin;
}

void draws_read(const draws *self, int64_t first, int64_t count, double *values) {
    if (self->origin == 0) {
        static window_bytes raw;
        self->outputs->read(self->outputs, 0, first, count, raw.at);
        elements_to_reals(self->view->dtype, raw.at, count, values);
        return;
    }
    static uint64_t offsets[WINDOW];
    draws_read_offsets(self, first, count, offsets);
    for (int64_t k = 0; k < count; k++)
        values[k] = (double)offsets[k];
}

int64_t draws_in_rows(const draws *self, int64_t row, int64_t period) {
    return (self->rows - row + period - 1) / period * self->length;
}

void draws_read_rows(const draws *self, int64_t row, int64_t period, int64_t first, int64_t count,
                     double *values) {
    static double held[WINDOW];
    int64_t held_from = 0, held_to = 0, column = first % self->length;
    row += first / self->length * period;
    for (int64_t done = 0; done < count; row += period, column = 0) {
        const int64_t at = row * self->length + column;
        const int64_t run = smaller(count - done, self->length - column);
        if (run == count) {
            draws_read(self, at, run, values);
            return;
        }
        /* One read serves many short rows. */
        if (at + run > held_to) {
            held_from = at;
            held_to = at + window_at(at, self->rows * self->length);
            draws_read(self, at, held_to - at, held);
        }
        memcpy(values + done, held + (at - held_from), (size_t)run * sizeof *values);
        done += run;
    }
}

/* NaN, the poison of an unwritten element, compares false. */
static inline bool is_possible(const distribution *of, double x) {
    return x >= of->lowest && x <= of->highest && (!of->whole || (double)(int64_t)x == x);
}

typedef double pair __attribute__((vector_size(2 * sizeof(double))));
typedef int32_t pair_mask __attribute__((vector_size(sizeof(pair))));

/* The same for two values at a time, since it sees every element of the largest outputs. Adding
 * 2^52 rounds to a whole number. It may doubt a value that is possible, but misses none. */
static inline bool surely_possible(const distribution *of, const double *values, int64_t count) {
    const double lowest = of->lowest, highest = of->highest, rounder = of->whole ? 0x1p52 : 0;
    pair_mask faults = {0};
    for (int64_t k = 0; k + 1 < count; k += 2) {
        pair x;
        memcpy(&x, values + k, sizeof x);
        faults |= (pair_mask)(x < lowest);
        faults |= (pair_mask)(x > highest);
        faults |= (pair_mask)(x + rounder - rounder != x);
    }
    return !(faults[0] | faults[2]) && is_possible(of, values[count - 1]);
}

/* `count` if there is none. */
static inline int64_t first_impossible(const distribution *of, const double *values,
                                       int64_t count) {
    int64_t k = surely_possible(of, values, count) ? count : 0;
    while (k < count && is_possible(of, values[k]))
        k++;
    return k;
}

static void explain_impossible(const draws *self, const distribution *of, double x,
                               int64_t position, verdict *result) {
    const index_text place = index_at(self->view, position);
    const short_text value = text_of_real(x);
    uint64_t offset;
    if (!float_format_of(self->view->dtype).precision) {
        draws_read_offsets(self, position, 1, &offset);
        verdict_fail(result, "out%s is %" PRId64 ", which is out of range", place.text,
                     (int64_t)(offset + (uint64_t)self->origin));
    } else if (isnan(x))
        verdict_fail(result, "out%s is NaN, or was never written", place.text);
    else if (x < of->lowest)
        verdict_fail(result, "out%s is %s, but cannot be below %.*g", place.text, value.text,
                     digits_to_tell_apart(x, of->lowest), of->lowest);
    else if (x == nextafter(of->highest, INFINITY))
        verdict_fail(result, "out%s is %s, the excluded upper bound", place.text, value.text);
    else if (x > of->highest)
        verdict_fail(result, "out%s is %s, but cannot be above %.*g", place.text, value.text,
                     digits_to_tell_apart(x, of->highest), of->highest);
    else
        verdict_fail(result, "out%s is %s, but should be a whole number", place.text, value.text);
}

void draws_check_support(const draws *self, const distribution *distributions, int period,
                         verdict *result) {
    const int64_t total = self->rows * self->length, length = period > 1 ? self->length : total;
    const distribution *of = distributions;
    static double values[WINDOW];
    for (int64_t first = 0, column = 0; first < total; first += WINDOW) {
        const int64_t count = window_at(first, total);
        draws_read(self, first, count, values);
        for (int64_t done = 0; done < count;) {
            const int64_t run = smaller(count - done, length - column);
            const int64_t bad = done + first_impossible(of, values + done, run);
            if (bad < done + run) {
                explain_impossible(self, of, values[bad], first + bad, result);
                return;
            }
            done += run;
            column += run;
            if (column == length) {
                column = 0;
                of = of + 1 < distributions + period ? of + 1 : distributions;
            }
        }
    }
}
