/* passes/target.c: questions about a machine. */
#include "passes/target.h"

#include <string.h>

bool target_has(const Target *target, const char *feature) {
    size_t length = strlen(feature);
    for (const char *at = strchr(target->features, '+'); at; at = strchr(at + 1, '+'))
        if (!strncmp(at + 1, feature, length) && (at[length + 1] == ',' || !at[length + 1]))
            return true;
    return false;
}

bool target_is_x86(const Target *target) { return !strncmp(target->triple, "x86", 3); }

bool target_has_dot(const Target *target, OpKind dot) {
    switch (dot) {
    case OP_DOT_I16:
        return target_is_x86(target);
    case OP_DOT_U8_I8:
        return target_has(target, "avx512vnni") || target_has(target, "avxvnni");
    case OP_DOT_I8:
        return target_has(target, "dotprod");
    default: /* Intel's cores take longer over it than over two FMAs */
        return target_has(target, "bf16") ||
               (target_has(target, "avx512bf16") && !strncmp(target->cpu, "znver", 5));
    }
}
