/* Cases and their ids. Build a case with case_start, case_set and case_finish, or with case_parse.
 * Call case_free afterwards, whether or not that worked. */
#ifndef TOOL_CASE_H
#define TOOL_CASE_H

#include "model/operator.h"

void case_start(bench_case *c, const op_def *op);
/* Refuses a parameter that is already set. */
bool case_set(bench_case *c, const char *name, const char *text, fault *why);
/* Adds the defaults, has the operator check the whole, and writes the canonical id. */
bool case_finish(bench_case *c, fault *why);

bool case_parse(bench_case *c, const char *id, fault *why);
/* `base` as a case of `op`, with `changes` such as "dtype=float16/axis=1". */
bool case_vary(bench_case *c, const bench_case *base, const op_def *op, const char *changes,
               fault *why);
void case_free(bench_case *c);

bool case_has(const bench_case *c, const char *name);
/* These abort on a name that the operator does not declare. An optional parameter that is absent
 * gives 0, NaN, false or an empty list. */
int64_t case_int(const bench_case *c, const char *name);
double case_real(const bench_case *c, const char *name);
bool case_bool(const bench_case *c, const char *name);
bool case_is(const bench_case *c, const char *name, const char *choice);
om_dtype case_dtype(const bench_case *c, const char *name);
/* Both fill at most OM_MAX_RANK values, and return how many. */
int case_ints(const bench_case *c, const char *name, int64_t *values);
int case_reals(const bench_case *c, const char *name, double *values);
void case_put_ints(bench_case *c, const char *name, const int64_t *values, int count);
/* Checks that `axes` are distinct axes of a tensor, counts them from 0, and stores them. */
bool case_put_axes(bench_case *c, const char *name, int64_t *axes, int count, int rank, fault *why);

/* The inputs, and likewise the outputs, never move in memory while there are at most this many. So
 * `describe` may keep a pointer to one while it adds others. */
enum { CASE_UNMOVED_TENSORS = 8 };
/* Of inputs, and of outputs. A worker maps each tensor separately, and Linux limits mappings. */
enum { CASE_TENSOR_LIMIT = 2048 };

/* For example: case_add_tensor(c, &(tensor_spec){"x", TENSOR_INPUT, dtype, rank, shape}, why).
 * Names must differ, except within a list. */
bool case_add_tensor(bench_case *c, const tensor_spec *spec, fault *why);
/* Adds the input that the parameters `shape` and `strides` describe. */
bool case_add_shaped_input(bench_case *c, const char *name, om_dtype dtype, fault *why);
/* The first input of that name or else the first output. Null if there is none, or it is absent. */
const case_tensor *case_tensor_named(const bench_case *c, const char *name);
bool case_updates_in_place(const bench_case *c);

#endif
