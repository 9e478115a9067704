/* Tensors as parameters of a case. The notation needs no quotes in a shell:
 *
 *     [DTYPE:]SHAPE[@STRIDES][:sorted|:distinct|:mask][:LOW..HIGH]
 *
 * A shape without axes is `scalar`, and an absent tensor `none`. `+` joins the tensors of a list,
 * and a list without any is `empty`.
 *
 * An argument of a PyTorch operator can also have the marks :const or :variable, and :cold. It can
 * be a Python number, as in `number:2` or `0.5`, or another argument's tensor, as in `same:self`.
 *
 * As JSON, a tensor is an object with the parts that were given: dtype, shape, strides, values,
 * range, const, cold, number and same. An absent one is {}, and a list is {"entries": [...]}. */
#ifndef TOOL_MODEL_TENSOR_PARAM_H
#define TOOL_MODEL_TENSOR_PARAM_H

#include <stdio.h>

#include "base/text.h"

/* Both return a new reference, or null. */
json_t *tensor_param_read(const char *text, bool of_schema, fault *why);
json_t *tensor_param_read_list(const char *text, bool of_schema, fault *why);

/* Takes over `strides`, and leaves them out if they are dense and row-major. */
void tensor_param_set_strides(json_t *tensor, json_t *strides);

void tensor_param_write(const json_t *tensor_or_list, FILE *to);

#endif
