#include "measure/cell_checks.h"

#include <string.h>

#include "base/clock.h"
#include "measure/cell_link.h"
#include "measure/cell_timing.h"
#include "measure/margins.h"

/* The worker's memory is read in pieces of this size, which hides the system calls. */
enum { PIECE_BYTES = 128 << 10 };

static int64_t piece_at(int64_t offset, int64_t bytes) {
    return bytes - offset < PIECE_BYTES ? bytes - offset : PIECE_BYTES;
}

static void visit_margins(cell *self, bool (*visit)(const guarded_tensor *, fault *)) {
    const bench_case *c = self->link.loaded;
    for (int k = 0; cell_ok(self) && k < c->input_count + c->output_count; k++) {
        const guarded_tensor tensor = {self->who->worker.pid, self->link.mapped[k],
                                       k < c->input_count ? &c->inputs[k]
                                                          : &c->outputs[k - c->input_count]};
        fault overrun;
        overrun.text[0] = '\0';
        link_require_access(self, visit(&tensor, &overrun));
        if (*overrun.text)
            cell_fail(self, STATUS_WRONG, "%s", overrun.text);
    }
}

void checks_fill_margins(cell *self) {
    visit_margins(self, margins_fill);
}

/* NaN and -1 can be right answers, so the poison alternates between them and a finite number. */
static unsigned char latest_poison(const cell *self) {
    return self->checked.poisonings % 2 ? POISON_NAN : POISON_NUMBER;
}

void checks_poison_mapped(cell *self) {
    const bench_case *c = self->link.loaded;
    self->checked.poisonings++;
    for (int k = 0; cell_ok(self) && k < c->output_count; k++)
        if (c->outputs[k].role == TENSOR_OUTPUT)
            link_fill(self, c->input_count + k, latest_poison(self),
                      case_tensor_bytes(&c->outputs[k]));
}

void cell_poison(cell *self) {
    self->checked.due = true;
    if (!self->link.fresh)
        checks_poison_mapped(self);
}

static void check_input_is_intact(cell *self, int input) {
    static unsigned char theirs[PIECE_BYTES];
    const case_tensor *tensor = &self->link.loaded->inputs[input];
    const int64_t bytes = case_tensor_bytes(tensor);
    for (int64_t offset = 0; cell_ok(self) && offset < bytes; offset += PIECE_BYTES) {
        const int64_t length = piece_at(offset, bytes);
        link_read(self, self->link.mapped[input] + (uint64_t)offset, theirs, length);
        if (memcmp(theirs, (const char *)tensor->view.data + offset, (size_t)length) != 0)
            cell_fail(self, STATUS_WRONG, "it changed its input %s", tensor_label_of(tensor).text);
    }
}

static void check_inputs(cell *self, bool constant) {
    const bench_case *c = self->link.loaded;
    for (int input = 0; input < c->input_count; input++)
        if (c->inputs[input].marks.constant == constant)
            check_input_is_intact(self, input);
}

void checks_compare_constants(cell *self) {
    check_inputs(self, true);
}

/* The gaps between the elements of a strided output belong to some other tensor. They must still
 * hold the poison or, in an updated tensor, their initial values. */
static void check_gaps(cell *self, int output) {
    static unsigned char theirs[PIECE_BYTES];
    const bench_case *c = self->link.loaded;
    const case_tensor *tensor = &c->outputs[output];
    const bool is_updated = tensor->role == TENSOR_UPDATED;
    if (tensor->span <= om_tensor_elements(&tensor->view) || (self->link.fresh && !is_updated))
        return;
    const int64_t bytes = case_tensor_bytes(tensor);
    const int64_t size = (int64_t)om_dtype_size(tensor->view.dtype);
    const unsigned char *initial = is_updated ? c->inputs[tensor->twin].view.data : NULL;
    unsigned char poison[2 * sizeof(double)];
    memset(poison, latest_poison(self), sizeof poison);
    for (int64_t offset = 0; cell_ok(self) && offset < bytes; offset += size) {
        if (offset % PIECE_BYTES == 0)
            link_read(self, self->link.results[output] + (uint64_t)offset, theirs,
                      piece_at(offset, bytes));
        const unsigned char *before = initial ? initial + offset : poison;
        if (memcmp(theirs + offset % PIECE_BYTES, before, (size_t)size) != 0 &&
            !tensor_has_element_at(tensor, offset / size))
            cell_fail(self, STATUS_WRONG, "it wrote between the elements of %s, which has strides",
                      tensor_label_of(tensor).text);
    }
}

/* References read a window at a time. This keeps the piece that the latest window came from. */
typedef struct worker_outputs {
    readback base;
    cell *of;
    int output;
    int64_t offset, bytes;
} worker_outputs;

static void read_outputs(readback *base, int output, int64_t first, int64_t count, void *to) {
    static unsigned char piece[PIECE_BYTES];
    worker_outputs *held = (worker_outputs *)base;
    const case_tensor *tensor = &held->of->link.loaded->outputs[output];
    const uint64_t address = held->of->link.results[output];
    const int64_t size = (int64_t)om_dtype_size(tensor->view.dtype);
    const int64_t offset = first * size, bytes = count * size, end = held->offset + held->bytes;
    const bool is_held = output == held->output && offset >= held->offset && offset + bytes <= end;
    /* Reading ahead pays only for a reference that goes through one output in order. */
    if (!is_held && (output != held->output || offset != end || bytes > PIECE_BYTES / 2)) {
        link_read(held->of, address + (uint64_t)offset, to, bytes);
        held->output = output, held->offset = offset + bytes, held->bytes = 0;
        return;
    }
    if (!is_held) {
        held->offset = offset, held->bytes = piece_at(offset, case_tensor_bytes(tensor));
        link_read(held->of, address + (uint64_t)offset, piece, held->bytes);
    }
    memcpy(to, piece + (offset - held->offset), (size_t)bytes);
}

void cell_check(cell *self) {
    const bench_case *c = self->link.loaded;
    if (!cell_ok(self) || !c->op->check)
        return;
    cell_checks *checked = &self->checked;
    const int64_t start = clock_ns();
    visit_margins(self, margins_check);
    check_inputs(self, false);
    for (int output = 0; output < c->output_count; output++)
        check_gaps(self, output);
    worker_outputs outputs = {{read_outputs}, self};
    if (cell_ok(self))
        c->op->check(c, &outputs.base, &checked->found);
    if (checked->found.unjudged)
        cell_fail(self, STATUS_SKIPPED, "%s", checked->found.reason);
    if (checked->found.wrong)
        checks_compare_constants(self);
    if (checked->found.wrong)
        cell_fail(self, STATUS_WRONG, "%s%s", checked->count ? "right at first, but later " : "",
                  checked->found.reason);
    checked->count++;
    checked->due = false;
    checked->spent_ns += (double)(clock_ns() - start);
}

void cell_audit(cell *self, audit_start start) {
    if (start == AUDIT_ON_POISON)
        cell_poison(self);
    self->checked.due = true;
    timing_run(self, (time_request_message){.calls = 1, .poison = true});
    cell_check(self);
}

void cell_audit_on_return(cell *self) {
    checks_poison_mapped(self);
    if (!cell_ok(self))
        return;
    const bench_case *c = self->link.loaded;
    const time_request_message one_call = {
        .calls = 1, .calls_per_batch = 1, .use_given = true, .pause = true};
    worker_tell(self->who, timing_request(self, one_call));
    const bool paused = worker_await_pause(self->who, self->timeout_s);
    memcpy(self->link.results, self->link.mapped + c->input_count,
           (size_t)c->output_count * sizeof *self->link.results);
    if (paused)
        cell_check(self);
    const verdict *found = &self->checked.found;
    if (self->status == STATUS_WRONG)
        fault_set(&self->reason, "its work was not done when it returned: %s",
                  found->wrong ? found->reason : self->reason.text);
    json_t *reply;
    fault why;
    const cell_status status = worker_hear(self->who, paused ? self->timeout_s : 0, &reply, &why);
    if (status != STATUS_OK)
        cell_fail(self, status, "%s", why.text);
    else if (!paused)
        cell_fail(self, STATUS_WRONG, "it kept its worker from pausing");
    json_decref(reply);
}
