/* Most changes of bytes only break the syntax, which is a library's to check. So for inputs of one
 * JSON value a line, most mutations replace, copy or remove a value instead. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* A member of an object, or with a null key an entry of an array. */
typedef struct place {
    json_t *parent, *value;
    const char *key;
    size_t index;
} place;

/* Leaves in `found` one of the places within `parent`, each as likely. */
static void pick(json_t *parent, place *found, size_t *seen, unsigned *seed) {
    place at = {parent};
    json_object_foreach (parent, at.key, at.value) {
        *found = rand_r(seed) % ++*seen == 0 ? at : *found;
        pick(at.value, found, seen, seed);
    }
    json_array_foreach (parent, at.index, at.value) {
        *found = rand_r(seed) % ++*seen == 0 ? at : *found;
        pick(at.value, found, seen, seed);
    }
}

static json_t *odd_value(unsigned *seed) {
    static json_t *values;
    if (!values)
        values =
            json_loads("[null, true, false, \"\", [], {}, [[]], [null], [{}], [1], [\"a\"], 0, "
                       "-1, 1, 2, 3, 33, 0.5, 1.5, 1000000, 2147483648, 9007199254740992, "
                       "9223372036854775807, -9223372036854775808, 1e19, 1e308, -1e308, "
                       "1e-300, 5e-324, \"ééééééééééééééééééééé\"]",
                       0, NULL);
    return json_deep_copy(json_array_get(values, rand_r(seed) % json_array_size(values)));
}

static json_t *mutated_text(const char *text) {
    char changed[256] = "";
    snprintf(changed, sizeof changed, "%s", text);
    changed[LLVMFuzzerMutate((uint8_t *)changed, strlen(changed) + !*changed, sizeof changed - 1)] =
        '\0';
    return text_to_json(changed);
}

static void put(place at, json_t *value) {
    if (at.key)
        json_object_set_new(at.parent, at.key, value);
    else
        json_array_set_new(at.parent, at.index, value);
}

static void mutate(json_t *lines, unsigned *seed) {
    place at = {0}, other = {0};
    pick(lines, &at, &(size_t){0}, seed);
    pick(lines, &other, &(size_t){0}, seed);
    const int choice = rand_r(seed) % 8;
    if (choice == 0 && at.key) {
        json_object_del(at.parent, at.key);
    } else if (choice == 0) {
        json_array_remove(at.parent, at.index);
    } else if (choice == 1 && !at.key) {
        json_array_insert_new(at.parent, at.index, json_deep_copy(at.value));
    } else if (choice == 1) { /* the dictionary supplies the keys that the code knows */
        json_t *key = mutated_text("");
        json_object_set_new(at.parent, json_string_value(key), odd_value(seed));
        json_decref(key);
    } else if (choice == 2) {
        put(at, json_deep_copy(other.value));
    } else if (choice < 6 && json_is_string(at.value)) {
        put(at, mutated_text(json_string_value(at.value)));
    } else {
        put(at, odd_value(seed));
    }
}

static json_t *parse_lines(const char *text, size_t size) {
    json_t *lines = json_array();
    for (const char *end; size > 0 && (end = memchr(text, '\n', size)); text = end + 1) {
        json_array_append_new(lines, json_loadb(text, (size_t)(end - text), 0, NULL));
        size -= (size_t)(end + 1 - text);
    }
    return lines;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    json_t *lines = rand_r(&seed) % 8 ? parse_lines((char *)data, size) : NULL, *line;
    if (json_array_size(lines) == 0) {
        json_decref(lines);
        return LLVMFuzzerMutate(data, size, room);
    }
    mutate(lines, &seed);
    size_t used = 0, index;
    json_array_foreach (lines, index, line) {
        const size_t length =
            json_dumpb(line, (char *)data + used, room - used, JSON_COMPACT | JSON_ENCODE_ANY);
        if (length >= room - used)
            break;
        used += length;
        data[used++] = '\n';
    }
    json_decref(lines);
    return used;
}
