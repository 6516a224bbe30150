/* codegen/dot.c: weft.dot_i16 and weft.dot_u8_i8, by x86's multiply-and-add instructions where the
 * CPU has them, and field by field elsewhere. */
#include "codegen/emit.h"

#include <string.h>

static bool is_dot(const Op *op) {
    return op && (op->kind == OP_DOT_I16 || op->kind == OP_DOT_U8_I8);
}

static LLVMValueRef field_of(const Emitter *e, LLVMValueRef word, int first, int width,
                             bool is_signed) {
    LLVMValueRef topmost = operate_int(e, LLVMShl, word, 32 - first - width);
    return operate_int(e, is_signed ? LLVMAShr : LLVMLShr, topmost, 32 - width);
}

static LLVMValueRef dot_by_fields(const Emitter *e, int width, Parts args) {
    LLVMValueRef sum = args.at[2];
    for (int first = 0; first < 32; first += width) {
        LLVMValueRef lhs = field_of(e, args.at[0], first, width, width == 16);
        sum = operate(e, LLVMAdd, sum,
                      operate(e, LLVMMul, lhs, field_of(e, args.at[1], first, width, true)));
    }
    return sum;
}

/* The types in which these intrinsics take their words differ between LLVM's releases. */
static LLVMValueRef call_on_words(const Emitter *e, const char *name, Parts words) {
    LLVMValueRef intrinsic = LLVMGetIntrinsicDeclaration(
        e->unit->module, LLVMLookupIntrinsicID(name, strlen(name)), NULL, 0);
    for (int i = 0; i < words.count; i++)
        words.at[i] = LLVMBuildBitCast(e->b, words.at[i],
                                       LLVMTypeOf(LLVMGetParam(intrinsic, (unsigned)i)), "");
    return call_function(e, intrinsic, words);
}

/* LLVM joins the two into vpdpwssd where that is faster. */
static LLVMValueRef dot_halves(const Emitter *e, const char *name, Parts args) {
    return operate(e, LLVMAdd, args.at[2], call_on_words(e, name, PARTS(args.at[0], args.at[1])));
}

static LLVMValueRef dot_bytes(const Emitter *e, const char *name, Parts args) {
    return call_on_words(e, name, PARTS(args.at[2], args.at[0], args.at[1]));
}

static LLVMValueRef dot(const Emitter *e, OpKind kind, Parts args) {
    const Target *target = &e->unit->job->target;
    bool of_halves = kind == OP_DOT_I16;
    if (!lane_count(LLVMTypeOf(args.at[0])) || e->unit->device ||
        !(of_halves ? target_is_x86(target)
                    : target_has(target, "avx512vnni") || target_has(target, "avxvnni")))
        return dot_by_fields(e, of_halves ? 16 : 8, args);
    bool is_narrow = !target_has(target, "avx2");
    int lanes = is_narrow ? 4 : lanes_per_register(e, LLVMTypeOf(args.at[0]), sizeof(int32_t));
    if (!of_halves)
        return map_registers(e, dot_bytes,
                             arena_format(e->ctx, "llvm.x86.avx512.vpdpbusd.%d", 32 * lanes), args,
                             lanes);
    const char *name = lanes == 16  ? "llvm.x86.avx512.pmaddw.d.512"
                       : lanes == 8 ? "llvm.x86.avx2.pmadd.wd"
                                    : "llvm.x86.sse2.pmadd.wd";
    return map_registers(e, dot_halves, name, args, lanes);
}

/* A sum stays an arith.addi through the passes, which know that for a reduction; it joins its dot
 * product here. */
static int dot_operand(const Emitter *e, const Op *sum) {
    for (int i = 0; sum->kind == OP_ADDI && i < 2; i++) {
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
    if (type_lane(op_result(op, 0)->type) != type_int(e->ctx, 32)) {
        refuse_op(e, "'%s' takes only i32", op_name(product));
        bind_zeros(e, op_results(op));
        return true;
    }
    Parts args = values_of(e, op_operands(product));
    if (at >= 0)
        args.at[2] = operand_of(e, op, !at);
    bind_result(e, op, dot(e, product->kind, args));
    return true;
}
