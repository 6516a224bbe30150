/* runtime/error.h: makes the weft_error that a failed call hands back. Each function stores one in
 * `*error`, unless `error` is NULL, and returns the status, so that a caller can end with it. */
#ifndef WEFT_RUNTIME_ERROR_H
#define WEFT_RUNTIME_ERROR_H

#include "ir/context.h"
#include "weft.h"

weft_status fail_with(weft_error **error, weft_status status, Source source, DiagnosticList list);
/* With the errors and notes that the context has recorded. */
weft_status fail_from(weft_error **error, weft_status status, const Context *ctx);
weft_status fail_at(weft_error **error, weft_status status, Source source, Loc loc,
                    const char *format, ...) PRINTF_LIKE(5, 6);
#define fail(error, status, ...) fail_at(error, status, (Source){0}, (Loc){0}, __VA_ARGS__)
/* "cannot read 'path': " and what errno says. */
weft_status fail_on_file(weft_error **error, const char *verb, const char *path);
weft_status fail_out_of_memory(weft_error **error);

#endif
