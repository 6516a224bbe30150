/* codegen/spirv/module.c: the binary format, scalar instructions and structured control flow. */
#include "codegen/spirv/module.h"

#include <string.h>

enum { SPIRV_1_3 = 0x00010300 }; /* what Vulkan 1.1 takes */

static void append(Context *ctx, Words *to, Words words) {
    for (int i = 0; i < words.count; i++)
        LIST_PUSH(ctx, *to, words.at[i]);
}

/* `op`, its result type and result (each left out if 0), then the operands. */
static void put_result(Spv *s, Section section, SpvOp op, Id type, Id result, Words operands) {
    Words *to = &s->sections[section];
    uint32_t length = 1U + (type != 0) + (result != 0) + (uint32_t)operands.count;
    LIST_PUSH(s->ctx, *to, length << SpvWordCountShift | op);
    if (type)
        LIST_PUSH(s->ctx, *to, type);
    if (result)
        LIST_PUSH(s->ctx, *to, result);
    append(s->ctx, to, operands);
}

void spv_put(Spv *s, Section section, SpvOp op, Words operands) {
    put_result(s, section, op, 0, 0, operands);
}

/* Where the id of this instruction is kept: 0 until it has been written. */
static Id *unique_slot(Spv *s, SpvOp op, Id type, Words operands) {
    Words key = WORDS(op, type);
    append(s->ctx, &key, operands);
    const char *name = intern(s->ctx, (const char *)key.at, sizeof *key.at * (size_t)key.count);
    Id *slot = map_get(&s->unique, name);
    if (!slot) {
        slot = NEW(s->ctx, Id);
        map_put(s->ctx, &s->unique, name, slot);
    }
    return slot;
}

static void put_once(Spv *s, Section section, SpvOp op, Words operands) {
    Id *written = unique_slot(s, op, 0, operands);
    if (!*written)
        spv_put(s, section, op, operands);
    *written = 1;
}

Words spv_with_string(Spv *s, Words before, const char *text, Words after) {
    size_t length = strlen(text);
    Words packed = {.count = (int)(length / sizeof(uint32_t)) + 1};
    packed.at = NEW_ARRAY(s->ctx, uint32_t, packed.count);
    memcpy(packed.at, text, length + 1);
    append(s->ctx, &before, packed);
    append(s->ctx, &before, after);
    return before;
}

void spv_require(Spv *s, SpvCapability capability, const char *extension) {
    put_once(s, SECTION_CAPABILITIES, SpvOpCapability, WORDS(capability));
    if (extension)
        put_once(s, SECTION_EXTENSIONS, SpvOpExtension,
                 spv_with_string(s, NO_WORDS, extension, NO_WORDS));
}

void spv_decorate(Spv *s, Id target, SpvDecoration decoration, Words operands) {
    Words all = WORDS(target, decoration);
    append(s->ctx, &all, operands);
    put_once(s, SECTION_DECORATIONS, SpvOpDecorate, all);
}

Id spv_block_type(Spv *s, Words members, Words offsets) {
    Id block = spv_declare(s, SpvOpTypeStruct, 0, members);
    spv_decorate(s, block, SpvDecorationBlock, NO_WORDS);
    for (int i = 0; i < members.count; i++)
        put_once(s, SECTION_DECORATIONS, SpvOpMemberDecorate,
                 WORDS(block, (uint32_t)i, SpvDecorationOffset, offsets.at[i]));
    return block;
}

Spv spv_begin(Context *ctx) {
    Spv s = {.ctx = ctx, .exact = true};
    spv_require(&s, SpvCapabilityShader, NULL);
    s.glsl = spv_id(&s);
    spv_put(&s, SECTION_MODEL, SpvOpExtInstImport,
            spv_with_string(&s, WORDS(s.glsl), "GLSL.std.450", NO_WORDS));
    return s;
}

bool spv_requires(Spv *s, SpvCapability capability) {
    return *unique_slot(s, SpvOpCapability, 0, WORDS(capability)) != 0;
}

Words spv_finish(Spv *s) {
    bool has_addresses = spv_requires(s, SpvCapabilityPhysicalStorageBufferAddresses);
    SpvAddressingModel addressing =
        has_addresses ? SpvAddressingModelPhysicalStorageBuffer64 : SpvAddressingModelLogical;
    spv_put(s, SECTION_MODEL, SpvOpMemoryModel, WORDS(addressing, SpvMemoryModelGLSL450));
    Words module = {0};
    append(s->ctx, &module, WORDS(SpvMagicNumber, SPIRV_1_3, 0, s->last_id + 1, 0));
    for (int section = 0; section <= SECTION_FUNCTIONS; section++)
        append(s->ctx, &module, s->sections[section]);
    return module;
}

Id spv_declare_distinct(Spv *s, SpvOp op, Id type, Words operands) {
    Id id = spv_id(s);
    put_result(s, SECTION_GLOBALS, op, type, id, operands);
    return id;
}

Id spv_declare(Spv *s, SpvOp op, Id type, Words operands) {
    Id *slot = unique_slot(s, op, type, operands);
    if (!*slot)
        *slot = spv_declare_distinct(s, op, type, operands);
    return *slot;
}

Id spv_type(Spv *s, RegKind kind) {
    static const struct {
        uint32_t width;
        SpvCapability capability;
    } types[] = {
        [REG_U8] = {8, SpvCapabilityInt8},     [REG_U16] = {16, SpvCapabilityInt16},
        [REG_U32] = {32, SpvCapabilityShader}, [REG_U64] = {64, SpvCapabilityInt64},
        [REG_F32] = {32, SpvCapabilityShader}, [REG_F64] = {64, SpvCapabilityFloat64},
    };
    if (kind == REG_BOOL)
        return spv_declare(s, SpvOpTypeBool, 0, NO_WORDS);
    spv_require(s, types[kind].capability, NULL);
    return kind >= REG_F32 ? spv_declare(s, SpvOpTypeFloat, 0, WORDS(types[kind].width))
                           : spv_declare(s, SpvOpTypeInt, 0, WORDS(types[kind].width, 0));
}

Id spv_vector_type(Spv *s, RegKind kind, int lanes) {
    return spv_declare(s, SpvOpTypeVector, 0, WORDS(spv_type(s, kind), (uint32_t)lanes));
}

Id spv_pointer_type(Spv *s, SpvStorageClass storage, Id pointee) {
    return spv_declare(s, SpvOpTypePointer, 0, WORDS(storage, pointee));
}

Id spv_variable(Spv *s, SpvStorageClass storage, Id type) {
    Id pointer = spv_pointer_type(s, storage, type);
    Id id = spv_id(s);
    put_result(s, storage == SpvStorageClassFunction ? SECTION_LOCALS : SECTION_GLOBALS,
               SpvOpVariable, pointer, id, WORDS(storage));
    return id;
}

Reg spv_bits(Spv *s, RegKind kind, uint64_t bits) {
    Reg r = {.kind = kind, .is_constant = true};
    r.bits = kind == REG_BOOL ? bits & 1 : bits & (UINT64_MAX >> (64 - reg_width(r)));
    Id type = spv_type(s, kind);
    uint32_t halves[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    r.id = kind == REG_BOOL
               ? spv_declare(s, r.bits ? SpvOpConstantTrue : SpvOpConstantFalse, type, NO_WORDS)
               : spv_declare(s, SpvOpConstant, type, (Words){halves, reg_width(r) / 32, 0});
    return r;
}

Reg spv_real(Spv *s, RegKind kind, double number) {
    union {
        double f64;
        float f32;
        uint64_t bits;
    } pun = {number};
    if (kind == REG_F32)
        pun.f32 = (float)number;
    return spv_bits(s, kind, pun.bits);
}

Reg spv_parameter(Spv *s, uint32_t number, uint32_t otherwise) {
    Id *slot = unique_slot(s, SpvOpSpecConstant, 0, WORDS(number));
    if (!*slot) {
        *slot = spv_declare_distinct(s, SpvOpSpecConstant, spv_type(s, REG_U32), WORDS(otherwise));
        spv_decorate(s, *slot, SpvDecorationSpecId, WORDS(number));
    }
    return (Reg){.id = *slot, .kind = REG_U32};
}

Id spv_function_begin(Spv *s) {
    Id nothing = spv_declare(s, SpvOpTypeVoid, 0, NO_WORDS);
    Id type = spv_declare(s, SpvOpTypeFunction, 0, WORDS(nothing));
    Id id = spv_id(s);
    put_result(s, SECTION_FUNCTIONS, SpvOpFunction, nothing, id,
               WORDS(SpvFunctionControlMaskNone, type));
    spv_put(s, SECTION_FUNCTIONS, SpvOpLabel, WORDS(spv_id(s)));
    return id;
}

void spv_function_end(Spv *s) {
    spv_do(s, SpvOpReturn, NO_WORDS);
    spv_do(s, SpvOpFunctionEnd, NO_WORDS);
    for (int section = SECTION_LOCALS; section < SECTION_COUNT; section++) {
        append(s->ctx, &s->sections[SECTION_FUNCTIONS], s->sections[section]);
        s->sections[section].count = 0;
    }
}

Id spv_emit(Spv *s, SpvOp op, Id type, Words operands) {
    Id id = spv_id(s);
    put_result(s, SECTION_BODY, op, type, id, operands);
    return id;
}

Reg spv_scalar(Spv *s, SpvOp op, RegKind kind, Words operands) {
    return (Reg){.id = spv_emit(s, op, spv_type(s, kind), operands), .kind = kind};
}

Id spv_vector(Spv *s, const Reg *lanes, int count) {
    Words ids = {0};
    for (int i = 0; i < count; i++)
        LIST_PUSH(s->ctx, ids, lanes[i].id);
    return spv_emit(s, SpvOpCompositeConstruct, spv_vector_type(s, lanes[0].kind, count), ids);
}

static bool is_bits(Reg r, uint64_t bits) { return r.is_constant && r.bits == bits; }

/* Addresses are sums of products, most of whose terms are trivial. Its id is 0 if nothing folds. */
static Reg fold(Spv *s, SpvOp op, Reg a, Reg b) {
    if (op == SpvOpShiftRightLogical && is_bits(b, 0))
        return a;
    if (op != SpvOpIAdd && op != SpvOpIMul)
        return (Reg){0};
    bool is_product = op == SpvOpIMul;
    if (a.is_constant && b.is_constant)
        return spv_bits(s, a.kind, is_product ? a.bits * b.bits : a.bits + b.bits);
    if (is_bits(a, is_product))
        return b;
    return is_bits(b, is_product) ? a : (Reg){0};
}

static Reg keep_exact(Spv *s, Reg result) {
    if (s->exact && reg_is_float(result))
        spv_put(s, SECTION_DECORATIONS, SpvOpDecorate,
                WORDS(result.id, SpvDecorationNoContraction));
    return result;
}

Reg spv_binary(Spv *s, SpvOp op, Reg a, Reg b) {
    Reg folded = fold(s, op, a, b);
    if (folded.id)
        return folded;
    bool compares = op >= SpvOpIEqual && op <= SpvOpFUnordGreaterThanEqual;
    return keep_exact(s, spv_scalar(s, op, compares ? REG_BOOL : a.kind, WORDS(a.id, b.id)));
}

Reg spv_int_op(Spv *s, SpvOp op, Reg a, int64_t b) {
    return spv_binary(s, op, a, spv_bits(s, a.kind, (uint64_t)b));
}

Reg spv_real_op(Spv *s, SpvOp op, Reg a, double b) {
    return spv_binary(s, op, a, spv_real(s, a.kind, b));
}

Reg spv_unary(Spv *s, SpvOp op, RegKind kind, Reg a) {
    Reg result = spv_scalar(s, op, kind, WORDS(a.id));
    return op == SpvOpFConvert ? keep_exact(s, result) : result;
}

Reg spv_glsl(Spv *s, enum GLSLstd450 function, Reg a) {
    return spv_scalar(s, SpvOpExtInst, a.kind, WORDS(s->glsl, function, a.id));
}

Reg spv_glsl2(Spv *s, enum GLSLstd450 function, Reg a, Reg b) {
    return spv_scalar(s, SpvOpExtInst, a.kind, WORDS(s->glsl, function, a.id, b.id));
}

Reg spv_select(Spv *s, Reg condition, Reg if_true, Reg if_false) {
    if (condition.is_constant)
        return condition.bits ? if_true : if_false;
    return spv_scalar(s, SpvOpSelect, if_true.kind, WORDS(condition.id, if_true.id, if_false.id));
}

Reg spv_resize(Spv *s, Reg a, RegKind kind) {
    if (a.kind == kind)
        return a;
    if (a.is_constant && kind != REG_U8 && kind != REG_U16)
        return spv_bits(s, kind, a.bits);
    if (kind == REG_BOOL)
        return spv_int_op(s, SpvOpINotEqual, spv_int_op(s, SpvOpBitwiseAnd, a, 1), 0);
    if (a.kind != REG_BOOL)
        return spv_unary(s, SpvOpUConvert, kind, a);
    Reg one = spv_bits(s, kind, 1);
    return spv_select(s, a, one, spv_bits(s, kind, 0));
}

Reg spv_bitcast(Spv *s, Reg a) {
    static const RegKind other[] = {
        [REG_U32] = REG_F32, [REG_U64] = REG_F64, [REG_F32] = REG_U32, [REG_F64] = REG_U64};
    return spv_unary(s, SpvOpBitcast, other[a.kind], a);
}

Local spv_local(Spv *s, RegKind kind) {
    return (Local){spv_variable(s, SpvStorageClassFunction, spv_type(s, kind)), kind};
}

Reg spv_get(Spv *s, Local local) { return spv_scalar(s, SpvOpLoad, local.kind, WORDS(local.id)); }

void spv_set(Spv *s, Local local, Reg value) { spv_do(s, SpvOpStore, WORDS(local.id, value.id)); }

/* Ends the current block with a branch to `target`, and begins the block `next`. */
static void branch_then_begin(Spv *s, Id target, Id next) {
    spv_do(s, SpvOpBranch, WORDS(target));
    spv_do(s, SpvOpLabel, WORDS(next));
}

/* Goes on in a new block if the condition holds, else at `otherwise`. */
static void continue_if(Spv *s, Reg condition, Id otherwise) {
    Id then = spv_id(s);
    spv_do(s, SpvOpBranchConditional, WORDS(condition.id, then, otherwise));
    spv_do(s, SpvOpLabel, WORDS(then));
}

Selection spv_if(Spv *s, Reg condition) {
    Selection selection = {.otherwise = spv_id(s)};
    selection.merge = spv_id(s);
    spv_do(s, SpvOpSelectionMerge, WORDS(selection.merge, SpvSelectionControlMaskNone));
    continue_if(s, condition, selection.otherwise);
    return selection;
}

void spv_else(Spv *s, Selection *selection) {
    branch_then_begin(s, selection->merge, selection->otherwise);
    selection->otherwise = 0;
}

void spv_end_if(Spv *s, Selection *selection) {
    if (selection->otherwise)
        spv_else(s, selection);
    branch_then_begin(s, selection->merge, selection->merge);
}

SpvLoop spv_loop(Spv *s) {
    SpvLoop loop = {.header = spv_id(s)};
    loop.latch = spv_id(s);
    loop.merge = spv_id(s);
    Id test = spv_id(s);
    branch_then_begin(s, loop.header, loop.header);
    spv_do(s, SpvOpLoopMerge, WORDS(loop.merge, loop.latch, SpvLoopControlMaskNone));
    branch_then_begin(s, test, test);
    return loop;
}

void spv_loop_while(Spv *s, const SpvLoop *loop, Reg condition) {
    continue_if(s, condition, loop->merge);
}

void spv_end_loop(Spv *s, const SpvLoop *loop) {
    branch_then_begin(s, loop->latch, loop->latch);
    branch_then_begin(s, loop->header, loop->merge);
}

SpvLoop spv_do_loop(Spv *s) {
    Local again = spv_local(s, REG_BOOL);
    spv_set(s, again, spv_bits(s, REG_BOOL, true));
    SpvLoop loop = spv_loop(s);
    loop.again = again;
    spv_loop_while(s, &loop, spv_get(s, again));
    return loop;
}

void spv_end_do_loop(Spv *s, const SpvLoop *loop, Reg again) {
    spv_set(s, loop->again, again);
    spv_end_loop(s, loop);
}
