/* runtime/link.h: joins an object to the support library, with the system's linker. */
#ifndef WEFT_RUNTIME_LINK_H
#define WEFT_RUNTIME_LINK_H

#include "runtime/file.h"
#include "runtime/options.h"

#include <stdio.h>

typedef enum { LINK_OBJECT, LINK_SHARED } LinkKind;

/* True if the object is for the architecture that the support library was built for. */
bool can_link(Piece object);
/* Writes the result to `out`, or reports an error. */
void link_support(Context *ctx, Piece object, LinkKind kind, const weft_options *options,
                  FILE *out);

#endif
