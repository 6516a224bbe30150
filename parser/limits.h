/* parser/limits.h: what the parser refuses, so that no input can exhaust the stack or take more
 * than linear time. docs/language.md lists these. */
#ifndef WEFT_PARSER_LIMITS_H
#define WEFT_PARSER_LIMITS_H

enum {
    MAX_SOURCE_BYTES = 0x7FFFFFF0, /* lines, columns and lists are counted in ints */
    MAX_REGION_DEPTH = 256,
    MAX_NESTING = 128,      /* of attributes, types and affine expressions, through aliases too */
    MAX_AFFINE_TERMS = 512, /* variables and numbers in one expression; variables of one map */
    MAX_DICT_ENTRIES = 1024,
    MAX_VECTOR_ELEMENTS = 1 << 20,
    MAX_ALIAS_EXPANSION = 1 << 20, /* bytes that other aliases add to one alias */
    MAX_ERRORS = 100,
};

#endif
