/* codegen/dot.c: the weft.dot_* ops, by the CPU's own instruction where it has one, and field by
 * field elsewhere. */
#include "codegen/emit.h"

#include <string.h>

static bool is_dot(const Op *op) {
    return op && (op->kind == OP_DOT_I16 || op->kind == OP_DOT_U8_I8 || op->kind == OP_DOT_I8 ||
                  op->kind == OP_DOT_BF16);
}

static LLVMValueRef field_of(const Emitter *e, LLVMValueRef word, int first, int width,
                             bool is_signed) {
    LLVMValueRef topmost = operate_int(e, LLVMShl, word, 32 - first - width);
    return operate_int(e, is_signed ? LLVMAShr : LLVMLShr, topmost, 32 - width);
}

static LLVMValueRef dot_by_fields(const Emitter *e, OpKind kind, Parts args) {
    LLVMValueRef sum = args.at[2];
    for (int first = 0, width = kind == OP_DOT_I16 ? 16 : 8; first < 32; first += width) {
        LLVMValueRef lhs = field_of(e, args.at[0], first, width, kind != OP_DOT_U8_I8);
        sum = operate(e, LLVMAdd, sum,
                      operate(e, LLVMMul, lhs, field_of(e, args.at[1], first, width, true)));
    }
    return sum;
}

static LLVMValueRef bfloat_of(const Emitter *e, LLVMValueRef word, int first) {
    int lanes = lane_count(LLVMTypeOf(word));
    LLVMValueRef bits = LLVMBuildBitCast(
        e->b, word, lanes ? LLVMVectorType(e->unit->i32, (unsigned)lanes) : e->unit->i32, "");
    bits = operate_int(e, LLVMShl, field_of(e, bits, first, 16, false), 16);
    return LLVMBuildBitCast(e->b, bits, LLVMTypeOf(word), "");
}

static LLVMValueRef dot_by_bfloats(const Emitter *e, Parts args) {
    LLVMValueRef sum = args.at[2];
    for (int first = 0; first < 32; first += 16) {
        LLVMValueRef lhs = bfloat_of(e, args.at[0], first);
        sum = operate(e, LLVMFAdd, sum, operate(e, LLVMFMul, lhs, bfloat_of(e, args.at[1], first)));
    }
    return sum;
}

/* The types in which these intrinsics take their words differ between LLVM's releases. */
static LLVMValueRef call_on_words(const Emitter *e, const char *name, Parts words) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    LLVMTypeRef sums = LLVMTypeOf(words.at[0]);
    LLVMTypeRef field = LLVMGetElementType(sums) == e->unit->f32
                            ? LLVMBFloatTypeInContext(LLVMGetTypeContext(sums))
                            : e->unit->i8;
    LLVMTypeRef neon[] = {sums, LLVMVectorType(field, field == e->unit->i8 ? 16 : 8)};
    LLVMValueRef intrinsic = LLVMGetIntrinsicDeclaration(e->unit->module, id, neon,
                                                         LLVMIntrinsicIsOverloaded(id) ? 2 : 0);
    for (int i = 0; i < words.count; i++)
        words.at[i] = LLVMBuildBitCast(e->b, words.at[i],
                                       LLVMTypeOf(LLVMGetParam(intrinsic, (unsigned)i)), "");
    return call_function(e, intrinsic, words);
}

/* LLVM joins the two into vpdpwssd where that is faster. */
static LLVMValueRef multiply_then_add(const Emitter *e, const char *name, Parts args) {
    return operate(e, LLVMAdd, args.at[2], call_on_words(e, name, PARTS(args.at[0], args.at[1])));
}

static LLVMValueRef accumulate(const Emitter *e, const char *name, Parts args) {
    return call_on_words(e, name, PARTS(args.at[2], args.at[0], args.at[1]));
}

static const char *instruction(const Emitter *e, OpKind kind, int lanes) {
    if (!target_is_x86(&e->unit->job->target))
        return kind == OP_DOT_I8 ? "llvm.aarch64.neon.sdot" : "llvm.aarch64.neon.bfdot";
    if (kind == OP_DOT_I16)
        return lanes == 16  ? "llvm.x86.avx512.pmaddw.d.512"
               : lanes == 8 ? "llvm.x86.avx2.pmadd.wd"
                            : "llvm.x86.sse2.pmadd.wd";
    return arena_format(e->ctx, "llvm.x86.%s.%d",
                        kind == OP_DOT_BF16 ? "avx512bf16.dpbf16ps" : "avx512.vpdpbusd",
                        32 * lanes);
}

static LLVMValueRef dot(const Emitter *e, OpKind kind, Parts args) {
    const Target *target = &e->unit->job->target;
    if (!lane_count(LLVMTypeOf(args.at[0])) || e->unit->device || !target_has_dot(target, kind))
        return kind == OP_DOT_BF16 ? dot_by_bfloats(e, args) : dot_by_fields(e, kind, args);
    int lanes = target_has(target, "avx2")
                    ? lanes_per_register(e, LLVMTypeOf(args.at[0]), sizeof(int32_t))
                    : 4;
    return map_registers(e, kind == OP_DOT_I16 ? multiply_then_add : accumulate,
                         instruction(e, kind, lanes), args, lanes);
}

/* A sum stays a plain addition through the passes, which know that for a reduction; it joins its
 * dot product here. An unguarded function may be cut into sections between the two. */
static int dot_operand(const Emitter *e, const Op *sum) {
    bool may_join =
        sum->kind == OP_ADDI || (sum->kind == OP_ADDF && op_fastmath(sum) & FASTMATH_REASSOC);
    for (int i = 0; e->in_bounds && may_join && i < 2; i++) {
        const Value *value = op_operand(sum, i);
        if (is_dot(value->op) && value->op->block == sum->block && value_has_one_use(value) &&
            LLVMIsNull(operand_of(e, value->op, 2)))
            return i;
    }
    return -1;
}

bool emit_dot_op(Emitter *e, const Op *op) {
    int at = dot_operand(e, op);
    const Op *product = at < 0 ? op : op_operand(op, at)->op;
    if (!is_dot(product))
        return false;
    const Type *lane = type_lane(op_result(op, 0)->type);
    if (lane->kind != TYPE_F32 && lane != type_int(e->ctx, 32)) {
        refuse_op(e, "'%s' takes only words of 32 bits", op_name(product));
        bind_zeros(e, op_results(op));
        return true;
    }
    Parts args = values_of(e, op_operands(product));
    if (at >= 0)
        args.at[2] = operand_of(e, op, !at);
    bind_result(e, op, dot(e, product->kind, args));
    return true;
}
