/* ir/op.c: creating, linking, walking and copying ops. */
#include "ir/op.h"
#include "ir/internal.h"
#include "ir/text.h"

#include <string.h>

static const struct {
    const char *spelling;
    unsigned traits;
} op_table[OP_COUNT] = {
#define OP(id, spelling, syntax, types, traits, llvm) [OP_##id] = {spelling, traits},
#include "ir/ops.def"
#undef OP
};

const char *op_kind_name(OpKind kind) { return op_table[kind].spelling; }
bool op_kind_has(OpKind kind, unsigned traits) { return op_table[kind].traits & traits; }

bool op_in_dialect(const Op *op, const char *dialect) {
    const char *rest = text_after(op_name(op), dialect);
    return rest && *rest == '.';
}

static Value fresh_value(const Type *type) {
    return (Value){.type = type, .id = ++type->ctx->value_count};
}

Value *value_create(const Type *type) {
    Value *value = NEW(type->ctx, Value);
    *value = fresh_value(type);
    return value;
}

static void set_use(Use *use, Value *value) {
    if (use->link) {
        *use->link = use->next;
        if (use->next)
            use->next->link = use->link;
    }
    *use = (Use){.value = value, .op = use->op};
    if (!value)
        return;
    use->next = value->uses;
    use->link = &value->uses;
    if (use->next)
        use->next->link = &use->next;
    value->uses = use;
}

/* The operands stay readable, but their values no longer list the op. */
static void drop_uses(Op *op) {
    for (int i = 0; i < op->operand_count; i++) {
        Value *value = op->operands[i].value;
        set_use(&op->operands[i], NULL);
        op->operands[i].value = value;
    }
}

void op_set_operand(Op *op, int index, Value *value) { set_use(&op->operands[index], value); }

void op_set_operands(Op *op, ValueList operands) {
    drop_uses(op);
    if (operands.count > op->operand_count)
        op->operands = NEW_ARRAY(op->ctx, Use, operands.count);
    op->operand_count = operands.count;
    for (int i = 0; i < operands.count; i++) {
        op->operands[i].op = op;
        set_use(&op->operands[i], operands.at[i]);
    }
}

void value_replace_uses(Value *value, Value *replacement) {
    while (value != replacement && value->uses)
        set_use(value->uses, replacement);
}

Op *op_create(Context *ctx, OpKind kind, Loc loc, ValueList operands, TypeList results,
              int regions) {
    Op *op = NEW(ctx, Op);
    *op = (Op){.kind = kind, .loc = loc, .result_count = results.count, .region_count = regions};
    op->ctx = ctx;
    op_set_operands(op, operands);
    op->results = results.count ? NEW_ARRAY(ctx, Value, results.count) : NULL;
    for (int i = 0; i < results.count; i++) {
        op->results[i] = fresh_value(results.at[i]);
        op->results[i].op = op;
        op->results[i].index = i;
    }
    op->regions = regions ? NEW_ARRAY(ctx, Region, regions) : NULL;
    for (int i = 0; i < regions; i++)
        op->regions[i].op = op;
    return op;
}

Block *block_create(Context *ctx) { return NEW(ctx, Block); }

void region_append(Region *region, Block *block) {
    block->region = region;
    block->index = region->blocks.count;
    LIST_PUSH(region->op->ctx, region->blocks, block);
}

Block *region_add_block(Region *region, TypeList args) {
    Block *block = block_create(region->op->ctx);
    region_append(region, block);
    for (int i = 0; i < args.count; i++)
        block_add_arg(block, args.at[i]);
    return block;
}

Value *block_add_arg(Block *block, const Type *type) {
    Value *arg = value_create(type);
    arg->block = block;
    arg->index = block->args.count;
    LIST_PUSH(type->ctx, block->args, arg);
    return arg;
}

static void detach(Op *op) {
    if (!op->block)
        return;
    *(op->prev ? &op->prev->next : &op->block->first) = op->next;
    *(op->next ? &op->next->prev : &op->block->last) = op->prev;
    op->block = NULL;
    op->prev = op->next = NULL;
}

void op_insert(Op *op, Block *block, Op *before) {
    if (op == before)
        return;
    detach(op);
    op->block = block;
    op->next = before;
    op->prev = before ? before->prev : block->last;
    *(op->prev ? &op->prev->next : &block->first) = op;
    *(before ? &before->prev : &block->last) = op;
}

void op_erase(Op *op) {
    const Op *parent = op_parent(op);
    const char *name = parent && parent->symbols ? symbol_name(op) : NULL;
    if (name && symbol_lookup(parent, name) == op)
        map_put(op->ctx, parent->symbols, intern(op->ctx, name, strlen(name)), NULL);
    WALK(inner, op)
        drop_uses(inner);
    drop_uses(op);
    detach(op);
}

void op_replace(Op *op, ValueList replacements) {
    for (int i = 0; i < op->result_count; i++)
        value_replace_uses(op_result(op, i), replacements.at[i]);
    op_erase(op);
}

ValueList op_operand_range(const Op *op, int first, int count) {
    ValueList values = {NEW_ARRAY(op->ctx, Value *, count), count, count};
    for (int i = 0; i < count; i++)
        values.at[i] = op_operand(op, first + i);
    return values;
}

ValueList op_operands(const Op *op) { return op_operand_range(op, 0, op->operand_count); }

ValueList op_segment(const Op *op, int index) {
    IntList sizes = op_ints_attr(op, ATTR_SEGMENTS);
    int first = 0;
    for (int i = 0; i < index; i++)
        first += (int)sizes.at[i];
    return op_operand_range(op, first, (int)sizes.at[index]);
}

void op_set_segments(Op *op, IntList sizes) {
    op_set_attr(op, ATTR_SEGMENTS, attr_ints(op->ctx, 32, sizes));
}

ValueList op_results(const Op *op) {
    ValueList values = {0};
    for (int i = 0; i < op->result_count; i++)
        LIST_PUSH(op->ctx, values, op_result(op, i));
    return values;
}

TypeList value_types(Context *ctx, ValueList values) {
    TypeList types = {0};
    for (int i = 0; i < values.count; i++)
        LIST_PUSH(ctx, types, values.at[i]->type);
    return types;
}

int value_position(ValueList values, const Value *value) {
    for (int i = 0; i < values.count; i++)
        if (values.at[i] == value)
            return i;
    return -1;
}

void op_set_attr(Op *op, const char *name, const Attr *value) {
    dict_set(op->ctx, &op->attrs, name, value);
}

int64_t op_int_attr(const Op *op, const char *name, int64_t otherwise) {
    const Attr *attr = op_attr(op, name);
    return attr && attr->kind == ATTR_INT ? attr->integer : otherwise;
}

IntList op_ints_attr(const Op *op, const char *name) {
    return attr_int_list(op->ctx, op_attr(op, name));
}

Block *op_block(const Op *op, int index) {
    return index < op->region_count && op->regions[index].blocks.count
               ? op->regions[index].blocks.at[0]
               : NULL;
}

Op *op_parent(const Op *op) {
    return op->block && op->block->region ? op->block->region->op : NULL;
}

Op *op_enclosing(const Op *op, OpKind kind) {
    Op *parent = op_parent(op);
    while (parent && parent->kind != kind)
        parent = op_parent(parent);
    return parent;
}

bool op_contains(const Op *outer, const Op *inner) {
    while (inner && inner != outer)
        inner = op_parent(inner);
    return inner;
}

bool value_is_inside(const Value *value, const Op *op) {
    const Block *block = value_block(value);
    return block && block->region && op_contains(op, block->region->op);
}

/* The first op of `parent` at or after the given block of the given region. */
static Op *first_op_from(const Op *parent, int region, int block) {
    for (; region < parent->region_count; region++, block = 0)
        for (BlockList blocks = parent->regions[region].blocks; block < blocks.count; block++)
            if (blocks.at[block]->first)
                return blocks.at[block]->first;
    return NULL;
}

Op *op_walk_next(const Op *op, const Op *root) {
    Op *next = first_op_from(op, 0, 0);
    while (!next && op != root) {
        if (op->next)
            return op->next;
        const Block *block = op->block;
        op = block->region->op;
        next = first_op_from(op, (int)(block->region - op->regions), block->index + 1);
    }
    return next;
}

OpList op_collect(const Op *root, OpKind kind) {
    OpList ops = {0};
    WALK(op, root)
        if (op->kind == kind)
            LIST_PUSH(root->ctx, ops, op);
    return ops;
}

int op_size(const Op *root) {
    int count = 1;
    WALK(op, root)
        count++;
    return count;
}

unsigned op_effects(const Op *op) {
    unsigned traits = op_table[op->kind].traits;
    WALK(inner, op)
        traits |= op_table[inner->kind].traits;
    return traits & (MAY_FAULT | READS | WRITES | ALLOCATES | EFFECTS);
}

ValueList op_free_values(const Op *op) {
    ValueList values = {0};
    Map seen = {0};
    for (const Op *user = op; user; user = op_walk_next(user, op)) {
        for (int i = 0; i < user->operand_count; i++) {
            Value *value = op_operand(user, i);
            if (map_get(&seen, value) || value_is_inside(value, op))
                continue;
            map_put(op->ctx, &seen, value, value);
            LIST_PUSH(op->ctx, values, value);
        }
    }
    return values;
}

Value *value_mapped(const Map *copies, Value *value) {
    Value *copy = map_get(copies, value);
    return copy ? copy : value;
}

static void record_copy(Map *copies, const Value *original, Value *copy) {
    copy->name = original->name;
    map_put(copy->type->ctx, copies, original, copy);
}

static void clone_region(const Region *original, Region *copy, Map *copies) {
    Context *ctx = copy->op->ctx;
    BlockList blocks = original->blocks;
    for (int i = 0; i < blocks.count; i++) {
        ValueList args = blocks.at[i]->args;
        Block *block = region_add_block(copy, value_types(ctx, args));
        map_put(ctx, copies, blocks.at[i], block);
        for (int j = 0; j < args.count; j++)
            record_copy(copies, args.at[j], block->args.at[j]);
    }
    for (int i = 0; i < blocks.count; i++)
        FOR_EACH_OP(op, blocks.at[i])
            op_insert(op_clone(op, copies), copy->blocks.at[i], NULL);
    /* A block may use a value that a later one defines, so look at the operands again. */
    for (int i = 0; blocks.count > 1 && i < blocks.count; i++) {
        for (Op *from = blocks.at[i]->first, *to = copy->blocks.at[i]->first; from && to;
             from = from->next, to = to->next) {
            for (Op *a = from, *b = to; a; a = op_walk_next(a, from), b = op_walk_next(b, to))
                for (int j = 0; j < a->operand_count; j++)
                    op_set_operand(b, j, value_mapped(copies, op_operand(a, j)));
        }
    }
}

Op *op_clone(const Op *op, Map *copies) {
    Context *ctx = op->ctx;
    ValueList operands = op_operands(op);
    for (int i = 0; i < operands.count; i++)
        operands.at[i] = value_mapped(copies, operands.at[i]);
    TypeList types = value_types(ctx, op_results(op));
    Op *copy = op_create(ctx, op->kind, op->loc, operands, types, op->region_count);
    copy->attrs = (AttrDict){op->attrs.at, op->attrs.count, 0};
    for (int i = 0; i < op->successors.count; i++) {
        Block *target = map_get(copies, op->successors.at[i]);
        LIST_PUSH(ctx, copy->successors, target ? target : op->successors.at[i]);
    }
    for (int i = 0; i < op->result_count; i++)
        record_copy(copies, op_result(op, i), op_result(copy, i));
    for (int i = 0; i < op->region_count; i++)
        clone_region(&op->regions[i], &copy->regions[i], copies);
    if (op->symbols)
        FOR_EACH_OP(member, op_body(copy))
            symbol_define(member);
    return copy;
}

const char *value_label(const Value *value) {
    return value->name ? arena_format(value->type->ctx, "%%%s", value->name) : "<generated>";
}

const Attr *value_constant(const Value *value) {
    return value_is(value, OP_CONSTANT) ? op_attr(value->op, "value") : NULL;
}

bool value_constant_int(const Value *value, int64_t *integer) {
    const Attr *attr = value_constant(value);
    if (!attr || attr->kind != ATTR_INT)
        return false;
    *integer = attr->integer;
    return true;
}
