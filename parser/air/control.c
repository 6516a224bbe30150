/* parser/air/control.c: turns a reducible control-flow graph into scf.if and scf.while.
 *
 * Blocks nest as they dominate one another, so every value is in scope where it is used; LCSSA sees
 * to those that leave a loop. A jump does not happen at once. It stays pending, with the values of
 * its target's phis, and is yielded outwards until it comes to where its target is emitted:
 *
 *   a: br %c, b, d              %next, %x = scf.if %c { b; yield (%e ? 2 : 3), %1 }
 *   b: br %e, c, d      =>                  else      { yield 3, %2 }
 *   c: br d                     %y = scf.if %next == 2 { c; yield %3 } else { yield %x }
 *   d: phi %1, %2, %3           d
 *
 * No block is copied. Where only one jump can be pending there is no `next` and no test, so code
 * that was structured to begin with comes out as it was written. */
#include "parser/air/graph.h"

enum { MAX_NESTING = 200, MAX_PENDING = 1024, MAX_INSTRUCTIONS = 200000 };

/* A NULL target is the end of the kernel. */
typedef struct {
    Node *target;
    ValueList phis;
} Jump;

/* Exactly one of the jumps is being taken. If there are several, `next` is its label. */
typedef struct {
    LIST(Jump) jumps;
    Value *next;
} Pending;

Builder air_enter_new_block(Importer *im) {
    Builder before = im->b;
    im->b = (Builder){.ctx = im->ctx, .block = block_create(im->ctx), .loc = before.loc};
    return before;
}

Builder air_enter_prologue(Importer *im) {
    Builder before = im->b;
    im->b = builder_before(op_body(im->shader->kernel)->last);
    return before;
}

static void close_region(Importer *im, Region *region, Block *block, OpKind end, ValueList values) {
    op_insert(op_create(im->ctx, end, im->b.loc, values, NO_TYPES, 0), block, NULL);
    region_append(region, block);
}

Op *air_build_if(Importer *im, Value *condition, Block *then, ValueList then_yields,
                 Block *otherwise, ValueList else_yields) {
    Op *op =
        build_region_op(&im->b, OP_SCF_IF, VALUES(condition), value_types(im->ctx, then_yields), 2);
    close_region(im, &op->regions[0], then, OP_SCF_YIELD, then_yields);
    if (else_yields.count || (otherwise && otherwise->first))
        close_region(im, &op->regions[1], otherwise ? otherwise : block_create(im->ctx),
                     OP_SCF_YIELD, else_yields);
    return op;
}

Op *air_build_loop(Importer *im, ValueList inits, Block *body, Value *again, ValueList nexts) {
    TypeList types = value_types(im->ctx, inits);
    Op *op = build_region_op(&im->b, OP_SCF_WHILE, inits, types, 2);
    ValueList passed = VALUES(again);
    Block *latch = block_create(im->ctx);
    for (int i = 0; i < nexts.count; i++) {
        LIST_PUSH(im->ctx, passed, nexts.at[i]);
        block_add_arg(latch, types.at[i]);
    }
    close_region(im, &op->regions[0], body, OP_SCF_CONDITION, passed);
    close_region(im, &op->regions[1], latch, OP_SCF_YIELD, latch->args);
    return op;
}

Value *air_enter_for(Importer *im, Value *first, Value *limit, Value *step, ValueList inits) {
    return loop_iv(enter_scf_for(&im->b, first, limit, step, inits));
}

static Pending only(Importer *im, Jump jump) {
    Pending pending = {0};
    LIST_PUSH(im->ctx, pending.jumps, jump);
    return pending;
}

static const Jump *find_jump(const Pending *pending, const Node *target) {
    for (int i = 0; i < pending->jumps.count; i++)
        if (pending->jumps.at[i].target == target)
            return &pending->jumps.at[i];
    return NULL;
}

static Pending without(Importer *im, const Pending *pending, const Node *target) {
    Pending rest = {.next = pending->next};
    for (int i = 0; i < pending->jumps.count; i++)
        if (pending->jumps.at[i].target != target)
            LIST_PUSH(im->ctx, rest.jumps, pending->jumps.at[i]);
    return rest;
}

static int64_t label(const Node *target) { return target ? target->order : -1; }

static Value *next_label(Importer *im, const Pending *pending) {
    return pending->jumps.count > 1 ? pending->next
                                    : air_i32(im, label(pending->jumps.at[0].target));
}

/* Whether this is the jump being taken. It undoes the select that a branch to two blocks became. */
static Value *is_next(Importer *im, const Pending *pending, const Node *target) {
    const Op *choice = pending->next->op;
    int64_t if_true, if_false;
    if (!choice || choice->kind != OP_SELECT ||
        !value_constant_int(op_operand(choice, 1), &if_true) ||
        !value_constant_int(op_operand(choice, 2), &if_false))
        return air_compare(im, CMPI_EQ, pending->next, label(target));
    return if_true == label(target) ? op_operand(choice, 0) : air_not(im, op_operand(choice, 0));
}

/* One side of an scf.if that is being made. */
typedef struct {
    Builder b;
    Pending pending;
    ValueList yields;
} Arm;

/* Merges a value from each arm into `*merged`, at once if no result is needed, and otherwise by
 * noting the place in `results`. A NULL value is one that nothing will look at. */
typedef LIST(Value **) Places;
static void merge_value(Importer *im, Arm arms[2], Value *values[2], Value **merged,
                        Places *results) {
    *merged = values[0] ? values[0] : values[1];
    bool is_shared = !values[0] || !values[1] || values[0] == values[1];
    if (is_shared && value_block(*merged) != arms[0].b.block &&
        value_block(*merged) != arms[1].b.block)
        return;
    for (int side = 0; side < 2; side++) {
        im->b = arms[side].b;
        Value *yield = values[side] ? values[side] : air_number(im, (*merged)->type, 0);
        LIST_PUSH(im->ctx, arms[side].yields, yield);
    }
    LIST_PUSH(im->ctx, *results, merged);
}

static Jump merge_jump(Importer *im, Arm arms[2], const Jump *jump, Places *results) {
    const Jump *sides[] = {find_jump(&arms[0].pending, jump->target),
                           find_jump(&arms[1].pending, jump->target)};
    Jump merged = {jump->target,
                   {NEW_ARRAY(im->ctx, Value *, jump->phis.count), jump->phis.count, 0}};
    for (int i = 0; i < jump->phis.count; i++) {
        Value *values[] = {sides[0] ? sides[0]->phis.at[i] : NULL,
                           sides[1] ? sides[1]->phis.at[i] : NULL};
        merge_value(im, arms, values, &merged.phis.at[i], results);
    }
    return merged;
}

static bool only_has_constants(const Block *block) {
    FOR_EACH_OP(op, block)
        if (op->kind != OP_CONSTANT)
            return false;
    return true;
}

/* Emits the if at `outer`, or selects if its arms do nothing. Returns what is pending after it. */
static Pending join_arms(Importer *im, Builder outer, Value *condition, Arm arms[2]) {
    Pending joined = {0};
    Places results = {0};
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < arms[side].pending.jumps.count; i++) {
            const Jump *jump = &arms[side].pending.jumps.at[i];
            if (side == 0 || !find_jump(&arms[0].pending, jump->target))
                LIST_PUSH(im->ctx, joined.jumps, merge_jump(im, arms, jump, &results));
        }
    if (joined.jumps.count > 1) {
        Value *labels[2];
        for (int side = 0; side < 2; side++) {
            im->b = arms[side].b;
            labels[side] = next_label(im, &arms[side].pending);
        }
        merge_value(im, arms, labels, &joined.next, &results);
    }
    im->b = outer;
    if (joined.jumps.count + results.count > MAX_PENDING)
        air_refuse(im, NULL, "more than %d jumps and values cross one point of it", MAX_PENDING);
    if (only_has_constants(arms[0].b.block) && only_has_constants(arms[1].b.block)) {
        for (int side = 0; side < 2; side++)
            FOR_EACH_OP(op, arms[side].b.block)
                op_insert(op, outer.block, outer.before);
        for (int i = 0; i < results.count; i++)
            *results.at[i] =
                build_select(&im->b, condition, arms[0].yields.at[i], arms[1].yields.at[i]);
        return joined;
    }
    Op *op = air_build_if(im, condition, arms[0].b.block, arms[0].yields, arms[1].b.block,
                          arms[1].yields);
    for (int i = 0; i < results.count; i++)
        *results.at[i] = op_result(op, i);
    return joined;
}

static Pending emit_node(Importer *im, Jump jump, int depth);

/* Emits each of these nodes for the threads whose pending jump leads to it. */
static Pending emit_targets(Importer *im, Pending pending, NodeList nodes, int depth) {
    for (int i = 0; i < nodes.count && !im->failed; i++) {
        const Jump *jump = find_jump(&pending, nodes.at[i]);
        if (jump && pending.jumps.count == 1) {
            pending = emit_node(im, *jump, depth);
        } else if (jump) {
            Value *is_taken = is_next(im, &pending, jump->target);
            Builder outer = air_enter_new_block(im);
            Arm arms[2] = {{.b = im->b}, {.pending = without(im, &pending, jump->target)}};
            arms[0].pending = emit_node(im, *jump, depth + 1);
            air_enter_new_block(im);
            arms[1].b = im->b;
            pending = join_arms(im, outer, is_taken, arms);
        }
    }
    return pending;
}

#define FOR_EACH_PHI(phi, block)                                                                   \
    for (LLVMValueRef phi = LLVMGetFirstInstruction(block); LLVMIsAPHINode(phi);                   \
         phi = LLVMGetNextInstruction(phi))

static Jump jump_between(Importer *im, const Node *from, Node *to) {
    Jump jump = {.target = to};
    FOR_EACH_PHI(phi, to->block) {
        unsigned edge = 0;
        while (LLVMGetIncomingBlock(phi, edge) != from->block)
            edge++;
        if (!air_check_type(im, LLVMTypeOf(phi)))
            break;
        ValueList parts = air_parts_for(im, LLVMGetIncomingValue(phi, edge), phi);
        for (int i = 0; i < parts.count; i++)
            LIST_PUSH(im->ctx, jump.phis, parts.at[i]);
    }
    return jump;
}

static void define_phis(Importer *im, Jump jump) {
    Value **parts = jump.phis.at;
    FOR_EACH_PHI(phi, jump.target->block) {
        int count = air_is_pointer(phi) ? 1 + (air_roots(im, phi).count > 1)
                                        : air_part_types(im, LLVMTypeOf(phi)).count;
        air_define(im, phi, (ValueList){parts, count, 0});
        parts = count ? parts + count : parts;
    }
}

/* A child that this edge alone enters is emitted right here. */
static Pending take_edge(Importer *im, const Node *from, Node *to, int depth) {
    int entries = 0;
    for (int i = 0; i < to->predecessors.count; i++)
        entries += to->predecessors.at[i]->order < to->order;
    bool is_child = false;
    for (int i = 0; i < from->children.count; i++)
        is_child |= from->children.at[i] == to;
    Jump jump = jump_between(im, from, to);
    return is_child && entries == 1 ? emit_node(im, jump, depth) : only(im, jump);
}

static Pending emit_terminator(Importer *im, const Node *node, LLVMValueRef terminator, int depth) {
    if (LLVMIsAReturnInst(terminator) || LLVMIsAUnreachableInst(terminator))
        return only(im, (Jump){0});
    if (!LLVMIsABranchInst(terminator)) {
        air_refuse(im, NULL, "indirect branches and exceptions are not supported");
        return only(im, (Jump){0});
    }
    if (node->successors.count == 1)
        return take_edge(im, node, node->successors.at[0], depth);
    Value *condition = air_value(im, LLVMGetCondition(terminator));
    Builder outer = im->b;
    Arm arms[2];
    for (int side = 0; side < 2; side++) {
        air_enter_new_block(im);
        arms[side] = (Arm){.b = im->b};
        arms[side].pending = take_edge(im, node, node->successors.at[side], depth + 1);
    }
    return im->failed ? only(im, (Jump){0}) : join_arms(im, outer, condition, arms);
}

static Pending emit_block(Importer *im, Jump jump, int depth) {
    const Node *node = jump.target;
    define_phis(im, jump);
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(node->block);
    for (LLVMValueRef i = LLVMGetFirstInstruction(node->block); i != terminator && !im->failed;
         i = LLVMGetNextInstruction(i))
        if (!LLVMIsAPHINode(i))
            air_import_instruction(im, i);
    if (im->failed)
        return only(im, (Jump){0});
    return emit_targets(im, emit_terminator(im, node, terminator, depth), node->children, depth);
}

/* Carries `*value` out of the loop: `results` notes its place. */
static void carry_out(Importer *im, Value **value, ValueList *nexts, Places *results) {
    LIST_PUSH(im->ctx, *nexts, *value);
    LIST_PUSH(im->ctx, *results, value);
}

/* One trip is all of the header's tree. It ends with the back edge pending, or a way out. */
static Pending emit_loop(Importer *im, Jump entry, int depth) {
    Builder outer = air_enter_new_block(im);
    Block *body = im->b.block;
    for (int i = 0; i < entry.phis.count; i++)
        block_add_arg(body, entry.phis.at[i]->type);
    Pending after = emit_block(im, (Jump){entry.target, body->args}, depth + 1);
    if (im->failed)
        return after;

    Pending out = without(im, &after, entry.target);
    Value *again = out.jumps.count ? is_next(im, &after, entry.target)
                                   : air_number(im, type_int(im->ctx, 1), 1);
    ValueList nexts = find_jump(&after, entry.target)->phis, inits = entry.phis;
    Places results = {0};
    for (int i = 0; i < out.jumps.count; i++)
        for (int k = 0; k < out.jumps.at[i].phis.count; k++)
            carry_out(im, &out.jumps.at[i].phis.at[k], &nexts, &results);
    if (out.jumps.count > 1)
        carry_out(im, &out.next, &nexts, &results);

    im->b = outer;
    for (int i = entry.phis.count; i < nexts.count; i++) {
        Value *unset = air_number(im, block_add_arg(body, nexts.at[i]->type)->type, 0);
        LIST_PUSH(im->ctx, inits, unset);
    }
    Op *loop = air_build_loop(im, inits, body, again, nexts);
    for (int i = 0; i < results.count; i++)
        *results.at[i] = op_result(loop, entry.phis.count + i);
    return out.jumps.count ? out : only(im, (Jump){0});
}

static Pending emit_node(Importer *im, Jump jump, int depth) {
    if (depth > MAX_NESTING)
        air_refuse(im, NULL, "its control flow nests more than %d deep", MAX_NESTING);
    im->failed |= context_out_of_memory(im->ctx);
    if (im->failed)
        return only(im, (Jump){0});
    if (jump.target->loop != jump.target)
        return emit_block(im, jump, depth);
    return emit_targets(im, emit_loop(im, jump, depth), jump.target->exits, depth);
}

void air_import_body(Importer *im) {
    int count = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(im->function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef i = LLVMGetFirstInstruction(block); i; i = LLVMGetNextInstruction(i))
            count++;
    if (count > MAX_INSTRUCTIONS)
        air_refuse(im, NULL, "it has more than %d instructions", MAX_INSTRUCTIONS);
    emit_node(im, (Jump){.target = air_build_graph(im)}, 0);
}
