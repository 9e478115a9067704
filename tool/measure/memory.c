#include "measure/memory.h"

#include <unistd.h>

#include "base/system.h"
#include "base/ulimits.h"
#include "core/arith.h"
#include "core/cgroup.h"

static void skip_beyond(cell *self, int64_t needed, int64_t available, const char *whose,
                        const char *note) {
    if (needed > available)
        cell_fail(self, STATUS_SKIPPED, "needs %lld bytes (%s) of memory%s; %s is available%s",
                  (long long)needed, text_of_bytes((double)needed).text, whose,
                  text_of_bytes((double)available).text, note);
}

void memory_skip_unaffordable(const bench_case *c, cell *cells, int backends,
                              const settings *with) {
    const int64_t inputs = case_total_bytes(c->inputs, c->input_count);
    const int64_t outputs = case_total_bytes(c->outputs, c->output_count);
    const copy_plan copies = copies_plan(c, with);
    const int64_t further = (copies.count - 1) * copies.copy_bytes;
    const int64_t own = inputs + c->check_bytes, each = inputs + outputs + further;

    /* The limit's buffers count too. So does a temporary copy of the outputs, but for only one
     * framework, as only one runs at a time. */
    int64_t total = own + c->bytes + further, temporary = 0;
    for (const cell *self = cells; self < cells + backends; self++) {
        total += cell_ok(self) ? each : 0;
        if (cell_ok(self) && backend_is_python(&self->who->spec))
            temporary = outputs;
    }
    const int64_t group = om_cgroup_memory(""), spare = om_min(system_available_memory(), group);
    const int64_t shared = with->max_memory ? with->max_memory : spare;
    const char *note = shared == group ? " to this job or container (its cgroup)" : "";
    const int64_t here = ulimits_available_memory(getpid());
    for (cell *self = cells; self < cells + backends; self++) {
        skip_beyond(self, total + temporary, shared, "", note);
        if (here == INT64_MAX)
            continue;
        skip_beyond(self, own, here, " in the command", ulimits_memory_note());
        if (cell_ok(self))
            skip_beyond(self, each, ulimits_available_memory(self->who->worker.pid),
                        " in its worker", ulimits_memory_note());
    }
}

void memory_skip_all(const bench_case *c, cell *cells, int backends) {
    const short_text size = text_of_bytes((double)case_total_bytes(c->inputs, c->input_count));
    for (cell *self = cells; self < cells + backends; self++)
        cell_fail(self, STATUS_SKIPPED, "the system refused memory for %s of inputs%s", size.text,
                  ulimits_memory_note());
}
