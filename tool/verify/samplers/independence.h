/* Tests that draws do not depend on each other. Each fails independent draws with a chance below
 * `risk`, for any number of them. */
#ifndef TOOL_INDEPENDENCE_H
#define TOOL_INDEPENDENCE_H

#include "model/operator.h"
#include "verify/samplers/bins.h"

void check_serial_correlation(const sample *drawn, double risk, verdict *result);

/* Finds two places where the same labels follow, too many of them for chance. */
bool find_repeat(const sample *drawn, double risk, int64_t *earlier, int64_t *later);

/* Extends a hash. */
uint64_t digest_labels(uint64_t digest, const uint8_t *labels, int64_t count);

enum { SIGNATURE_LENGTH = WINDOW / 2 };

/* Differences between the ranks of two draws, and their squares. They are symmetric about 0
 * whatever the distribution, so the tests on them need no allowance for rounding. */
typedef struct signature {
    int count;
    int16_t differences[SIGNATURE_LENGTH], squares[SIGNATURE_LENGTH];
} signature;

/* Of the first draws of a sample. */
void signature_make(signature *self, const sample *drawn);
/* The rank correlation of two samples, or 0 if chance explains it. */
double signature_correlation(const signature *a, const signature *b, double risk);

#endif
