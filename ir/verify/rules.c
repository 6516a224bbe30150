/* ir/verify/rules.c: holds an op to the signature, attributes and regions of its rule. */
#include "ir/verify/rules.h"

#include "ir/linalg.h"

#include <inttypes.h>
#include <string.h>

bool op_error(const Op *op, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *message = arena_vformat(op->ctx, format, args);
    va_end(args);
    return diag_error(op->ctx, op->loc, "'%s' %s", op_real_name(op), message);
}

bool expect_type(const Op *op, const char *what, const Type *actual, const Type *expected) {
    return actual == expected || op_error(op, "needs %s to be %s, but it is %s", what,
                                          type_to_string(expected), type_to_string(actual));
}

bool expect_count(const Op *op, const char *what, int64_t actual, int64_t expected) {
    return actual == expected ||
           op_error(op, "has the wrong number of %s: %" PRId64 " instead of %" PRId64, what, actual,
                    expected);
}

static void note_cast(const Op *op, const Type *actual, const Type *expected) {
    if (actual->kind == TYPE_MEMREF && expected->kind == TYPE_MEMREF &&
        actual->element == expected->element)
        diag_note(op->ctx, op->loc, "memref.cast converts between memrefs of compatible shapes");
}

bool expect_types(const Op *op, const char *what, TypeList actual, TypeList expected) {
    if (actual.count != expected.count)
        return expect_count(op, arena_format(op->ctx, "%ss", what), actual.count, expected.count);
    for (int i = 0; i < actual.count; i++) {
        if (actual.at[i] == expected.at[i])
            continue;
        expect_type(op, arena_format(op->ctx, "%s %d", what, i), actual.at[i], expected.at[i]);
        note_cast(op, actual.at[i], expected.at[i]);
        return false;
    }
    return true;
}

TypeList operand_types(const Op *op, int first) {
    return value_types(op->ctx, op_operand_range(op, first, op->operand_count - first));
}

TypeList result_types(const Op *op) { return value_types(op->ctx, op_results(op)); }

bool same_shape(const Type *a, const Type *b) {
    if (a->kind != TYPE_VECTOR && b->kind != TYPE_VECTOR && type_is_scalar(a) && type_is_scalar(b))
        return true;
    if (type_is_scalar(a) || type_is_scalar(b) || a->rank != b->rank)
        return false;
    return a->rank <= 0 || !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape);
}

bool check_same_types(const Op *op) {
    const Type *type = operand_type(op, 0);
    for (int i = 1; i < op->operand_count; i++)
        if (!expect_type(op, "each operand", operand_type(op, i), type))
            return false;
    for (int i = 0; i < op->result_count; i++)
        if (!expect_type(op, "its result", result_type(op, i), type))
            return false;
    return true;
}

bool check_block_args(const Op *op, int region, TypeList expected) {
    const Block *block = op_block(op, region);
    return !block ||
           expect_types(op, "block argument", value_types(op->ctx, block->args), expected);
}

bool check_yields(const Op *op, int region, TypeList expected) {
    bool ok = true;
    BlockList blocks = op->regions[region].blocks;
    for (int i = 0; i < blocks.count; i++) {
        const Op *last = blocks.at[i]->last;
        if (!last || !op_has(last, TERMINATOR) || last->successors.count ||
            last->kind == OP_UNREACHABLE ||
            expect_types(last, "operand", operand_types(last, 0), expected))
            continue;
        ok =
            diag_note(op->ctx, op->loc, "it must match the results of this '%s'", op_real_name(op));
    }
    return ok;
}

bool check_subscript_count(const Op *op, const Type *memref, int given) {
    if (given == memref->rank)
        return true;
    op_error(op, "has %d subscript%s, but %s has rank %d", given, given == 1 ? "" : "s",
             type_to_string(memref), memref->rank);
    return diag_note(op->ctx, op->loc, "write one subscript for each dimension");
}

bool check_dynamic_count(const Op *op, const char *what, IntList statics, int operands) {
    int expected = 0;
    for (int i = 0; i < statics.count; i++)
        expected += statics.at[i] == DYNAMIC;
    return expect_count(op, what, operands, expected);
}

bool check_permutation(const Op *op, IntList order, int rank) {
    bool seen[MAX_RANK] = {0}, ok = order.count == rank;
    for (int i = 0; ok && i < rank; i++) {
        ok = order.at[i] >= 0 && order.at[i] < rank && !seen[order.at[i]];
        if (ok)
            seen[order.at[i]] = true;
    }
    return ok || op_error(op, "needs a permutation of %d dimensions", rank);
}

bool check_prefetch_hints(const Op *op) {
    int64_t locality = op_int_attr(op, "localityHint", -1);
    if (op_int_attr(op, "isWrite", -1) < 0 || op_int_attr(op, "isDataCache", -1) < 0)
        return op_error(op, "needs the attributes 'isWrite' and 'isDataCache'");
    return (locality >= 0 && locality <= 3) || op_error(op, "needs a locality from 0 to 3");
}

/* Signatures. */

static bool is_signless(const Type *type) {
    return type_is_integer(type) && type->sign == SIGNLESS;
}

static bool has_strides(const Type *type) {
    int64_t strides[MAX_RANK], offset;
    return type->kind == TYPE_MEMREF && type->rank != UNRANKED &&
           type_strides(type, strides, &offset);
}

/* NULL if the type is in the letter's class, else the name of that class. */
static const char *unmet_class(char letter, const Type *type) {
    bool is_vector = type->kind == TYPE_VECTOR, is_memref = type->kind == TYPE_MEMREF;
    switch (letter) {
    case 'x':
        return type->kind == TYPE_INDEX ? NULL : "an index";
    case 'b':
        return type_is_bool(type) ? NULL : "an i1";
    case 'i':
        return is_signless(type) ? NULL : "a signless integer or an index";
    case 'I':
        return is_signless(type_lane(type)) ? NULL : "a signless integer or a vector of them";
    case 'f':
        return type_is_float(type) ? NULL : "a float";
    case 'F':
        return type_is_float(type_lane(type)) ? NULL : "a float or a vector of them";
    case 'c':
        return type->kind == TYPE_COMPLEX && type_is_float(type->element) ? NULL
                                                                          : "a complex of floats";
    case 'v':
        return is_vector ? NULL : "a vector";
    case 'V':
        return is_vector && type->rank ? NULL : "a vector of rank 1 or more";
    case 'k':
        return is_vector && type_is_bool(type->element) ? NULL : "a vector of i1";
    case 'm':
        return is_memref && type->rank != UNRANKED ? NULL : "a ranked memref";
    case 'M':
        return is_memref ? NULL : "a memref";
    case 's':
        return has_strides(type) ? NULL : "a ranked memref with a strided layout";
    default:
        return NULL;
    }
}

enum { MAX_GROUPS = 8 };
typedef struct {
    char letter[MAX_GROUPS], repeat[MAX_GROUPS];
    int size[MAX_GROUPS];
    int count, varying;
} Groups;

/* Reads one side of a signature, and leaves `text` at the other. */
static Groups read_groups(const char **text) {
    Groups groups = {0};
    const char *c = *text;
    for (; *c && *c != '>'; c++) {
        if (*c == '*' || *c == '?') {
            groups.repeat[groups.count - 1] = *c;
            groups.varying++;
        } else if (*c != ' ' && *c != '-') {
            groups.size[groups.count] = 1;
            groups.letter[groups.count++] = *c;
        }
    }
    *text = c + 1;
    return groups;
}

static bool size_by_segments(const Op *op, Groups *groups) {
    const Attr *attr = op_attr(op, ATTR_SEGMENTS);
    if (!attr || attr->kind != ATTR_INTS || attr->ints.count != groups->count)
        return op_error(op, "needs 'operandSegmentSizes', an array<i32> of %d sizes",
                        groups->count);
    int64_t total = 0;
    for (int i = 0; i < groups->count; i++) {
        int64_t size = attr->ints.at[i];
        int64_t most = groups->repeat[i] == '*' ? op->operand_count : 1;
        if (size < !groups->repeat[i] || size > most)
            return op_error(op, "cannot have %" PRId64 " operands in segment %d", size, i);
        groups->size[i] = (int)size;
        total += size;
    }
    return expect_count(op, "operands for its operandSegmentSizes", op->operand_count, total);
}

static bool size_by_count(const Op *op, const char *what, Groups *groups, int count) {
    int fixed = groups->count - groups->varying, most = fixed;
    for (int i = 0; i < groups->count; i++) {
        if (groups->repeat[i]) {
            groups->size[i] = count - fixed;
            most = groups->repeat[i] == '?' ? fixed + 1 : count;
        }
    }
    if (count < fixed)
        return expect_count(op, what, count, fixed);
    return count <= most || expect_count(op, what, count, most);
}

static bool check_classes(const Op *op, const Groups *groups, bool are_results) {
    for (int group = 0, i = 0; group < groups->count; group++) {
        for (int end = i + groups->size[group]; i < end; i++) {
            const Type *type = are_results ? result_type(op, i) : operand_type(op, i);
            const char *class = unmet_class(groups->letter[group], type);
            if (class)
                return op_error(op, "needs %s %d to be %s, but it is %s",
                                are_results ? "result" : "operand", i, class, type_to_string(type));
        }
    }
    return true;
}

static bool check_values(const Op *op, const char *signature) {
    Groups operands = read_groups(&signature);
    Groups results = read_groups(&signature);
    bool sized = operands.varying > 1 ? size_by_segments(op, &operands)
                                      : size_by_count(op, "operands", &operands, op->operand_count);
    return sized && size_by_count(op, "results", &results, op->result_count) &&
           check_classes(op, &operands, false) && check_classes(op, &results, true);
}

/* Attributes. */

static bool is_array_of(const Attr *attr, AttrKind kind) {
    if (attr->kind != ATTR_ARRAY)
        return false;
    for (int i = 0; i < attr->items.count; i++)
        if (attr->items.at[i]->kind != kind)
            return false;
    return true;
}

static bool is_int_list(const Attr *attr) {
    if (attr->kind == ATTR_DENSE)
        return attr->type->rank == 1 && type_is_integer(attr->type->element);
    return attr->kind == ATTR_INTS ? type_is_integer(attr->type) : is_array_of(attr, ATTR_INT);
}

static bool is_alignment(int64_t n) { return n > 0 && n <= INT32_MAX && !(n & (n - 1)); }

/* NULL if the attribute is in the class, else the name of the class. */
static const char *unmet_attr_class(AttrClass class, const Attr *attr) {
    bool is_int = attr->kind == ATTR_INT;
    switch (class) {
    case IS_INT:
        return is_int ? NULL : "an integer";
    case IS_BOOL:
        return is_int && attr->type->width == 1 ? NULL : "true or false";
    case IS_ALIGNMENT:
        return is_int && is_alignment(attr->integer) ? NULL : "a power of two under 2^31";
    case IS_STRING:
        return attr->kind == ATTR_STRING ? NULL : "a string";
    case IS_SYMBOL:
        return attr->kind == ATTR_SYMBOL && !attr->items.count ? NULL : "a symbol, such as @name";
    case IS_TYPE:
        return attr->kind == ATTR_TYPE ? NULL : "a type";
    case IS_INTS:
        return is_int_list(attr) ? NULL : "a list of integers";
    case IS_ARRAY:
        return attr->kind == ATTR_ARRAY ? NULL : "an array";
    case IS_MAP:
        return attr->kind == ATTR_MAP ? NULL : "an affine_map";
    case IS_MAPS:
        return is_array_of(attr, ATTR_MAP) ? NULL : "an array of affine_maps";
    case IS_SET:
        return attr->kind == ATTR_SET ? NULL : "an affine_set";
    case IS_DIALECT:
        return attr->kind == ATTR_DIALECT && attr->body ? NULL : "of the form #dialect.name<...>";
    default:
        return NULL;
    }
}

static bool check_divisors(const Op *op, Aff a) {
    for (int i = 0; i < a.count; i++) {
        const AffTerm *term = &a.terms[i];
        if (term->kind < ATOM_FLOORDIV)
            continue;
        if (term->kind != ATOM_PRODUCT && aff_is_const(*term->rhs) && term->rhs->constant < 1) {
            op_error(op, "divides by %" PRId64 " in an affine expression", term->rhs->constant);
            return diag_note(op->ctx, op->loc, "floordiv, ceildiv and mod need a positive divisor");
        }
        if (!check_divisors(op, *term->lhs) || !check_divisors(op, *term->rhs))
            return false;
    }
    return true;
}

static bool check_map_divisors(const Op *op, const Attr *attr) {
    bool ok = true;
    if (attr->kind == ATTR_ARRAY)
        for (int i = 0; ok && i < attr->items.count; i++)
            ok = check_map_divisors(op, attr->items.at[i]);
    if (attr->kind == ATTR_MAP || attr->kind == ATTR_SET)
        for (int i = 0; ok && i < attr->map->results.count; i++)
            ok = check_divisors(op, attr->map->results.at[i]);
    return ok;
}

static bool check_attrs(const Op *op, const AttrRule *rules) {
    for (const AttrRule *rule = rules; rule && rule->name; rule++) {
        const Attr *attr = op_attr(op, rule->name);
        if (!attr && rule->optional)
            continue;
        if (!attr)
            return op_error(op, "needs the attribute '%s'", rule->name);
        const char *class = unmet_attr_class(rule->class, attr);
        if (class)
            return op_error(op, "needs '%s' to be %s", rule->name, class);
        if (!check_map_divisors(op, attr))
            return false;
    }
    return true;
}

/* Regions. */

static bool check_regions(const Op *op, const char *shapes) {
    int fixed = (int)strcspn(shapes, ".");
    bool repeats = shapes[fixed] == '.';
    if (repeats ? op->region_count < fixed - 1 : op->region_count != fixed)
        return expect_count(op, "regions", op->region_count, fixed - repeats);
    for (int i = 0; i < op->region_count; i++) {
        char shape = shapes[i < fixed ? i : fixed - 1];
        int blocks = op->regions[i].blocks.count;
        if (!blocks && (shape == '1' || shape == '+'))
            return op_error(op, "needs a block in region %d", i);
        if (blocks > 1 && (shape == '1' || shape == '?')) {
            op_error(op, "has %d blocks in a region that holds one", blocks);
            return diag_note(op->ctx, op->loc, "scf.execute_region can hold several");
        }
    }
    return true;
}

bool check_signature(const Op *op, const OpRule *rule) {
    return check_values(op, rule->signature) && check_attrs(op, rule->attrs) &&
           check_regions(op, rule->regions ? rule->regions : "");
}
