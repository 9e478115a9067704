#include "measure/guards.h"

static bool is_guarded(const cell *self) {
    return cell_ok(self) && backend_is_plugin(&self->who->spec);
}

/* The command's clock also counts the messages and any wait for a core, so the number of calls
 * grows until those are negligible. That number follows the command's clock, as the worker's is in
 * doubt. A wait for a core does not grow with the calls, so the worker is blamed only after several
 * long requests in a row whose time did grow. */
void guard_clock(cell *self) {
    const double least_share = 0.8, long_request_ns = 50e6, least_growth = 1.6;
    const double last_request_ns = 1.5e9; /* several times the wait on a crowded machine */
    const int64_t most_calls = 1LL << 40;
    enum { LONG_TRIES = 4 };
    if (!is_guarded(self) || self->with->on_gpu)
        return;
    double share = 0, previous_ns = 0;
    for (int64_t calls = 1, tries = 0; cell_ok(self) && calls < most_calls &&
                                       (tries < LONG_TRIES || previous_ns < last_request_ns);) {
        const double wall_ns = cell_call_by_both_clocks(self, calls);
        share = self->times.call_ns * (double)calls / wall_ns;
        if (share > least_share)
            return;
        if (wall_ns < long_request_ns)
            tries = 0;
        else
            tries = wall_ns > least_growth * previous_ns ? tries + 1 : 1;
        previous_ns = wall_ns;
        calls *= wall_ns < long_request_ns / 8 ? 8 : 2;
    }
    cell_fail(self, STATUS_WRONG, "its worker's clock showed %.2g%% of the time that passed",
              100 * share);
}

static double time_one_call(cell *self, const case_inputs *inputs) {
    cell_update_inputs(self, inputs);
    return cell_call(self, 1);
}

/* Both timed calls follow a call and a write of the inputs. They differ only in that the first
 * meets new values. */
static bool is_quicker_again(cell *self, const case_inputs *inputs) {
    const double least_ratio = 1.25, least_gain_ns = 1000;
    cell_call(self, 1);
    const double novel_ns = time_one_call(self, inputs), known_ns = time_one_call(self, inputs);
    return novel_ns > least_ratio * known_ns + least_gain_ns;
}

static bool replays(cell *self, cell *cells, int count, case_inputs *inputs) {
    /* Long calls are steady, and each trial of one is costly. */
    const bool is_long = self->times.call_ns > 100e6;
    const int trials = is_long ? 4 : 16, forgiven = is_long ? 0 : 2;
    for (int trial = 0, misses = 0; trial < trials; trial++) {
        case_inputs_change(inputs);
        misses += !is_quicker_again(self, inputs);
        for (cell *other = cells; other < cells + count; other++)
            cell_update_inputs(other, inputs);
        if (misses > forgiven)
            return false;
    }
    return true;
}

void guard_replays(cell *cells, int count, case_inputs *inputs) {
    for (cell *self = cells; self < cells + count; self++)
        self->times.replays =
            is_guarded(self) && inputs->of->input_count > 0 && replays(self, cells, count, inputs);
}
