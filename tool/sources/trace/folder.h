/* The traces in a folder, such as tensorboard_trace_handler writes for each step and worker. */
#ifndef TOOL_FOLDER_H
#define TOOL_FOLDER_H

#include "sources/case_list.h"

/* In the order of their names. Other files, and folders within it, are skipped. */
bool trace_add_folder(case_list *list, const char *folder, fault *why);

#endif
