#include "measure/cell_link.h"

#include <errno.h>
#include <string.h>

#include "base/system.h"

json_t *link_ask(cell *self, json_t *request, double timeout_s) {
    json_t *reply = NULL;
    if (cell_ok(self))
        self->status = worker_ask(self->who, request, timeout_s, &reply, &self->reason);
    else
        json_decref(request);
    return reply;
}

json_t *link_take_written(cell *self) {
    json_t *written = self->link.written;
    self->link.written = NULL;
    return written;
}

void link_set_results(cell *self, const json_t *addresses) {
    const bench_case *c = self->link.loaded;
    for (int k = 0; k < c->output_count; k++)
        self->link.results[k] = (uint64_t)json_integer_value(
            json_array_get(addresses, (size_t)c->input_count + (size_t)k));
}

void link_require_access(cell *self, bool granted) {
    if (granted)
        return;
    const bool forbidden = errno == EPERM || errno == ENOSYS;
    cell_fail(self, STATUS_CRASHED, "cannot reach the worker's memory: %s%s", strerror(errno),
              forbidden ? "; opmark needs process_vm_readv and process_vm_writev on its children"
                        : "");
}

void link_read(cell *self, uint64_t address, void *to, int64_t bytes) {
    if (cell_ok(self))
        link_require_access(self,
                            system_read_memory(self->who->worker.pid, address, to, (size_t)bytes));
    if (!cell_ok(self))
        memset(to, 0, (size_t)bytes);
}

static void write_memory(cell *self, int tensor, int64_t offset, const void *from, int64_t bytes) {
    if (cell_ok(self))
        link_require_access(self, system_write_memory(self->who->worker.pid,
                                                      self->link.mapped[tensor] + (uint64_t)offset,
                                                      from, (size_t)bytes));
}

static void note_written(cell *self, int tensor, int64_t offset, int64_t bytes) {
    if (!cell_ok(self))
        return;
    if (!self->link.written)
        self->link.written = json_array();
    json_array_append_new(self->link.written,
                          json_pack("[iII]", tensor, (json_int_t)offset, (json_int_t)bytes));
}

void link_write(cell *self, int tensor, int64_t offset, const void *from, int64_t bytes) {
    write_memory(self, tensor, offset, from, bytes);
    note_written(self, tensor, offset, bytes);
}

void link_write_copy(cell *self, int copy, int input, const void *from) {
    const bench_case *c = self->link.loaded;
    const int tensor = copy * (c->input_count + c->output_count) + input;
    if (copy == 0 || self->link.mapped[tensor] != self->link.mapped[input])
        write_memory(self, tensor, 0, from, case_tensor_bytes(&c->inputs[input]));
}

void link_fill(cell *self, int tensor, unsigned char byte, int64_t bytes) {
    enum { STEP = 128 << 10 };
    static unsigned char block[STEP];
    memset(block, byte, (size_t)(bytes < STEP ? bytes : STEP));
    for (int64_t offset = 0; offset < bytes; offset += STEP)
        write_memory(self, tensor, offset, block, bytes - offset < STEP ? bytes - offset : STEP);
    note_written(self, tensor, 0, bytes);
}

void cell_update_inputs(cell *self, const case_inputs *inputs) {
    for (size_t k = 0; k < inputs->patch_count; k++) {
        const patch *at = &inputs->patches[k];
        const char *values = inputs->of->inputs[at->input].view.data;
        link_write(self, at->input, at->offset, values + at->offset, at->bytes);
    }
}
