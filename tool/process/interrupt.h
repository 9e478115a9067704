/* Ctrl-C and its kin end a run in good order; a second one ends it at once. */
#ifndef TOOL_INTERRUPT_H
#define TOOL_INTERRUPT_H

void interrupt_watch(void);

/* The signal that has arrived, or 0. */
int interrupted(void);

#endif
