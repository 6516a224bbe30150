/* ir/print.c: ops and regions to text: the naming of values, the formats, and the generic form. */
#include "ir/linalg.h"
#include "ir/printer.h"

#include <inttypes.h>
#include <string.h>

static void emit_op(Printer *p, const Op *op);

/* Names. A value keeps the name that the user gave it, with a number added if another value in
 * scope has that name already. */

static bool is_identifier(const char *hint) {
#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$.-"
    return hint && strspn(hint, NAME_START) && !hint[strspn(hint, NAME_START "0123456789")];
}

static const char *name_hint(Printer *p, const Value *value) {
    if (is_identifier(value->name))
        return value->name;
    if (!value->op)
        return arena_format(p->ctx, "arg%d", p->next_arg++);
    const Attr *constant = value_constant(value);
    if (!constant)
        return NULL;
    return constant->kind == ATTR_INT ? arena_format(p->ctx, "c%" PRId64, constant->integer)
                                      : "cst";
}

static const char *intern_text(Printer *p, const char *text) {
    return intern(p->ctx, text, strlen(text));
}

static const char *fresh_name(Printer *p, const Value *value) {
    const char *hint = name_hint(p, value);
    if (!hint)
        return arena_format(p->ctx, "%d", p->next_number++);
    const char *name = hint = intern_text(p, hint);
    while (map_get(&p->taken, name)) {
        int *suffix = map_get(&p->suffixes, hint);
        if (!suffix)
            map_put(p->ctx, &p->suffixes, hint, suffix = NEW(p->ctx, int));
        name = intern_text(p, arena_format(p->ctx, "%s_%d", hint, (*suffix)++));
    }
    map_put(p->ctx, &p->taken, name, name);
    LIST_PUSH(p->ctx, p->scope, name);
    return name;
}

/* True if the results go by one name, as in %r:2. */
static bool shares_name(const Op *op) {
    if (op->result_count < 2)
        return false;
    const char *first = op_result(op, 0)->name, *second = op_result(op, 1)->name;
    return !is_identifier(first) || (second && !strcmp(first, second));
}

static const char *value_name(Printer *p, const Value *value) {
    if (value->op && shares_name(value->op))
        value = op_result(value->op, 0);
    const char *name = map_get(&p->names, value);
    if (!name)
        map_put(p->ctx, &p->names, value, name = fresh_name(p, value));
    return name;
}

static void leave_scope(Printer *p, int size) {
    while (p->scope.count > size)
        map_put(p->ctx, &p->taken, p->scope.at[--p->scope.count], NULL);
}

void emit_value(Printer *p, const Value *value) {
    EMIT(p, "%%%s", value_name(p, value));
    if (value->op && shares_name(value->op))
        EMIT(p, "#%d", value->index);
}

void emit_values(Printer *p, ValueList values) {
    for (int i = 0; i < values.count; i++) {
        emit_comma(p, i);
        emit_value(p, values.at[i]);
    }
}

void emit_value_types(Printer *p, ValueList values) { emit_types(p, value_types(p->ctx, values)); }

void emit_mixed(Printer *p, IntList ints, ValueList values) {
    for (int i = 0, next = 0; i < ints.count; i++) {
        emit_comma(p, i);
        if (ints.at[i] == DYNAMIC && next < values.count)
            emit_value(p, values.at[next++]);
        else
            EMIT(p, "%" PRId64, ints.at[i]);
    }
}

void emit_successor(Printer *p, const Block *block) {
    const char *name = map_get(&p->names, block);
    emit(p, name ? name : "^outside");
}

/* Attributes. */

static bool format_spells(const Format *format, const char *name) {
    for (int i = 0; i < format->pieces.count; i++) {
        const Piece *piece = &format->pieces.at[i];
        if (piece->kind >= PIECE_MIXED && piece->kind <= PIECE_ATTR && !strcmp(piece->text, name))
            return true;
    }
    return format->has_segments && !strcmp(name, ATTR_SEGMENTS);
}

/* Those that neither `spelled` nor `format`, which may be NULL, accounts for. */
static AttrDict other_attrs(const Op *op, const char *spelled, const Format *format) {
    AttrDict others = {0};
    for (int i = 0; i < op->attrs.count; i++) {
        NamedAttr attr = op->attrs.at[i];
        if (!has_word(spelled, attr.name) && !attr_is_default(op, attr) &&
            !(format && format_spells(format, attr.name)))
            LIST_PUSH(op->ctx, others, attr);
    }
    return others;
}

static void emit_attrs(Printer *p, const char *lead, AttrDict attrs) {
    if (attrs.count) {
        emit(p, lead);
        emit_dict(p, attrs);
    }
}

void emit_other_attrs(Printer *p, const Op *op, const char *lead, const char *spelled) {
    emit_attrs(p, lead, other_attrs(op, spelled, NULL));
}

/* Formats. An op is printed by its format only if that loses nothing; see fits(). */

typedef struct {
    const Op *op;
    const Format *format;
    ValueList groups[MAX_GROUPS];
    int next_result, next_successor;
} Layout;

static bool split_operands(Layout *layout) {
    const Op *op = layout->op;
    const Format *format = layout->format;
    IntList sizes = format->has_segments ? op_ints_attr(op, ATTR_SEGMENTS) : (IntList){0};
    if (format->has_segments && sizes.count != format->group_count)
        return false;
    int first = 0;
    for (int g = 0; g < format->group_count; g++) {
        int64_t count = format->is_variadic[g] ? op->operand_count - format->group_count + 1 : 1;
        count = format->has_segments ? sizes.at[g] : count;
        if (count < 0 || count > op->operand_count - first)
            return false;
        layout->groups[g] = op_operand_range(op, first, (int)count);
        first += (int)count;
    }
    return first == op->operand_count;
}

static bool is_present(const Layout *layout, const Piece *optional) {
    for (const Piece *piece = optional + 1;; piece++) {
        if (piece->kind == PIECE_OPERAND || piece->kind == PIECE_OPERANDS)
            return layout->groups[piece->group].count > 0;
        if (piece->kind == PIECE_ATTR || piece->kind == PIECE_MIXED) {
            NamedAttr attr = {piece->text, op_attr(layout->op, piece->text)};
            return attr.value && !attr_is_default(layout->op, attr);
        }
    }
}

static bool can_spell(Context *ctx, const Spelling *spelling, const Attr *attr) {
    const Type *integer = spelling->width ? type_int(ctx, spelling->width) : type_index(ctx);
    switch (spelling->kind) {
    case SPELL_UNIT:
        return attr->kind == ATTR_UNIT;
    case SPELL_INT:
        return attr->kind == ATTR_INT && attr->type == integer;
    case SPELL_INTS:
        return attr->kind == ATTR_INTS && attr->type == integer;
    case SPELL_MAP:
        return attr->kind == ATTR_MAP;
    case SPELL_DIALECT:
        return attr->kind == ATTR_DIALECT && attr->body && !strcmp(attr->text, spelling->dialect);
    case SPELL_WORD:
        return spelling_word(ctx, spelling, attr) != NULL;
    default:
        return true;
    }
}

/* The type that the letters of a $ piece share, or NULL if they do not. */
static const Type *shared_type(Layout *layout, const char *letters) {
    const Type *shared = NULL;
    for (; *letters; letters++) {
        const Value *value;
        if (*letters == 'r' && layout->next_result < layout->op->result_count)
            value = op_result(layout->op, layout->next_result++);
        else if (*letters == 'r')
            return NULL;
        else if (layout->groups[*letters - 'a'].count)
            value = layout->groups[*letters - 'a'].at[0];
        else
            continue;
        if (shared && shared != value->type)
            return NULL;
        shared = value->type;
    }
    return shared;
}

static bool piece_fits(Layout *layout, const Piece *piece) {
    const Op *op = layout->op;
    int count = layout->groups[piece->group].count;
    bool names_attr = piece->kind >= PIECE_MIXED && piece->kind <= PIECE_ATTR;
    const Attr *attr = names_attr ? op_attr(op, piece->text) : NULL;
    switch (piece->kind) {
    case PIECE_OPERAND:
        return count == 1;
    case PIECE_MIXED:
        return attr && attr->kind == ATTR_INTS;
    case PIECE_SUBSCRIPTS:
        return attr && attr->kind == ATTR_MAP && affmap_input_count(attr->map) == count;
    case PIECE_ATTR:
        return attr && can_spell(op->ctx, piece->spelling, attr);
    case PIECE_TYPE:
        return shared_type(layout, piece->text) != NULL;
    case PIECE_SUCCESSOR:
        return layout->next_successor++ < op->successors.count;
    default:
        return true;
    }
}

static bool fits(Layout layout) {
    const Format *format = layout.format;
    bool has_dict = false;
    for (int i = 0; i < format->pieces.count; i++) {
        const Piece *piece = &format->pieces.at[i];
        has_dict |= piece->kind == PIECE_ATTR_DICT;
        if (piece->kind == PIECE_OPTIONAL && !is_present(&layout, piece))
            i += piece->length;
        else if (!piece_fits(&layout, piece))
            return false;
    }
    return layout.op->region_count == 0 && layout.next_successor == layout.op->successors.count &&
           (has_dict || !other_attrs(layout.op, "", format).count);
}

static void emit_spelled(Printer *p, const Spelling *spelling, const Attr *attr) {
    switch (spelling->kind) {
    case SPELL_FULL:
        emit_attr(p, attr);
        break;
    case SPELL_UNIT:
        break;
    case SPELL_INT:
        EMIT(p, "%" PRId64, attr->integer);
        break;
    case SPELL_INTS:
        emit_ints(p, attr->ints);
        break;
    case SPELL_MAP:
        emit_map(p, attr->map);
        break;
    case SPELL_DIALECT:
        EMIT(p, "<%s>", attr->body);
        break;
    case SPELL_WORD:
        emit(p, spelling_word(p->ctx, spelling, attr));
        break;
    }
}

static void emit_piece(Printer *p, Layout *layout, const Piece *piece) {
    const Op *op = layout->op;
    ValueList group = layout->groups[piece->group];
    switch (piece->kind) {
    case PIECE_SPACE:
        emit(p, " ");
        break;
    case PIECE_LITERAL:
        emit(p, piece->text);
        break;
    case PIECE_OPERAND:
    case PIECE_OPERANDS:
        emit_values(p, group);
        break;
    case PIECE_MIXED:
        emit_mixed(p, op_attr(op, piece->text)->ints, group);
        break;
    case PIECE_SUBSCRIPTS: {
        const AffMap *map = op_attr(op, piece->text)->map;
        emit_subscripts(p, map, map->results, group);
        break;
    }
    case PIECE_ATTR:
        emit_spelled(p, piece->spelling, op_attr(op, piece->text));
        break;
    case PIECE_ATTR_DICT:
        emit_attrs(p, " ", other_attrs(op, "", layout->format));
        break;
    case PIECE_TYPE:
        emit_type(p, shared_type(layout, piece->text));
        break;
    case PIECE_TYPES:
        emit_value_types(p, group);
        break;
    case PIECE_RESULT_TYPES:
        emit_value_types(p, op_results(op));
        break;
    case PIECE_RETURN_TYPES:
        emit_return_types(p, value_types(p->ctx, op_results(op)));
        break;
    case PIECE_SUCCESSOR:
        emit_successor(p, op->successors.at[layout->next_successor++]);
        break;
    case PIECE_OPTIONAL:
        break;
    }
}

static void emit_name(Printer *p, const Op *op) {
    const Op *parent = op_parent(op);
    bool is_in_func = parent && parent->kind == OP_FUNC;
    if (op->kind == OP_MODULE && !is_in_func)
        emit(p, "module");
    else if (is_in_func && (op->kind == OP_RETURN || op->kind == OP_CALL))
        emit(p, op_name(op) + strlen("func."));
    else
        emit(p, op_real_name(op));
}

static bool emit_by_format(Printer *p, const Op *op) {
    const char *text = op_syntax(op->kind).format;
    if (!text)
        return false;
    Layout layout = {op, .format = format_of(p->ctx, &p->formats, text)};
    if (!split_operands(&layout) || !fits(layout))
        return false;
    emit_name(p, op);
    for (int i = 0; i < layout.format->pieces.count; i++) {
        const Piece *piece = &layout.format->pieces.at[i];
        if (piece->kind == PIECE_OPTIONAL && !is_present(&layout, piece))
            i += piece->length;
        else
            emit_piece(p, &layout, piece);
    }
    return true;
}

static void emit_generic(Printer *p, const Op *op) {
    EMIT(p, "\"%s\"(", op_real_name(op));
    emit_values(p, op_operands(op));
    emit(p, ")");
    for (int i = 0; i < op->successors.count; i++) {
        emit(p, i ? ", " : "[");
        emit_successor(p, op->successors.at[i]);
    }
    emit(p, op->successors.count ? "]" : "");
    for (int i = 0; i < op->region_count; i++) {
        emit(p, i ? ", " : " (");
        emit_region(p, &op->regions[i], REGION_GENERIC);
    }
    emit(p, op->region_count ? ")" : "");
    emit_other_attrs(p, op, " ", ATTR_LINALG_NAME);
    emit(p, " : (");
    emit_value_types(p, op_operands(op));
    emit(p, ") -> ");
    emit_return_types(p, value_types(p->ctx, op_results(op)));
}

/* Ops and regions. */

void emit_newline(Printer *p) { EMIT(p, "\n%*s", 2 * p->depth, ""); }

static void emit_label(Printer *p, const Block *block) {
    emit_newline(p);
    emit_successor(p, block);
    for (int i = 0; i < block->args.count; i++) {
        emit(p, i ? ", " : "(");
        emit_value(p, block->args.at[i]);
        emit(p, ": ");
        emit_type(p, block->args.at[i]->type);
    }
    emit(p, block->args.count ? "):" : ":");
}

/* A later block may define what an earlier one uses, so all are named before any is printed. */
static void name_blocks(Printer *p, BlockList blocks) {
    for (int b = 0; b < blocks.count; b++) {
        map_put(p->ctx, &p->names, blocks.at[b], arena_format(p->ctx, "^bb%d", b));
        if (blocks.count == 1)
            return;
        for (int i = 0; i < blocks.at[b]->args.count; i++)
            value_name(p, blocks.at[b]->args.at[i]);
        FOR_EACH_OP(op, blocks.at[b])
            for (int i = 0; i < op->result_count; i++)
                value_name(p, op_result(op, i));
    }
}

static bool is_implicit(const Op *op) {
    const Op *parent = op_parent(op);
    return !op->next && op->kind == implicit_terminator(parent->kind) && !op->operand_count &&
           !op->attrs.count && parent->kind != OP_SCF_INDEX_SWITCH;
}

void emit_region(Printer *p, const Region *region, RegionStyle style) {
    int scope_size = p->scope.count;
    name_blocks(p, region->blocks);
    emit(p, "{");
    for (int b = 0; b < region->blocks.count; b++) {
        const Block *block = region->blocks.at[b];
        if (b || (style != REGION_ARGS_SHOWN && block->args.count) ||
            (style == REGION_GENERIC && !block->first))
            emit_label(p, block);
        p->depth++;
        FOR_EACH_OP(op, block) {
            if (style != REGION_GENERIC && is_implicit(op))
                continue;
            emit_newline(p);
            emit_op(p, op);
        }
        p->depth--;
    }
    emit_newline(p);
    emit(p, "}");
    leave_scope(p, scope_size);
}

static void emit_op(Printer *p, const Op *op) {
    if (shares_name(op))
        EMIT(p, "%%%s:%d", value_name(p, op_result(op, 0)), op->result_count);
    else
        emit_values(p, op_results(op));
    emit(p, op->result_count ? " = " : "");

    int scope_size = p->scope.count, next_number = p->next_number, next_arg = p->next_arg;
    OpPrinter *custom = custom_printer(op);
    if (custom) {
        emit_name(p, op);
        custom(p, op);
    } else if (!emit_by_format(p, op)) {
        emit_generic(p, op);
    }
    if (op->region_count)
        leave_scope(p, scope_size);
    if (op_has(op, ISOLATED)) {
        p->next_number = next_number;
        p->next_arg = next_arg;
        p->suffixes = (Map){0};
    }
}

void print_op(FILE *out, const Op *op) {
    Printer printer = {out, .ctx = op->ctx};
    emit_op(&printer, op);
    emit(&printer, "\n");
}
