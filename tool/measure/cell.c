#include "measure/cell.h"

#include <stdarg.h>
#include <stdlib.h>

void cell_fail(cell *self, cell_status status, const char *format, ...) {
    if (!cell_ok(self))
        return;
    self->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->reason.text, sizeof self->reason.text, format, arguments);
    va_end(arguments);
}

void cell_free(cell *self) {
    free(self->times.samples.values);
    free(self->times.batches.values);
    free(self->times.faults.values);
}
