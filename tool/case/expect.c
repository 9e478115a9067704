#include "case/expect.h"

#include "case/elements.h"

void expect_refill(expectation *self) {
    const case_tensor *tensor = &self->of->outputs[self->output];
    const int64_t count = window_at(self->position, tensor->span);
    window_bytes raw;
    self->outputs->read(self->outputs, self->output, self->position, count, raw.at);
    elements_to_reals(tensor->view.dtype, raw.at, count, self->window);
}

void expect_fail(expectation *self, double got, double expected, double tolerance) {
    if (self->result->wrong)
        return;
    const index_text index = index_at(&self->of->outputs[self->output].view, self->position - 1);
    const short_text within =
        tolerance > 0 ? text_short(" within %.2g", tolerance) : (short_text){0};
    if (isinf(tolerance))
        verdict_fail(self->result, "%s%s is %g, but should be finite", self->name, index.text, got);
    else
        verdict_fail(self->result, "%s%s is %.9g, but should be %.9g%s", self->name, index.text,
                     got, expected, within.text);
}

void expect_finish(const expectation *self) {
    const double scale = self->largest_value > 0 ? self->largest_value : 1;
    self->result->error = fmax(self->result->error, self->largest_error / scale);
}
