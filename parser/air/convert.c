/* parser/air/convert.c: conversions, and the other intrinsics whose types are not all the same. */
#include "parser/air/import.h"

#include <math.h>
#include <string.h>

/* Apple's GPUs give 0 for NaN, and the nearest integer there is for anything out of range. */
static Value *float_to_integer(Importer *im, Value *x, const Type *type, bool is_signed) {
    Builder *b = &im->b;
    int bits = type_lane(type)->width - is_signed;
    x = air_resize(im, x, type_shaped_like(type, type_float(im->ctx, TYPE_F32)), false);
    Value *lowest = build_float(b, x->type, is_signed ? -ldexp(1, bits) : 0);
    Value *is_high = build_cmpf(b, CMPF_OGE, x, build_float(b, x->type, ldexp(1, bits)));
    Value *zero = air_number(im, x->type, 0);
    Value *is_nan = build_cmpf(b, CMPF_UNO, x, x);
    Value *safe = build_select(b, is_nan, zero, build_binary(&im->b, OP_MAXNUMF, x, lowest));
    Value *converted = build_value(b, is_signed ? OP_FPTOSI : OP_FPTOUI, VALUES(safe), type);
    Value *highest = air_number(im, type, (int64_t)(UINT64_MAX >> (64 - bits)));
    return build_select(b, is_high, highest, converted);
}

/* convert.TO.TYPE.FROM.TYPE, where TO and FROM are f, s or u. */
static Value *convert(Importer *im, const Intrinsic *call, Value *x) {
    const Type *to = call->type;
    const char *rest = text_after(call->name, "convert.");
    if (!rest || !*rest || type_shaped_like(to, type_lane(x->type)) != x->type)
        return NULL;
    bool to_signed = *rest == 's', from_signed = strstr(rest + 1, ".s.") != NULL;
    if (type_lane(to)->width == 1) {
        Value *zero = air_number(im, x->type, 0);
        return air_is_float(x) ? build_cmpf(&im->b, CMPF_UNE, x, zero)
                               : build_cmpi(&im->b, CMPI_NE, x, zero);
    }
    if (air_is_float(x) == type_is_float(type_lane(to)))
        return air_resize(im, x, to, from_signed);
    if (air_is_float(x))
        return float_to_integer(im, x, to, to_signed);
    return build_value(&im->b, from_signed ? OP_SITOFP : OP_UITOFP, VALUES(x), to);
}

/* pack.unorm4x8, unpack.snorm2x16 and the like: floats as fractions of a narrow integer's range. */
static Value *normalized(Importer *im, const Intrinsic *call, Value *x, bool packs) {
    const char *format = call->name + strlen(call->stem);
    const Type *word = packs ? call->type : x->type, *floats = packs ? x->type : call->type;
    int lanes = strstr(format, "norm4x8") ? 4 : strstr(format, "norm2x16") ? 2 : 0;
    bool is_signed = text_after(format, ".snorm") != NULL;
    if (word != type_int(im->ctx, 32) || !type_is_float(type_lane(floats)) ||
        strstr(format, "srgb") || type_element_count(floats) != lanes)
        return NULL;
    const Type *narrow = type_shaped_like(floats, type_int(im->ctx, 32 / lanes));
    const Type *wide = type_shaped_like(floats, type_float(im->ctx, TYPE_F32));
    int64_t top = (INT64_C(1) << (32 / lanes - is_signed)) - 1;
    if (packs) {
        x = air_with(im, OP_MAXNUMF, air_resize(im, x, wide, false), -is_signed);
        x = air_unary(im, OP_ROUNDEVEN, air_with(im, OP_MULF, air_with(im, OP_MINNUMF, x, 1), top));
        return air_bitcast(
            im, build_value(&im->b, is_signed ? OP_FPTOSI : OP_FPTOUI, VALUES(x), narrow), word);
    }
    x = build_value(&im->b, is_signed ? OP_SITOFP : OP_UITOFP, VALUES(air_bitcast(im, x, narrow)),
                    wide);
    return air_resize(im, air_with(im, OP_MAXNUMF, air_with(im, OP_DIVF, x, top), -1), floats,
                      false);
}

/* extract_bits(x, offset, count), or insert_bits(x, field, offset, count). */
static Value *bit_field(Importer *im, const Intrinsic *call, bool inserts) {
    Builder *b = &im->b;
    Value **in = call->arguments.at, *x = in[0], *bounds[2];
    if (call->arguments.count != 3 + inserts || (inserts && (!in[1] || in[1]->type != x->type)))
        return NULL;
    for (int i = 0; i < 2; i++) {
        Value *bound = in[1 + inserts + i];
        if (!bound || !type_is_integer(bound->type))
            return NULL;
        bounds[i] = air_resize(im, bound, type_lane(x->type), false);
        if (x->type->kind == TYPE_VECTOR)
            bounds[i] = build_value(b, OP_VECTOR_BROADCAST, VALUES(bounds[i]), x->type);
    }
    Value *offset = bounds[0], *count = bounds[1], *field;
    Value *spare = build_binary(b, OP_SUBI, air_number(im, x->type, air_width(x)), count);
    if (inserts) {
        Value *mask = build_binary(b, OP_SHRUI, air_number(im, x->type, -1), spare);
        mask = build_binary(b, OP_SHLI, mask, offset);
        Value *changes = build_binary(b, OP_XORI, x, build_binary(b, OP_SHLI, in[1], offset));
        field = build_binary(b, OP_XORI, x, build_binary(b, OP_ANDI, changes, mask));
    } else {
        field = build_binary(b, OP_SHLI, x, build_binary(b, OP_SUBI, spare, offset));
        field = build_binary(b, call->is_signed ? OP_SHRSI : OP_SHRUI, field, spare);
    }
    Value *is_empty = air_compare(im, CMPI_EQ, count, 0);
    return build_select(b, is_empty, inserts ? x : air_number(im, x->type, 0), field);
}

Value *air_mixed_type_function(Importer *im, const Intrinsic *call) {
    Value *x = call->arguments.at[0];
    const char *stem = call->stem;
    Value *y = call->arguments.count > 1 ? call->arguments.at[1] : NULL;
    bool reduces = type_lane(x->type) == call->type;
    if (!strcmp(stem, "convert"))
        return convert(im, call, x);
    if (!strcmp(stem, "dot") && reduces && air_is_float(x) && y && y->type == x->type)
        return air_reduce(im, OP_ADDF, build_binary(&im->b, OP_MULF, x, y));
    if ((!strcmp(stem, "any") || !strcmp(stem, "all")) && reduces && air_width(x) == 1)
        return air_reduce(im, !strcmp(stem, "any") ? OP_ORI : OP_ANDI, x);
    if (!strcmp(stem, "pack") || !strcmp(stem, "unpack"))
        return normalized(im, call, x, !strcmp(stem, "pack"));
    if (x->type != call->type)
        return NULL;
    if (!air_is_float(x)) {
        bool inserts = !strcmp(stem, "insert_bits");
        return inserts || !strcmp(stem, "extract_bits") ? bit_field(im, call, inserts) : NULL;
    }
    if (!strcmp(stem, "sinpi") || !strcmp(stem, "cospi") || !strcmp(stem, "tanpi")) {
        Value *angle = air_scale(im, air_with(im, OP_REMF, x, 2), M_PI);
        return air_unary(im, *stem == 's' ? OP_SIN : *stem == 'c' ? OP_COS : OP_TAN, angle);
    }
    if (!strcmp(stem, "ldexp") && y && !air_is_float(y) &&
        type_shaped_like(x->type, type_lane(y->type)) == y->type) {
        const Type *wide = type_shaped_like(x->type, type_float(im->ctx, TYPE_F32));
        Value *factor = air_unary(im, OP_EXP2, build_value(&im->b, OP_SITOFP, VALUES(y), wide));
        return air_resize(im, build_binary(&im->b, OP_MULF, air_resize(im, x, wide, false), factor),
                          x->type, false);
    }
    if (!strcmp(stem, "sincos") && call->arguments.count == 2 &&
        air_is_pointer(LLVMGetOperand(call->call, 1))) {
        Value *cosine = air_unary(im, OP_COS, x);
        air_store_value(im, air_pointer(im, LLVMGetOperand(call->call, 1)), LLVMTypeOf(call->call),
                        (unsigned)air_width(x) / 8, &cosine);
        return air_unary(im, OP_SIN, x);
    }
    return NULL;
}
