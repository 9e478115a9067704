/* Text that should be UTF-8, but may come from anywhere or have been cut to fit a buffer. */
#ifndef TOOL_UTF8_H
#define TOOL_UTF8_H

/* Makes `text` valid in place, and returns it. An incomplete last character is dropped, and every
 * other invalid byte becomes '?'. It allocates nothing. */
char *utf8_mend(char *text);

#endif
