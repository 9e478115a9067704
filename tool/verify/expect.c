#include "verify/expect.h"

int digits_to_tell_apart(double a, double b) {
    const double shared = log10(fmax(fabs(a), fabs(b)) / fabs(a - b));
    return (int)fmin(fmax(ceil(shared) + 2, 9), 17);
}

void verdict_mismatch(verdict *result, const char *name, index_text index, double got,
                      double expected, double tolerance) {
    const int digits = digits_to_tell_apart(got, expected);
    verdict_fail(result, "%s%s is %.*g, but should be %.*g%s", name, index.text, digits, got,
                 digits, expected, tolerance > 0 ? text_short(" within %.2g", tolerance).text : "");
}

void expect_refill(expectation *self) {
    const case_tensor *tensor = &self->of->outputs[self->output];
    const int64_t count = window_at(self->position, tensor->span);
    static window_bytes raw;
    self->outputs->read(self->outputs, self->output, self->position, count, raw.at);
    elements_to_reals(tensor->view.dtype, raw.at, count, self->window);
}

/* The row-major position of the element at `offset` in the memory of a dense tensor. */
static int64_t row_major_position(const om_tensor *view, int64_t offset) {
    int64_t position = 0;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1)
            position =
                position * view->shape[axis] + offset / view->strides[axis] % view->shape[axis];
    return position;
}

void expect_fail(expectation *self, double got, double expected, double tolerance) {
    if (self->result->wrong)
        return;
    const case_tensor *tensor = &self->of->outputs[self->output];
    const tensor_label name = tensor_label_of(tensor);
    const index_text index =
        index_at(&tensor->view, row_major_position(&tensor->view, self->position - 1));
    if (isinf(tolerance))
        verdict_fail(self->result, "%s%s is %g, but should be finite", name.text, index.text, got);
    else
        verdict_mismatch(self->result, name.text, index, got, expected, tolerance);
}

void expect_finish(const expectation *self) {
    const double scale = self->largest_value > 0 ? self->largest_value : 1;
    self->result->error = fmax(self->result->error, self->largest_error / scale);
}
