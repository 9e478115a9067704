#include "fit/draws.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "case/elements.h"

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

void draws_read_offsets(const draws *self, int64_t first, int64_t count, uint64_t *offsets) {
    window_bytes raw;
    self->outputs->read(self->outputs, 0, first, count, raw.at);
    elements_to_integers(self->view->dtype, raw.at, count, offsets);
    for (int64_t k = 0; k < count; k++)
        offsets[k] -= (uint64_t)self->origin;
}

void draws_read(const draws *self, int64_t first, int64_t count, double *values) {
    if (self->origin == 0) {
        window_bytes raw;
        self->outputs->read(self->outputs, 0, first, count, raw.at);
        elements_to_reals(self->view->dtype, raw.at, count, values);
        return;
    }
    uint64_t offsets[WINDOW];
    draws_read_offsets(self, first, count, offsets);
    for (int64_t k = 0; k < count; k++)
        values[k] = (double)offsets[k];
}

int64_t draws_in_rows(const draws *self, int64_t row, int64_t period) {
    return (self->rows - row + period - 1) / period * self->length;
}

void draws_read_rows(const draws *self, int64_t row, int64_t period, int64_t first, int64_t count,
                     double *values) {
    double held[WINDOW];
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

/* Without branches, so that the compiler can take several values at once. NaN, the poison of an
 * unwritten element, compares false. */
static inline bool all_possible(const law *of, const double *values, int64_t count) {
    const double lowest = of->lowest, highest = of->highest;
    const double rounder = of->whole ? 0x1p52 : 0;
    uint64_t faults = 0;
    for (int64_t k = 0; k < count; k++) {
        const double x = values[k];
        const bool whole = (x + rounder - rounder == x) | (x >= rounder);
        const double flag = (x >= lowest) & (x <= highest) & whole ? 0 : 1;
        uint64_t bits;
        memcpy(&bits, &flag, sizeof bits);
        faults |= bits;
    }
    return !faults;
}

static void explain_impossible(const draws *self, const law *of, const double *values,
                               int64_t first, verdict *result) {
    int64_t k = 0;
    while (all_possible(of, values + k, 1))
        k++;
    const index_text place = index_at(self->view, first + k);
    const short_text value = text_of_real(values[k]);
    uint64_t offset;
    if (!float_format_of(self->view->dtype).precision) {
        draws_read_offsets(self, first + k, 1, &offset);
        verdict_fail(result, "out%s is %" PRId64 ", which is out of range", place.text,
                     (int64_t)(offset + (uint64_t)self->origin));
    } else if (isnan(values[k]))
        verdict_fail(result, "out%s is NaN, or was never written", place.text);
    else if (values[k] < of->lowest)
        verdict_fail(result, "out%s is %s, but cannot be below %.9g", place.text, value.text,
                     of->lowest);
    else if (values[k] == nextafter(of->highest, INFINITY))
        verdict_fail(result, "out%s is %s, the excluded upper bound", place.text, value.text);
    else if (values[k] > of->highest)
        verdict_fail(result, "out%s is %s, but cannot be above %.9g", place.text, value.text,
                     of->highest);
    else
        verdict_fail(result, "out%s is %s, but should be a whole number", place.text, value.text);
}

void draws_check_support(const draws *self, const law *laws, int period, verdict *result) {
    const int64_t total = self->rows * self->length, length = period > 1 ? self->length : total;
    const law *of = laws;
    double values[WINDOW];
    for (int64_t first = 0, column = 0; first < total; first += WINDOW) {
        const int64_t count = window_at(first, total);
        draws_read(self, first, count, values);
        for (int64_t done = 0; done < count;) {
            const int64_t run = smaller(count - done, length - column);
            if (!all_possible(of, values + done, run)) {
                explain_impossible(self, of, values + done, first + done, result);
                return;
            }
            done += run;
            column += run;
            if (column == length) {
                column = 0;
                of = of + 1 < laws + period ? of + 1 : laws;
            }
        }
    }
}
