/* Going on with a results file that a run left unfinished. */
#ifndef TOOL_RESUME_H
#define TOOL_RESUME_H

#include "results/results.h"

/* As results_create, but keeps what the file holds, if that is from a run like the one that
 * `header` describes. Adds the key of each finished turn to the object `finished`, and marks
 * `header` as resumed. A case that was cut off is dropped, since its backends must share their
 * rounds. */
bool results_resume(results_writer *writer, const char *path, json_t *header, json_t *finished,
                    fault *why);

#endif
