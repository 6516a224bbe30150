/* passes/rewrite/transpose.c: where each lane walks its own row, a few neighbouring columns are
 * moved together: short contiguous accesses and a transpose, in place of a gather or scatter each.
 *
 * The transpose stays within 128-bit parts of a register, where shuffles are cheap on every CPU;
 * the loads and stores themselves carry data between the parts. */
#include "passes/analysis/access.h"
#include "passes/rewrite/lanes.h"

#include <stdlib.h>

enum { MOST_COLUMNS = SHUFFLE_BYTES, MOST_INTERLEAVED = 4, LOOKAHEAD = 256 };

struct ColumnGroup {
    Access first;  /* of column 0 */
    bool is_dense; /* the lanes' rows are just these columns, and follow one another */
    int64_t pitch; /* if the lanes' rows lie along the column axis: how far apart; else 0 */
    int count, seen;
    Op *members[MOST_COLUMNS]; /* by column */
    Value *columns[MOST_COLUMNS];
};

/* The axis along which elements are neighbours in memory. */
static int column_axis(const Access *access) {
    int axis = access->subscripts.count - 1;
    while (axis > 0 && access->memref->type->shape[axis] == 1 &&
           type_has_identity_layout(access->memref->type))
        axis--;
    return axis;
}

/* True if both are in the same row, `*gap` columns apart. */
static bool column_gap(const Access *a, const Access *b, int64_t *gap) {
    bool is_comparable = memref_alias(a->memref, b->memref) == ALIAS_BY_SUBSCRIPT;
    for (int axis = 0; is_comparable && axis < a->subscripts.count; axis++) {
        Aff difference = aff_sub(b->subscripts.at[axis], a->subscripts.at[axis]);
        if (!aff_is_const(difference) || (axis != column_axis(a) && difference.constant))
            return false;
        *gap = axis == column_axis(a) ? difference.constant : *gap;
    }
    return is_comparable;
}

/* Looks for the columns to the right (`direction` 1) or left (-1) of `start`. They will all be
 * moved at one time, so nothing in between may use them the other way round. */
static bool collect_group(ColumnGroup *group, const Access *start, int direction,
                          const Map *taken) {
    bool is_spoiled[MOST_COLUMNS] = {false};
    int found = 0, distance = 0;
    for (Op *op = start->op; op && found < group->count && distance++ < LOOKAHEAD; op = op->next) {
        if (!op_may_write(op, start->memref, true))
            continue;
        int64_t gap = 0;
        if (!is_unchecked_access(op) || !column_gap(start, collect_accesses(op).at, &gap)) {
            if (start->is_write || op_may_write(op, start->memref, false))
                return false;
            continue;
        }
        int64_t column = direction > 0 ? gap : gap + group->count - 1;
        if (column < 0 || column >= group->count) {
            if (group->pitch && (column >= group->pitch || column < group->count - group->pitch) &&
                (start->is_write || op->kind == OP_AFFINE_STORE))
                return false; /* that may be a column of another lane */
            continue;
        }
        if (op->kind != start->op->kind) {
            if (start->is_write && group->members[column])
                return false;
            is_spoiled[column] = !start->is_write;
        } else if (access_memref(op) != start->memref) {
            if (start->is_write)
                return false;
        } else if (is_spoiled[column] || group->members[column] || map_get(taken, op)) {
            return false;
        } else {
            group->members[column] = op;
            found++;
        }
    }
    return found == group->count;
}

Map find_column_groups(const Lanes *lanes, const Block *block) {
    Context *ctx = lanes->job->ctx;
    const Value *iv = loop_iv(lanes->loop);
    Map groups = {0};
    for (Op *op = block->first; op && !lanes->mask; op = op->next) {
        if (!is_unchecked_access(op) || map_get(&groups, op) || !affs_use(op_affs(op), iv))
            continue;
        Access start = collect_accesses(op).at[0];
        int count = (int)(SHUFFLE_BYTES / type_byte_size(start.memref->type->element));
        int64_t stride = access_stride(&start, iv);
        bool is_dense = stride > 1 && stride <= MOST_INTERLEAVED;
        bool is_flat = aff_uses(start.subscripts.at[column_axis(&start)], iv);
        if (is_dense)
            count = (int)stride;
        else if ((is_flat && stride == DYNAMIC) || lanes->width % count ||
                 (stride != DYNAMIC && llabs(stride) < count))
            continue;
        for (int direction = 1; direction >= -1 && !map_get(&groups, op); direction -= 2) {
            ColumnGroup group = {.is_dense = is_dense,
                                 .pitch = is_dense || is_flat ? llabs(stride) : 0,
                                 .count = count};
            if (!collect_group(&group, &start, direction, &groups))
                continue;
            group.first = collect_accesses(group.members[0]).at[0];
            const ColumnGroup *kept = arena_copy(ctx, &group, sizeof group);
            for (int i = 0; i < count; i++)
                map_put(ctx, &groups, group.members[i], kept);
        }
    }
    return groups;
}

/* Transposes each square that `count` vectors hold side by side, by repeated perfect shuffles. */
static void transpose_squares(Builder *b, Value **vectors, int count) {
    int64_t width = vectors[0]->type->shape[0];
    for (int stage = 1; stage < count; stage *= 2) {
        Value *next[MOST_COLUMNS];
        for (int i = 0; i < count; i++) {
            IntList picks = {0};
            for (int64_t lane = 0; lane < width; lane++)
                LIST_PUSH(b->ctx, picks,
                          lane / count * count + i % 2 * count / 2 + lane % count / 2 +
                              lane % 2 * width);
            next[i] = build_vector_shuffle(b, vectors[i / 2], vectors[(i + count) / 2], picks);
        }
        for (int i = 0; i < count; i++)
            vectors[i] = next[i];
    }
}

static AffList row_of_lane(const Lanes *lanes, const ColumnGroup *group, int64_t lane) {
    Value *iv = loop_iv(lanes->loop);
    Context *ctx = lanes->job->ctx;
    return affs_mapped(ctx,
                       affs_replace(ctx, group->first.subscripts, iv, aff_plus(aff_var(iv), lane)),
                       lanes->values);
}

/* Joins the rows of lanes `lane`, `lane + count`, and so on. */
static Value *load_rows(const Lanes *lanes, Builder *b, const ColumnGroup *group, int64_t lane) {
    ValueList rows = {0};
    for (; lane < lanes->width; lane += group->count)
        LIST_PUSH(b->ctx, rows,
                  build_vector_load(b, group->count, group->first.memref,
                                    row_of_lane(lanes, group, lane)));
    return build_concatenation(b, rows);
}

static int column_of(const ColumnGroup *group, const Op *op) {
    int column = 0;
    while (group->members[column] != op)
        column++;
    return column;
}

Value *load_column(const Lanes *lanes, Builder *b, ColumnGroup *group, const Op *load) {
    if (group->is_dense && !group->seen++) {
        Value *rows = build_vector_load(b, lanes->width * group->count, group->first.memref,
                                        row_of_lane(lanes, group, 0));
        for (int i = 0; i < group->count; i++) {
            IntList picks = {0};
            for (int64_t lane = 0; lane < lanes->width; lane++)
                LIST_PUSH(b->ctx, picks, lane * group->count + i);
            group->columns[i] = build_vector_shuffle(b, rows, rows, picks);
        }
    } else if (!group->seen++) {
        for (int i = 0; i < group->count; i++)
            group->columns[i] = load_rows(lanes, b, group, i);
        transpose_squares(b, group->columns, group->count);
    }
    return group->columns[column_of(group, load)];
}

void store_column(const Lanes *lanes, Builder *b, ColumnGroup *group, const Op *store,
                  Value *vector) {
    group->columns[column_of(group, store)] = vector;
    if (++group->seen < group->count)
        return;
    if (group->is_dense) {
        Value *all = build_concatenation(b, (ValueList){group->columns, group->count, 0});
        IntList picks = {0};
        for (int64_t i = 0; i < lanes->width * group->count; i++)
            LIST_PUSH(b->ctx, picks, i % group->count * lanes->width + i / group->count);
        build_vector_store(b, build_vector_shuffle(b, all, all, picks), group->first.memref,
                           row_of_lane(lanes, group, 0));
        return;
    }
    transpose_squares(b, group->columns, group->count);
    for (int64_t lane = 0; lane < lanes->width; lane++) {
        Value *rows = group->columns[lane % group->count];
        IntList part = lane_run(b->ctx, lane - lane % group->count, group->count);
        build_vector_store(b, build_vector_shuffle(b, rows, rows, part), group->first.memref,
                           row_of_lane(lanes, group, lane));
    }
}
