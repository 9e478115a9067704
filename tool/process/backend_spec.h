/* What `-b [label=]name[@python]` names, and the commands that might host it. */
#ifndef TOOL_BACKEND_SPEC_H
#define TOOL_BACKEND_SPEC_H

#include "base/text.h"

typedef enum backend_kind {
    BACKEND_NATIVE,  /* built into the command */
    BACKEND_MODULE,  /* native, built apart where its library is present */
    BACKEND_ADAPTER, /* a Python framework */
    BACKEND_PLUGIN,  /* the user's Python file */
    BACKEND_C_PLUGIN,
    BACKEND_REFERENCE, /* no backend, but the reference process of an operator in Python */
} backend_kind;

typedef struct backend_spec {
    backend_kind kind;
    char *label, *name; /* a plug-in's name is its path */
    char *python;       /* null unless the user chose one */
    char *library;      /* likewise, a libopmark other than the command's own */
    bool needs_gpu;
    double slowdown; /* a share of its time that the worker is to add, for calibrating */
} backend_spec;

static inline bool backend_is_python(const backend_spec *spec) {
    return spec->kind == BACKEND_ADAPTER || spec->kind == BACKEND_PLUGIN ||
           spec->kind == BACKEND_REFERENCE;
}

static inline bool backend_is_plugin(const backend_spec *spec) {
    return spec->kind >= BACKEND_PLUGIN;
}

/* The built-in backends' names; null after the last. */
const char *backend_name_at(int index);
/* Whether a run that names no backend takes it. */
bool backend_is_default(int index, bool on_gpu);

bool backend_spec_parse(backend_spec *spec, const char *text, fault *why);
void backend_spec_free(backend_spec *spec);

/* The programs that might host the backend, best first, as an array of strings. */
json_t *backend_spec_hosts(const backend_spec *spec);

/* The command line that starts a worker in one of those programs, as an array of strings. */
json_t *backend_spec_command(const backend_spec *spec, const char *host, int threads);

#endif
