#include "model/tensor_param.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "model/elements.h"
#include "model/schema_value.h"

static bool read_dtype(json_t *tensor, const char *text, fault *why) {
    const om_dtype dtype = dtype_named(param_dtype_spelling(text));
    if (dtype == OM_DTYPE_COUNT)
        return REFUSE(why, "'%.40s' is neither a dtype nor a shape such as 8x16", text);
    json_object_set_new(tensor, "dtype", json_string(om_dtype_name(dtype)));
    return true;
}

static bool are_dense(const json_t *shape, const json_t *strides) {
    double dense = 1;
    for (size_t axis = json_array_size(shape); axis-- > 0;) {
        const double length = json_number_value(json_array_get(shape, axis));
        if (length > 1 && json_number_value(json_array_get(strides, axis)) != dense)
            return false;
        dense *= length;
    }
    return true;
}

void tensor_param_set_strides(json_t *tensor, json_t *strides) {
    if (!are_dense(json_object_get(tensor, "shape"), strides))
        json_object_set(tensor, "strides", strides);
    json_decref(strides);
}

static bool read_layout(json_t *tensor, char *text, fault *why) {
    char *lengths = strsep(&text, "@");
    json_t *shape = text_same_name(lengths, "scalar")
                        ? json_array()
                        : notation_read_list(NUMBER_LENGTH, lengths, OM_MAX_RANK);
    if (json_object_set_new(tensor, "shape", shape) != 0)
        return REFUSE(why, "a shape is up to %d lengths, such as 8x16, or `scalar`", OM_MAX_RANK);
    if (!text)
        return true;
    json_t *strides = notation_read_list(NUMBER_LENGTH, text, OM_MAX_RANK);
    const bool fit = strides && json_array_size(strides) == json_array_size(shape);
    if (fit)
        tensor_param_set_strides(tensor, json_incref(strides));
    json_decref(strides);
    return fit || REFUSE(why, "'@' needs one stride per axis, none negative, as in 8x16@1,8");
}

static bool read_values(json_t *tensor, char *text, fault *why) {
    for (const char *const *word = NAMES("sorted", "distinct", "mask"); *word; word++)
        if (text_same_name(text, *word) && !json_object_get(tensor, "values"))
            return json_object_set_new(tensor, "values", json_string(*word)) == 0;
    char *dots = strstr(text, "..");
    double low, high;
    if (dots)
        *dots = '\0';
    if (!dots || json_object_get(tensor, "range") || !text_to_real(text, &low) ||
        !text_to_real(dots + 2, &high))
        return REFUSE(why, "a shape may be followed by one of :sorted, :distinct and :mask, and by "
                           "one range such as :0..1");
    if (low >= high)
        return REFUSE(why, "the range from %g to below %g is empty", low, high);
    return json_object_set_new(tensor, "range", json_pack("[ff]", low, high)) == 0;
}

static bool read_mark(json_t *tensor, const char *text) {
    const bool is_const = text_same_name(text, "const");
    if (text_same_name(text, "cold"))
        return json_object_set_new(tensor, "cold", json_true()) == 0;
    return (is_const || text_same_name(text, "variable")) && !json_object_get(tensor, "const") &&
           json_object_set_new(tensor, "const", json_boolean(is_const)) == 0;
}

static bool read_parts(json_t *tensor, char *rest, bool of_schema, fault *why) {
    char *part = text_trim(strsep(&rest, ":"));
    if (!rest && text_same_name(part, "none"))
        return true;
    if (isalpha((unsigned char)*part) && strncmp(part, "scalar", strlen("scalar")) != 0) {
        if (!read_dtype(tensor, part, why))
            return false;
        if (!rest)
            return REFUSE(why, "a shape must follow the dtype, as in %s:8x16", part);
        part = text_trim(strsep(&rest, ":"));
    }
    bool ok = read_layout(tensor, part, why);
    while (ok && rest) {
        part = text_trim(strsep(&rest, ":"));
        ok = (of_schema && read_mark(tensor, part)) || read_values(tensor, part, why);
        if (!ok && of_schema && !strchr(part, '.') && isalpha((unsigned char)*part))
            fault_set(why, "%s; the other marks are :const or :variable, and :cold", why->text);
    }
    return ok;
}

static json_t *read_tensor(const char *text, size_t length, bool of_schema, fault *why) {
    char *copy = must(strndup(text, length));
    json_t *tensor = json_object();
    if (!read_parts(tensor, copy, of_schema, why)) {
        json_decref(tensor);
        tensor = NULL;
    }
    free(copy);
    return tensor;
}

/* Up to the next '+' that is not the sign of an exponent, as in 1e+6. */
static size_t length_of_entry(const char *text) {
    size_t at = 0;
    while (text[at] && (text[at] != '+' || (at > 1 && tolower((unsigned char)text[at - 1]) == 'e' &&
                                            isdigit((unsigned char)text[at - 2]))))
        at++;
    return at;
}

/* Null unless the text is a number that cannot be a shape, or names another argument. */
static json_t *read_stand_in(const char *text) {
    if (text_starts_with(text, "same:"))
        return json_pack("{so}", "same", text_to_json(text + strlen("same:")));
    json_t *number = strspn(text, "0123456789") < strlen(text) ? schema_scalar_read(text) : NULL;
    return number ? json_pack("{so}", "number", number) : NULL;
}

json_t *tensor_param_read(const char *text, bool of_schema, fault *why) {
    json_t *stand_in = of_schema ? read_stand_in(text) : NULL;
    if (stand_in)
        return stand_in;
    if (!text[length_of_entry(text)])
        return read_tensor(text, strlen(text), of_schema, why);
    fault_set(why, "it takes one tensor, not a list");
    return NULL;
}

json_t *tensor_param_read_list(const char *text, bool of_schema, fault *why) {
    json_t *entries = json_array();
    for (bool more = !text_same_name(text, "empty"); more;) {
        const size_t length = length_of_entry(text);
        if (json_array_append_new(entries, read_tensor(text, length, of_schema, why)) != 0) {
            json_decref(entries);
            return NULL;
        }
        more = text[length];
        text += length + more;
    }
    return json_pack("{so}", "entries", entries);
}

static void write_tensor(const json_t *tensor, FILE *to) {
    const json_t *shape = json_object_get(tensor, "shape");
    const json_t *strides = json_object_get(tensor, "strides");
    const json_t *range = json_object_get(tensor, "range");
    if (*json_text(tensor, "dtype"))
        fprintf(to, "%s:", json_text(tensor, "dtype"));
    if (json_array_size(shape) > 0)
        notation_write_list(shape, 'x', to);
    else
        fputs(shape ? "scalar" : "none", to);
    if (strides) {
        fputc('@', to);
        notation_write_list(strides, ',', to);
    }
    if (*json_text(tensor, "values"))
        fprintf(to, ":%s", json_text(tensor, "values"));
    if (range)
        fprintf(to, ":%s..%s", text_of_real(json_real_value(json_array_get(range, 0))).text,
                text_of_real(json_real_value(json_array_get(range, 1))).text);
    if (json_object_get(tensor, "const"))
        fputs(json_flag(tensor, "const") ? ":const" : ":variable", to);
    if (json_flag(tensor, "cold"))
        fputs(":cold", to);
}

void tensor_param_write(const json_t *tensor_or_list, FILE *to) {
    const json_t *entries = json_object_get(tensor_or_list, "entries");
    const json_t *number = json_object_get(tensor_or_list, "number");
    if (number) {
        fputs("number:", to);
        schema_scalar_write(number, to);
    } else if (*json_text(tensor_or_list, "same"))
        fprintf(to, "same:%s", json_text(tensor_or_list, "same"));
    else if (!entries)
        write_tensor(tensor_or_list, to);
    else if (json_array_size(entries) == 0)
        fputs("empty", to);
    for (size_t k = 0; k < json_array_size(entries); k++) {
        if (k > 0)
            fputc('+', to);
        write_tensor(json_array_get(entries, k), to);
    }
}
