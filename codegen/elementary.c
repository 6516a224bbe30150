/* codegen/elementary.c: exp, erf and tanh on vectors, in line and within 1 ULP.
 *
 * These are most of the work of softmax and of activations. A call to SLEEF takes one register at a
 * time and clobbers all the others, so that each waits out the whole latency of its polynomial. In
 * line, the registers of a step overlap. The polynomials are minimax fits for the relative error of
 * the result, lowest power first. */
#include "codegen/emit.h"

typedef LIST(double) Polynomial;
#define POLYNOMIAL(...) LIST_OF(Polynomial, double, __VA_ARGS__)

typedef struct {
    int bits, fraction_bits, bias;
    double ln2, ln2_rest;
} Format;

static const Format *format_of(const Emitter *e, LLVMValueRef x) {
    static const Format f32 = {32, 23, 127, 0x1.62e43p-1, -0x1.05c61p-29};
    static const Format f64 = {64, 52, 1023, 0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
    return lane_type(LLVMTypeOf(x)) == e->unit->f32 ? &f32 : &f64;
}

static LLVMValueRef like(const Emitter *e, LLVMValueRef x, double number) {
    return const_float_like(e, LLVMTypeOf(x), number);
}

static LLVMValueRef fused(const Emitter *e, LLVMValueRef a, LLVMValueRef b, LLVMValueRef c) {
    return call_generic(e, "llvm.fma", PARTS(a, b, c));
}

static LLVMValueRef evaluate(const Emitter *e, LLVMValueRef x, Polynomial p) {
    LLVMValueRef sum = like(e, x, LIST_LAST(p));
    for (int i = p.count - 2; i >= 0; i--)
        sum = fused(e, sum, x, like(e, x, p.at[i]));
    return sum;
}

/* x, unless it is further from 0 than `limit` on that side. NaN passes. */
static LLVMValueRef no_further(const Emitter *e, LLVMValueRef x, double limit) {
    LLVMValueRef bound = like(e, x, limit);
    LLVMRealPredicate is_past = limit > 0 ? LLVMRealOLT : LLVMRealOGT;
    return select_if(e, LLVMBuildFCmp(e->b, is_past, bound, x, ""), bound, x);
}

/* exp(x) is `fraction` * 2^n. The low bits of the integer `exponent` are n plus an offset. */
typedef struct {
    LLVMValueRef fraction, exponent;
} Exponential;

static Exponential split_exp(const Emitter *e, LLVMValueRef x, int offset) {
    const Format *format = format_of(e, x);
    /* A number this large has no fraction, so adding it rounds. */
    LLVMValueRef rounder = like(e, x, (double)(3LL << (format->fraction_bits - 1)) + offset);
    LLVMValueRef rounded = fused(e, x, like(e, x, 0x1.71547652b82fep0 /* 1 / ln 2 */), rounder);
    LLVMValueRef n = operate(e, LLVMFSub, rounded, rounder);
    LLVMValueRef rest = fused(e, n, like(e, x, -format->ln2), x);
    rest = fused(e, n, like(e, x, -format->ln2_rest), rest);
    Polynomial near_0 =
        format->bits == 32
            ? POLYNOMIAL(1, 1, 0x1.fffffcp-2, 0x1.555492p-3, 0x1.5558b2p-5, 0x1.123994p-7,
                         0x1.6a4b62p-10)
            : POLYNOMIAL(1, 1, 0x1.000000000000ap-1, 0x1.5555555555509p-3, 0x1.5555555550766p-5,
                         0x1.11111111250edp-7, 0x1.6c16c1844b60bp-10, 0x1.a01a0135539bep-13,
                         0x1.a01999d181efcp-16, 0x1.71df11d78e36fp-19, 0x1.28ad9c2732703p-22,
                         0x1.ad98e3965bfep-26);
    LLVMValueRef fraction = evaluate(e, rest, near_0);
    return (Exponential){fraction, reinterpret(e, rounded, int_type(e, format->bits))};
}

/* For an x whose result is a normal number. */
static LLVMValueRef moderate_exp(const Emitter *e, LLVMValueRef x) {
    const Format *format = format_of(e, x);
    Exponential parts = split_exp(e, x, 0);
    LLVMValueRef bits = reinterpret(e, parts.fraction, int_type(e, format->bits));
    bits =
        operate(e, LLVMAdd, bits, operate_int(e, LLVMShl, parts.exponent, format->fraction_bits));
    return reinterpret(e, bits, lane_type(LLVMTypeOf(x)));
}

/* 2^n is applied in two halves, so that it is the product that overflows, or becomes subnormal. */
static LLVMValueRef any_exp(const Emitter *e, LLVMValueRef x) {
    const Format *format = format_of(e, x);
    LLVMTypeRef lane = lane_type(LLVMTypeOf(x));
    double limit = 2 * format->bias * format->ln2;
    Exponential parts =
        split_exp(e, no_further(e, no_further(e, x, -limit), limit), 2 * format->bias);
    LLVMValueRef half = operate_int(e, LLVMLShr, parts.exponent, 1);
    LLVMValueRef halves[] = {half, operate(e, LLVMSub, parts.exponent, half)};
    LLVMValueRef result = parts.fraction;
    for (int i = 0; i < COUNT_OF(halves); i++) {
        LLVMValueRef scale = operate_int(e, LLVMShl, halves[i], format->fraction_bits);
        result = operate(e, LLVMFMul, result, reinterpret(e, scale, lane));
    }
    return result;
}

/* An odd function of x, from that of its size: size + size * `excess` up to 1, and then `far`. */
static LLVMValueRef sigmoid(const Emitter *e, LLVMValueRef x, LLVMValueRef size,
                            LLVMValueRef excess, LLVMValueRef far) {
    LLVMValueRef near = fused(e, excess, size, size);
    LLVMValueRef is_far = LLVMBuildFCmp(e->b, LLVMRealOGT, size, like(e, x, 1), "");
    return call_generic(e, "llvm.copysign", PARTS(select_if(e, is_far, far, near), x));
}

static LLVMValueRef erf_of_f32(const Emitter *e, LLVMValueRef x) {
    Polynomial near = POLYNOMIAL(0x1.06eba8p-3, -0x1.81273ep-2, 0x1.ce2ce6p-4, -0x1.b7f71ap-6,
                                 0x1.53f224p-8, -0x1.a3515ep-11, 0x1.4771fcp-14);
    Polynomial root_of_erfc = POLYNOMIAL(
        0x1.5619fcp-2, -0x1.e7c564p-2, 0x1.9201fap-3, 0x1.2d1186p-5, -0x1.80aae2p-5, 0x1.20142cp-9,
        0x1.0b51c6p-7, -0x1.8049e6p-9, 0x1.a2defap-13, 0x1.30bec2p-14, -0x1.7d0a8cp-17);
    LLVMValueRef size = no_further(e, call_generic(e, "llvm.fabs", PARTS(x)), 4);
    LLVMValueRef root = evaluate(e, operate(e, LLVMFSub, size, like(e, x, 1.125)), root_of_erfc);
    LLVMValueRef far = fused(e, LLVMBuildFNeg(e->b, root, ""), root, like(e, x, 1));
    return sigmoid(e, x, size, evaluate(e, operate(e, LLVMFMul, size, size), near), far);
}

static LLVMValueRef tanh_of_f32(const Emitter *e, LLVMValueRef x) {
    Polynomial near = POLYNOMIAL(-0x1.55553cp-2, 0x1.110be6p-3, -0x1.b96286p-5, 0x1.600bcp-6,
                                 -0x1.0466f8p-7, 0x1.2db66ep-9, -0x1.7803d8p-12);
    LLVMValueRef size = no_further(e, call_generic(e, "llvm.fabs", PARTS(x)), 10);
    LLVMValueRef growth = moderate_exp(e, operate(e, LLVMFAdd, size, size));
    LLVMValueRef shortfall =
        operate(e, LLVMFDiv, like(e, x, 2), operate(e, LLVMFAdd, growth, like(e, x, 1)));
    LLVMValueRef far = operate(e, LLVMFSub, like(e, x, 1), shortfall);
    LLVMValueRef square = operate(e, LLVMFMul, size, size);
    return sigmoid(e, x, size, operate(e, LLVMFMul, evaluate(e, square, near), square), far);
}

LLVMValueRef emit_elementary(const Emitter *e, OpKind kind, LLVMValueRef x) {
    bool is_f32 = format_of(e, x)->bits == 32;
    return !e->unit->job->target.has_fma ? NULL
           : kind == OP_EXP              ? any_exp(e, x)
           : kind == OP_ERF && is_f32    ? erf_of_f32(e, x)
           : kind == OP_TANH && is_f32   ? tanh_of_f32(e, x)
                                         : NULL;
}
