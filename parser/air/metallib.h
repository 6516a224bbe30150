/* parser/air/metallib.h: the table of contents of a .metallib. */
#ifndef WEFT_PARSER_AIR_METALLIB_H
#define WEFT_PARSER_AIR_METALLIB_H

#include "ir/context.h"

enum { SHA256_BYTES = 32 };

typedef struct {
    const char *name;
    const char *stage; /* "kernel", "vertex", "fragment" and so on */
    const char *bitcode;
    size_t size;
    const char *hash; /* of the bitcode, or NULL */
} MetalFunction;
typedef LIST(MetalFunction) MetalFunctions;

bool is_metallib(Source source);
/* Reads the context's source, which the functions then point into. */
bool metallib_read(Context *ctx, MetalFunctions *functions);
/* Checks the function's bitcode against its hash. */
bool metallib_verify(Context *ctx, const MetalFunction *function);

void sha256(const void *data, size_t size, unsigned char digest[SHA256_BYTES]);

#endif
