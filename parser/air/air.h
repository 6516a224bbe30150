/* parser/air/air.h: Metal AIR to IR. AIR is LLVM IR with air.* intrinsics and metadata; it comes as
 * text, as bitcode, or in a .metallib, which holds one module of bitcode for each function. */
#ifndef WEFT_PARSER_AIR_AIR_H
#define WEFT_PARSER_AIR_AIR_H

#include "ir/shader.h"

typedef LIST(const char *) NameList;

bool source_is_air(Source source);
/* The compute kernels in the context's source. Having none is an error. */
bool air_list_kernels(Context *ctx, NameList *names);
/* A NULL name means the only kernel. Returns NULL after reporting why it could not. */
Shader *air_import(Context *ctx, const char *name);

#endif
