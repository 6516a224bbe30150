/* parser/linalg_ops.c: the structured ops of the linalg dialect. */
#include "ir/linalg.h"
#include "parser/internal.h"

static void parse_ins_outs(Parser *p, Draft *d) {
    parse_format(p, d, "{}|ins(%a* : $a*)|");
    parse_format(p, d, "|outs(%b* : $b*)|");
}

static void parse_generic(Parser *p, Draft *d) {
    parse_trait_dict(p, d);
    parse_ins_outs(p, d);
    parse_format(p, d, "|attrs ={}|");
    parse_body(p, d, (Definitions){0});
    parse_format(p, d, "|-> $R|");
    d->segment_count = 2;
}

static void parse_named(Parser *p, Draft *d) {
    if (at(p, '(')) { /* fill and copy, in MLIR 14 */
        parse_format(p, d, "(%a, %b){} : $a, $b");
    } else {
        parse_format(p, d, "|kind = #kind||indexing_maps = #indexing_maps||<{}>|");
        parse_ins_outs(p, d);
        parse_format(p, d, "{}|indexing_maps = #indexing_maps|{}");
    }
    parse_format(p, d, "|-> $R|");
    LIST_PUSH(p->ctx, d->regions, (BlockList){0});
    d->segment_count = 2;
}

/* linalg.transpose and linalg.broadcast */
static void parse_rearrangement(Parser *p, Draft *d) {
    parse_ins_outs(p, d);
    parse_format(p, d,
                 d->kind == OP_LINALG_TRANSPOSE ? "permutation = [#permutation:ints]{}"
                                                : "dimensions = [#dimensions:ints]{}");
    LIST_PUSH(p->ctx, d->regions, (BlockList){0});
}

/* The body that { arith.addf } stands for. A reduction gives the op its accumulator first. */
static void add_short_body(Parser *p, Draft *d, Draft *payload) {
    Block *body = block_create(p->ctx);
    for (int g = 0; g < 2; g++) {
        for (int i = 0; i < d->groups[g].count; i++) {
            const Type *type = group_type(p, (Span){d->groups[g].first + i, 1});
            block_add_arg(body, type_content(type));
        }
    }
    int inputs = d->groups[0].count;
    if (!d->groups[1].count)
        fail(p, d->loc, "%s needs outs(...)", d->name);
    if (p->halted)
        return;
    if (d->kind == OP_LINALG_REDUCE)
        add_operand(p, &payload->groups[0], (Operand){.value = LIST_LAST(body->args)});
    for (int i = 0; i < (d->kind == OP_LINALG_REDUCE ? body->args.count - 1 : inputs); i++)
        add_operand(p, &payload->groups[0], (Operand){.value = body->args.at[i]});
    LIST_PUSH(p->ctx, payload->results, LIST_LAST(body->args)->type);
    upgrade_draft(p, payload);
    Op *op = p->halted ? NULL : finish_op(p, payload);
    d->is_lost |= !op;
    if (!op)
        return;
    op_insert(op, body, NULL);
    op_insert(op_create(p->ctx, OP_LINALG_YIELD, d->loc, op_results(op), NO_TYPES, 0), body, NULL);
    BlockList blocks = {0};
    LIST_PUSH(p->ctx, blocks, body);
    LIST_PUSH(p->ctx, d->regions, blocks);
}

/* linalg.map and linalg.reduce */
static void parse_with_payload(Parser *p, Draft *d) {
    Draft payload = {0};
    bool is_short = consume(p, '{');
    if (is_short) {
        parse_op_name(p, &payload);
        parse_attr_dict(p, &payload.attrs);
        expect(p, '}');
    }
    parse_ins_outs(p, d);
    parse_format(p, d, d->kind == OP_LINALG_REDUCE ? "dimensions = [#dimensions:ints]{}" : "{}");
    if (is_short)
        add_short_body(p, d, &payload);
    else
        parse_body(p, d, parse_block_args(p));
}

bool complete_linalg_op(const Draft *d, Op *op) {
    bool is_implied = op->kind == OP_LINALG_NAMED || op->kind == OP_LINALG_TRANSPOSE ||
                      op->kind == OP_LINALG_BROADCAST;
    return d->is_generic || !is_implied || (op->region_count == 1 && linalg_complete(op));
}

OpParser *linalg_parser(OpKind kind) {
    static OpParser *const parsers[OP_COUNT] = {
        [OP_LINALG_GENERIC] = parse_generic,         [OP_LINALG_NAMED] = parse_named,
        [OP_LINALG_TRANSPOSE] = parse_rearrangement, [OP_LINALG_BROADCAST] = parse_rearrangement,
        [OP_LINALG_MAP] = parse_with_payload,        [OP_LINALG_REDUCE] = parse_with_payload,
    };
    return parsers[kind];
}
