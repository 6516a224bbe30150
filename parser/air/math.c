/* parser/air/math.c: the intrinsics, from AIR's library and from LLVM's, that compute a value from
 * others of its type. */
#include "parser/air/import.h"

#include <string.h>

/* `in` holds as many values as the row's arity, all of the result's type. */
typedef Value *Expansion(Importer *im, Value **in, bool is_signed);

static Value *larger(Importer *im, Value *a, Value *b, bool is_signed) {
    return build_binary(&im->b,
                        air_is_float(a) ? OP_MAXNUMF
                        : is_signed     ? OP_MAXSI
                                        : OP_MAXUI,
                        a, b);
}

static Value *smaller(Importer *im, Value *a, Value *b, bool is_signed) {
    return build_binary(&im->b,
                        air_is_float(a) ? OP_MINNUMF
                        : is_signed     ? OP_MINSI
                                        : OP_MINUI,
                        a, b);
}

static Value *max2(Importer *im, Value **in, bool is_signed) {
    return larger(im, in[0], in[1], is_signed);
}

static Value *min2(Importer *im, Value **in, bool is_signed) {
    return smaller(im, in[0], in[1], is_signed);
}

static Value *max3(Importer *im, Value **in, bool is_signed) {
    return larger(im, max2(im, in, is_signed), in[2], is_signed);
}

static Value *min3(Importer *im, Value **in, bool is_signed) {
    return smaller(im, min2(im, in, is_signed), in[2], is_signed);
}

static Value *clamp(Importer *im, Value **in, bool is_signed) {
    return smaller(im, max2(im, in, is_signed), in[2], is_signed);
}

static Value *median3(Importer *im, Value **in, bool is_signed) {
    Value *low = min2(im, in, is_signed);
    return larger(im, low, clamp(im, in, is_signed), is_signed);
}

static Value *saturate(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    return air_with(im, OP_MINNUMF, air_with(im, OP_MAXNUMF, in[0], 0), 1);
}

static Value *mix(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    return build_binary(
        &im->b, OP_ADDF, in[0],
        build_binary(&im->b, OP_MULF, build_binary(&im->b, OP_SUBF, in[1], in[0]), in[2]));
}

static Value *step(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    return build_value(&im->b, OP_UITOFP, VALUES(build_cmpf(&im->b, CMPF_UGE, in[1], in[0])),
                       in[0]->type);
}

static Value *smoothstep(Importer *im, Value **in, bool is_signed) {
    Value *span = build_binary(&im->b, OP_SUBF, in[1], in[0]);
    Value *t = build_binary(&im->b, OP_DIVF, build_binary(&im->b, OP_SUBF, in[2], in[0]), span);
    t = saturate(im, &t, is_signed);
    Value *square = build_binary(&im->b, OP_MULF, t, t);
    return build_binary(&im->b, OP_MULF, square, air_with(im, OP_ADDF, air_scale(im, t, -2), 3));
}

static Value *sign(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    Value *is_nonzero = build_cmpf(&im->b, CMPF_ONE, in[0], air_number(im, in[0]->type, 0));
    return build_binary(&im->b, OP_COPYSIGN,
                        build_value(&im->b, OP_UITOFP, VALUES(is_nonzero), in[0]->type), in[0]);
}

static Value *fract(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    const Type *lane = type_lane(in[0]->type);
    double below_one = float_from_bits(lane, float_to_bits(lane, 1) - 1);
    Value *fraction = build_binary(&im->b, OP_SUBF, in[0], air_unary(im, OP_FLOOR, in[0]));
    return build_binary(&im->b, OP_MINIMUMF, fraction, build_float(&im->b, in[0]->type, below_one));
}

static Value *positive_difference(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    return air_with(im, OP_MAXIMUMF, build_binary(&im->b, OP_SUBF, in[0], in[1]), 0);
}

static Value *power_of_ten(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    return build_binary(&im->b, OP_POWF, air_number(im, in[0]->type, 10), in[0]);
}

static Value *absolute(Importer *im, Value **in, bool is_signed) {
    return is_signed ? air_unary(im, OP_ABSI, in[0]) : in[0];
}

static Value *distance(Importer *im, Value **in, bool is_signed) {
    Value *high = max2(im, in, is_signed);
    return build_binary(&im->b, OP_SUBI, high, min2(im, in, is_signed));
}

static Value *halve(Importer *im, Value *x, bool is_signed) {
    return air_with(im, is_signed ? OP_SHRSI : OP_SHRUI, x, 1);
}

static Value *mean_down(Importer *im, Value **in, bool is_signed) {
    Value *common = build_binary(&im->b, OP_ANDI, in[0], in[1]);
    return build_binary(&im->b, OP_ADDI, common,
                        halve(im, build_binary(&im->b, OP_XORI, in[0], in[1]), is_signed));
}

static Value *mean_up(Importer *im, Value **in, bool is_signed) {
    Value *either = build_binary(&im->b, OP_ORI, in[0], in[1]);
    return build_binary(&im->b, OP_SUBI, either,
                        halve(im, build_binary(&im->b, OP_XORI, in[0], in[1]), is_signed));
}

/* Does the op in 64 bits. NULL if that is no wider than the operands. */
static Value *widened(Importer *im, OpKind kind, Value **in, bool is_signed) {
    if (air_width(in[0]) > 32)
        return NULL;
    const Type *wide = type_shaped_like(in[0]->type, type_int(im->ctx, 64));
    Value *a = air_resize(im, in[0], wide, is_signed);
    return build_binary(&im->b, kind, a, air_resize(im, in[1], wide, is_signed));
}

static Value *high_product(Importer *im, Value **in, bool is_signed) {
    Value *product = widened(im, OP_MULI, in, is_signed);
    return product ? air_resize(im, air_with(im, OP_SHRUI, product, air_width(in[0])), in[0]->type,
                                false)
                   : NULL;
}

static Value *saturating(Importer *im, OpKind kind, Value **in, bool is_signed) {
    Value *exact = widened(im, kind, in, is_signed);
    if (!exact)
        return NULL;
    int64_t limit = INT64_C(1) << (air_width(in[0]) - is_signed);
    exact =
        air_with(im, OP_MAXSI, air_with(im, OP_MINSI, exact, limit - 1), is_signed ? -limit : 0);
    return air_resize(im, exact, in[0]->type, false);
}

static Value *saturating_add(Importer *im, Value **in, bool is_signed) {
    return saturating(im, OP_ADDI, in, is_signed);
}

static Value *saturating_sub(Importer *im, Value **in, bool is_signed) {
    return saturating(im, OP_SUBI, in, is_signed);
}

/* Shifts the pair in[0]:in[1] and keeps one half. The other half moves in two steps, so that no
 * shift is by the whole width. */
static Value *funnel(Importer *im, Value **in, bool is_left) {
    int width = air_width(in[0]);
    OpKind along = is_left ? OP_SHLI : OP_SHRUI, against = is_left ? OP_SHRUI : OP_SHLI;
    Value *by = air_with(im, OP_REMUI, in[2], width);
    Value *rest = build_binary(&im->b, OP_SUBI, air_number(im, by->type, width - 1), by);
    Value *entering = build_binary(&im->b, against, air_with(im, against, in[is_left], 1), rest);
    return build_binary(&im->b, OP_ORI, build_binary(&im->b, along, in[!is_left], by), entering);
}

static Value *funnel_left(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    return funnel(im, in, true);
}

static Value *funnel_right(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    return funnel(im, in, false);
}

static Value *rotate(Importer *im, Value **in, bool is_signed) {
    return funnel_left(im, (Value *[]){in[0], in[0], in[1]}, is_signed);
}

/* Reverses the order of the runs of `run` bits, by swapping ever longer neighbours. */
static Value *reverse_runs(Importer *im, Value *x, int run) {
    if (air_width(x) & (air_width(x) - 1))
        return NULL;
    for (; run < air_width(x); run *= 2) {
        int64_t low_runs = (int64_t)(UINT64_MAX / ((UINT64_C(1) << run) + 1));
        Value *up = air_with(im, OP_SHLI, air_with(im, OP_ANDI, x, low_runs), run);
        x = build_binary(&im->b, OP_ORI, up,
                         air_with(im, OP_ANDI, air_with(im, OP_SHRUI, x, run), low_runs));
    }
    return x;
}

static Value *reverse_bits(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    return reverse_runs(im, in[0], 1);
}

static Value *reverse_bytes(Importer *im, Value **in, bool is_signed) {
    (void)is_signed;
    return reverse_runs(im, in[0], 8);
}

typedef enum { FLOATS = 1, INTEGERS = 2, BOTH = 3 } Domain;

/* Functions whose arguments and result have one type: one op, or else an expansion. */
static const struct {
    const char *names; /* each between spaces */
    int arity;
    unsigned domain;
    OpKind kind;
    Expansion *expand;
} functions[] = {
#define DIRECT(names, arity, domain, kind) {" " names " ", arity, domain, OP_##kind, NULL}
#define EXPAND(names, arity, domain, expand) {" " names " ", arity, domain, OP_COUNT, expand}
    /* clang-format off */
    DIRECT("acos", 1, FLOATS, ACOS),        DIRECT("acosh", 1, FLOATS, ACOSH),
    DIRECT("asin", 1, FLOATS, ASIN),        DIRECT("asinh", 1, FLOATS, ASINH),
    DIRECT("atan", 1, FLOATS, ATAN),        DIRECT("atanh", 1, FLOATS, ATANH),
    DIRECT("cos", 1, FLOATS, COS),          DIRECT("cosh", 1, FLOATS, COSH),
    DIRECT("sin", 1, FLOATS, SIN),          DIRECT("sinh", 1, FLOATS, SINH),
    DIRECT("tan", 1, FLOATS, TAN),          DIRECT("tanh", 1, FLOATS, TANH),
    DIRECT("exp", 1, FLOATS, EXP),          DIRECT("exp2", 1, FLOATS, EXP2),
    DIRECT("expm1", 1, FLOATS, EXPM1),      DIRECT("log1p", 1, FLOATS, LOG1P),
    DIRECT("log", 1, FLOATS, LOG),          DIRECT("log2", 1, FLOATS, LOG2),
    DIRECT("log10", 1, FLOATS, LOG10),      DIRECT("fabs", 1, FLOATS, ABSF),
    DIRECT("sqrt", 1, FLOATS, SQRT),        DIRECT("rsqrt", 1, FLOATS, RSQRT),
    DIRECT("ceil", 1, FLOATS, CEIL),        DIRECT("floor", 1, FLOATS, FLOOR),
    DIRECT("round", 1, FLOATS, ROUND),      DIRECT("trunc", 1, FLOATS, TRUNC),
    DIRECT("rint nearbyint roundeven", 1, FLOATS, ROUNDEVEN),
    DIRECT("atan2", 2, FLOATS, ATAN2),      DIRECT("copysign", 2, FLOATS, COPYSIGN),
    DIRECT("fmod", 2, FLOATS, REMF),        DIRECT("pow powr", 2, FLOATS, POWF),
    DIRECT("divide", 2, FLOATS, DIVF),      DIRECT("fma fmuladd mad", 3, FLOATS, FMA),
    DIRECT("maximum", 2, FLOATS, MAXIMUMF), DIRECT("minimum", 2, FLOATS, MINIMUMF),
    DIRECT("clz ctlz", 1, INTEGERS, CTLZ),  DIRECT("ctz cttz", 1, INTEGERS, CTTZ),
    DIRECT("mul24", 2, INTEGERS, MULI),     DIRECT("popcount ctpop", 1, INTEGERS, CTPOP),
    DIRECT("smax", 2, INTEGERS, MAXSI),     DIRECT("smin", 2, INTEGERS, MINSI),
    EXPAND("max fmax maxnum umax", 2, BOTH, max2),
    EXPAND("min fmin minnum umin", 2, BOTH, min2),
    EXPAND("max3 fmax3", 3, BOTH, max3),    EXPAND("min3 fmin3", 3, BOTH, min3),
    EXPAND("clamp", 3, BOTH, clamp),        EXPAND("median3 fmedian3", 3, BOTH, median3),
    EXPAND("mix", 3, FLOATS, mix),          EXPAND("saturate", 1, FLOATS, saturate),
    EXPAND("step", 2, FLOATS, step),        EXPAND("smoothstep", 3, FLOATS, smoothstep),
    EXPAND("sign", 1, FLOATS, sign),        EXPAND("fdim", 2, FLOATS, positive_difference),
    EXPAND("fract", 1, FLOATS, fract),      EXPAND("exp10", 1, FLOATS, power_of_ten),
    EXPAND("abs", 1, INTEGERS, absolute),   EXPAND("abs_diff absdiff", 2, INTEGERS, distance),
    EXPAND("hadd", 2, INTEGERS, mean_down), EXPAND("rhadd", 2, INTEGERS, mean_up),
    EXPAND("rotate", 2, INTEGERS, rotate),  EXPAND("mul_hi mulhi", 2, INTEGERS, high_product),
    EXPAND("fshl", 3, INTEGERS, funnel_left),
    EXPAND("fshr", 3, INTEGERS, funnel_right),
    EXPAND("add_sat uadd sadd", 2, INTEGERS, saturating_add),
    EXPAND("sub_sat usub ssub", 2, INTEGERS, saturating_sub),
    EXPAND("reverse_bits bitreverse", 1, INTEGERS, reverse_bits),
    EXPAND("bswap", 1, INTEGERS, reverse_bytes),
/* clang-format on */
#undef DIRECT
#undef EXPAND
};

/* Later arguments are flags, such as whether the count of zeros in 0 is defined. */
static bool takes(const Intrinsic *call, int count, const Type *type) {
    for (int i = 0; i < count; i++)
        if (i >= call->arguments.count || !call->arguments.at[i] ||
            call->arguments.at[i]->type != type)
            return false;
    return true;
}

static Value *same_type_function(Importer *im, const Intrinsic *call) {
    const char *word = arena_format(im->ctx, " %s ", call->stem);
    unsigned domain = type_is_float(type_lane(call->type)) ? FLOATS : INTEGERS;
    /* LLVM's names give the sign in their own ways. */
    bool is_signed = call->is_signed || strstr(" sadd ssub ", word) ||
                     (!strcmp(call->stem, "abs") && !strstr(call->name, ".u."));
    for (int i = 0; i < COUNT_OF(functions); i++) {
        if (!strstr(functions[i].names, word) || !(functions[i].domain & domain) ||
            !takes(call, functions[i].arity, call->type))
            continue;
        if (functions[i].expand)
            return functions[i].expand(im, call->arguments.at, is_signed);
        ValueList operands = {call->arguments.at, functions[i].arity, 0};
        return build_value(&im->b, functions[i].kind, operands, call->type);
    }
    return NULL;
}

bool air_import_math(Importer *im, const Intrinsic *call) {
    if (!call->type || !call->arguments.count || !call->arguments.at[0])
        return false;
    Value *result = same_type_function(im, call);
    if (!result)
        result = air_mixed_type_function(im, call);
    if (result)
        air_define(im, call->call, VALUES(result));
    return result != NULL;
}
