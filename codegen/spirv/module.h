/* codegen/spirv/module.h: writes the words of a SPIR-V module. Knows nothing of weft's IR. */
#ifndef WEFT_CODEGEN_SPIRV_MODULE_H
#define WEFT_CODEGEN_SPIRV_MODULE_H

#include "ir/context.h"

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.h>

typedef uint32_t Id;
typedef LIST(uint32_t) Words;
#define WORDS(...) LIST_OF(Words, uint32_t, __VA_ARGS__)
#define NO_WORDS ((Words){0})

/* In the order that the format demands. The last two collect the function being written. */
typedef enum {
    SECTION_CAPABILITIES,
    SECTION_EXTENSIONS,
    SECTION_MODEL,
    SECTION_ENTRY_POINTS,
    SECTION_MODES,
    SECTION_NAMES,
    SECTION_DECORATIONS,
    SECTION_GLOBALS,
    SECTION_FUNCTIONS,
    SECTION_LOCALS,
    SECTION_BODY,
    SECTION_COUNT
} Section;

typedef struct {
    Context *ctx;
    Words sections[SECTION_COUNT];
    Id last_id, glsl;
    Map unique; /* the instructions that may appear only once */
    bool exact; /* float arithmetic may be neither fused nor reordered */
} Spv;

/* One scalar. REG_U8 and REG_U16 exist only on the way to and from memory. */
typedef enum { REG_BOOL, REG_U8, REG_U16, REG_U32, REG_U64, REG_F32, REG_F64 } RegKind;
typedef struct {
    Id id;
    RegKind kind;
    bool is_constant;
    uint64_t bits; /* of a constant */
} Reg;

static inline bool reg_is_float(Reg r) { return r.kind >= REG_F32; }
static inline int reg_width(Reg r) { return r.kind == REG_U64 || r.kind == REG_F64 ? 64 : 32; }

Spv spv_begin(Context *ctx);
Words spv_finish(Spv *s);

static inline Id spv_id(Spv *s) { return ++s->last_id; }
void spv_put(Spv *s, Section section, SpvOp op, Words operands);
/* `before`, then `text` as a literal string, then `after`. */
Words spv_with_string(Spv *s, Words before, const char *text, Words after);
/* Declares a capability, and the extension that it comes from unless that is NULL. */
void spv_require(Spv *s, SpvCapability capability, const char *extension);
bool spv_requires(Spv *s, SpvCapability capability);
void spv_decorate(Spv *s, Id target, SpvDecoration decoration, Words operands);

/* Types, constants and global variables. Equal requests to spv_declare() give the same id. */
Id spv_declare(Spv *s, SpvOp op, Id type, Words operands);
Id spv_declare_distinct(Spv *s, SpvOp op, Id type, Words operands);
Id spv_type(Spv *s, RegKind kind);
Id spv_vector_type(Spv *s, RegKind kind, int lanes);
Id spv_pointer_type(Spv *s, SpvStorageClass storage, Id pointee);
/* The struct that a buffer or the push constants hold, with each member at its offset in bytes. */
Id spv_block_type(Spv *s, Words members, Words offsets);
Id spv_variable(Spv *s, SpvStorageClass storage, Id type);
Reg spv_bits(Spv *s, RegKind kind, uint64_t bits);
Reg spv_real(Spv *s, RegKind kind, double number);
static inline Id spv_u32(Spv *s, uint32_t n) { return spv_bits(s, REG_U32, n).id; }
/* A 32-bit specialization constant. */
Reg spv_parameter(Spv *s, uint32_t number, uint32_t otherwise);

/* Instructions of the function being written. */
Id spv_function_begin(Spv *s);
void spv_function_end(Spv *s);
static inline void spv_do(Spv *s, SpvOp op, Words operands) {
    spv_put(s, SECTION_BODY, op, operands);
}
Id spv_emit(Spv *s, SpvOp op, Id type, Words operands);
Reg spv_scalar(Spv *s, SpvOp op, RegKind kind, Words operands);
Id spv_vector(Spv *s, const Reg *lanes, int count);
/* The result has the kind of `a`, or is a bool if `op` compares. */
Reg spv_binary(Spv *s, SpvOp op, Reg a, Reg b);
/* The same, with a constant of a's kind on the right. */
Reg spv_int_op(Spv *s, SpvOp op, Reg a, int64_t b);
Reg spv_real_op(Spv *s, SpvOp op, Reg a, double b);
Reg spv_unary(Spv *s, SpvOp op, RegKind kind, Reg a);
Reg spv_glsl(Spv *s, enum GLSLstd450 function, Reg a);
Reg spv_glsl2(Spv *s, enum GLSLstd450 function, Reg a, Reg b);
Reg spv_select(Spv *s, Reg condition, Reg if_true, Reg if_false);
/* Between bools and integers of any size: extends with zeros, or keeps the low bits. */
Reg spv_resize(Spv *s, Reg a, RegKind kind);
/* A float's bits as an integer of its size, and the reverse. */
Reg spv_bitcast(Spv *s, Reg a);

/* A variable of the function, which carries a value across control flow in place of a phi. */
typedef struct {
    Id id;
    RegKind kind;
} Local;
Local spv_local(Spv *s, RegKind kind);
Reg spv_get(Spv *s, Local local);
void spv_set(Spv *s, Local local, Reg value);

/* spv_if(), then optionally spv_else(), then spv_end_if(). */
typedef struct {
    Id otherwise, merge;
} Selection;
Selection spv_if(Spv *s, Reg condition);
void spv_else(Spv *s, Selection *selection);
void spv_end_if(Spv *s, Selection *selection);

/* spv_loop(), the test, spv_loop_while(), the body, spv_end_loop(). A loop is left only at its top,
 * and its results must leave in variables: in old versions of lavapipe, a thread that has left goes
 * on computing the loop's other values for as long as its neighbours do. */
typedef struct {
    Id header, latch, merge;
    Local again;
} SpvLoop;
SpvLoop spv_loop(Spv *s);
void spv_loop_while(Spv *s, const SpvLoop *loop, Reg condition);
void spv_end_loop(Spv *s, const SpvLoop *loop);
/* The same for a loop whose test follows its body. */
SpvLoop spv_do_loop(Spv *s);
void spv_end_do_loop(Spv *s, const SpvLoop *loop, Reg again);

#endif
