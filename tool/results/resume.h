/* Continues a results file that a run left unfinished. */
#ifndef TOOL_RESUME_H
#define TOOL_RESUME_H

#include "results/results.h"

/* Like results_create, but keeps the file's contents, which must come from a run like the one that
 * `header` describes. Adds the results_case_key of each finished case to the object `finished`, and
 * marks `header` as resumed. A case that was cut off is dropped, because all its backends must be
 * timed in the same rounds. */
bool results_resume(results_writer *writer, const char *path, json_t *header, json_t *finished,
                    fault *why);

#endif
