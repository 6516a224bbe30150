/* parser/parser.h: MLIR text to IR. */
#ifndef WEFT_PARSER_PARSER_H
#define WEFT_PARSER_PARSER_H

#include "ir/op.h"

/* `-D NAME=VALUE`: the text that replaces the alias !NAME or #NAME. The parser sets `used`. */
typedef struct {
    const char *name, *value;
    bool used;
} AliasOverride;
typedef LIST(AliasOverride) AliasOverrides;

/* Parses and verifies the context's source. Returns its builtin.module, or NULL after reporting
 * every independent mistake. */
Op *parse_module(Context *ctx, AliasOverrides overrides);

#endif
