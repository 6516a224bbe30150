/* passes/rewrite/transpose.c: where each lane walks its own row, a few neighbouring columns are
 * moved together: short contiguous accesses and a transpose, in place of a gather or scatter each.
 *
 * The transpose stays within 128-bit parts of a register, where shuffles are cheap on every CPU;
 * the loads and stores themselves carry data between the parts. Rows that follow one another
 * without a gap, such as pixels, may be narrower than a part. */
#include "passes/analysis/access.h"
#include "passes/rewrite/lanes.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 2 * SHUFFLE_BYTES, MOST_INTERLEAVED = 8, LOOKAHEAD = 256, WORD_BITS = 32 };

struct ColumnGroup {
    Access first;  /* of column 0 */
    bool is_dense; /* the lanes' rows are just these columns, and follow one another */
    int64_t pitch; /* how far apart the lanes' rows are; 0 if that is not known */
    int side;      /* the elements in a part of a register */
    int count, seen;
    Op *members[MOST_COLUMNS]; /* by column */
    Value *columns[MOST_COLUMNS];
};

/* True if they lie a known number of elements apart, whatever the lane, that fits in memory. */
static bool column_gap(const Access *a, const Access *b, int64_t *gap) {
    int64_t strides[MAX_RANK], offset;
    if (memref_alias(a->memref, b->memref) != ALIAS_BY_SUBSCRIPT ||
        !type_strides(a->memref->type, strides, &offset))
        return false;
    Aff total = aff_const(0);
    for (int axis = 0; axis < a->subscripts.count; axis++) {
        Aff difference = aff_sub(b->subscripts.at[axis], a->subscripts.at[axis]);
        if (!aff_is(difference, 0) && strides[axis] == DYNAMIC)
            return false;
        total = aff_add(total, aff_scale(difference, strides[axis]));
    }
    *gap = total.constant;
    return aff_is_const(total) && *gap > INT64_MIN / 2 && *gap < INT64_MAX / 2;
}

/* True if the lanes differ along an axis of unknown stride. They then share no row. */
static bool has_own_rows(const Access *access, const Value *iv) {
    int64_t strides[MAX_RANK], offset;
    type_strides(access->memref->type, strides, &offset);
    for (int axis = 0; axis < access->subscripts.count; axis++)
        if (strides[axis] == DYNAMIC && aff_coeff(access->subscripts.at[axis], iv))
            return true;
    return false;
}

/* Looks for the columns to the right (`direction` 1) or left (-1) of `start`. They will all be
 * moved at one time, so nothing in between may use them the other way round. */
static bool collect_group(ColumnGroup *group, const Access *start, int direction,
                          const Map *taken) {
    bool is_spoiled[MOST_COLUMNS] = {false};
    memset(group->members, 0, sizeof group->members);
    int found = 0, distance = 0;
    for (Op *op = start->op; op && found < group->count && distance++ < LOOKAHEAD; op = op->next) {
        if (!op_may_write(op, start->memref, true))
            continue;
        if (!start->is_write && op->kind == OP_AFFINE_STORE && map_get(taken, op))
            return false; /* its group may still hold back a store from before `start` */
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

static bool has_columns(ColumnGroup group, int count, const Access *start, int direction,
                        const Map *taken) {
    group.count = count;
    return (!group.pitch || count <= group.pitch) && collect_group(&group, start, direction, taken);
}

/* The columns of one square; or if too few for another would be left, those too. */
static int count_columns(ColumnGroup group, const Access *start, int direction, const Map *taken) {
    int count = group.side;
    if (has_columns(group, count, start, direction, taken) &&
        !has_columns(group, 2 * count, start, direction, taken))
        while (count + 1 < 2 * group.side && has_columns(group, count + 1, start, direction, taken))
            count++;
    return count;
}

static ColumnGroup *find_group(const Lanes *lanes, const Access *start, const Map *taken) {
    const Value *iv = loop_iv(lanes->loop);
    int64_t stride = access_stride(start, iv);
    ColumnGroup group = {.side =
                             (int)(SHUFFLE_BYTES / type_byte_size(start->memref->type->element))};
    group.is_dense = stride > 1 && stride <= max64(4, min64(group.side, MOST_INTERLEAVED));
    group.pitch = stride == DYNAMIC ? 0 : llabs(stride);
    bool has_squares = lanes->width % group.side == 0 &&
                       (stride == DYNAMIC ? has_own_rows(start, iv) : group.pitch >= group.side);
    if (!group.is_dense && !has_squares)
        return NULL;
    for (int direction = 1; direction >= -1; direction -= 2) {
        group.count = group.is_dense ? (int)stride : count_columns(group, start, direction, taken);
        if (collect_group(&group, start, direction, taken)) {
            group.first = collect_accesses(group.members[0]).at[0];
            return arena_copy(lanes->job->ctx, &group, sizeof group);
        }
    }
    return NULL;
}

Map find_column_groups(const Lanes *lanes, const Block *block) {
    Map groups = {0};
    for (Op *op = block->first; op && !lanes->mask; op = op->next) {
        if (!is_unchecked_access(op) || !type_is_scalar(access_memref(op)->type->element) ||
            map_get(&groups, op) || !affs_use(op_affs(op), loop_iv(lanes->loop)))
            continue;
        const ColumnGroup *group = find_group(lanes, collect_accesses(op).at, &groups);
        for (int i = 0; group && i < group->count; i++)
            map_put(op->ctx, &groups, group->members[i], group);
    }
    return groups;
}

/* Below, `count` vectors hold a run of elements in each of their parts: the run's first `side`
 * elements in the first vector, and so on. To deal a run is to give the elements to the vectors in
 * turn, and to collect is the reverse. */
typedef struct {
    Value **at;
    int count, side;
} Runs;

/* Every part takes the same picks from the same parts of the two, counted as if they were joined.
 */
static Value *shuffle_parts(Builder *b, Value *low, Value *high, int side, const int *picks) {
    int64_t width = low->type->shape[0];
    IntList all = {0};
    for (int64_t lane = 0; lane < width; lane++) {
        int pick = picks[lane % side];
        LIST_PUSH(b->ctx, all, lane / side * side + pick % side + pick / side * width);
    }
    return build_vector_shuffle(b, low, high, all);
}

/* For a count that is a power of two: perfect shuffles, or their inverse. */
static void riffle(Builder *b, Runs runs, bool deals) {
    int half = runs.count / 2, picks[SHUFFLE_BYTES];
    for (int stage = 1; stage < runs.count; stage *= 2) {
        Value *next[SHUFFLE_BYTES];
        for (int i = 0; i < runs.count; i++) {
            for (int p = 0; p < runs.side; p++)
                picks[p] =
                    deals ? 2 * p + i / half : (i % 2 * runs.side + p) / 2 + p % 2 * runs.side;
            int low = deals ? i % half * 2 : i / 2, high = low + (deals ? 1 : half);
            next[i] = shuffle_parts(b, runs.at[low], runs.at[high], runs.side, picks);
        }
        memcpy(runs.at, next, sizeof *next * (size_t)runs.count);
    }
}

/* For an odd count, the elements of a column lie at different places of their parts. So each vector
 * is a blend of all the others, and a column needs one permutation. */
static void blend(Builder *b, Runs runs, bool deals) {
    int picks[SHUFFLE_BYTES];
    Value *next[MOST_INTERLEAVED];
    for (int column = 0; !deals && column < runs.count; column++) {
        for (int p = 0; p < runs.side; p++)
            picks[(p * runs.count + column) % runs.side] = p;
        runs.at[column] = shuffle_parts(b, runs.at[column], runs.at[column], runs.side, picks);
    }
    for (int i = 0; i < runs.count; i++) {
        next[i] = runs.at[0];
        for (int from = 1; from < runs.count; from++) {
            int vector = deals ? from : i, column = deals ? i : from;
            for (int p = 0; p < runs.side; p++)
                picks[p] = p + ((vector * runs.side + p) % runs.count == column ? runs.side : 0);
            next[i] = shuffle_parts(b, next[i], runs.at[from], runs.side, picks);
        }
        for (int p = 0; p < runs.side; p++)
            picks[p] = (p * runs.count + i) % runs.side;
        next[i] = deals ? shuffle_parts(b, next[i], next[i], runs.side, picks) : next[i];
    }
    memcpy(runs.at, next, sizeof *next * (size_t)runs.count);
}

/* Dealing a square is the same as collecting it, whose shuffles are the cheaper. */
static void transpose(Builder *b, Runs runs, bool deals) {
    if (runs.count % 2)
        blend(b, runs, deals);
    else
        riffle(b, runs, deals && runs.count != runs.side);
}

/* The subscripts of an element of a lane's row. */
static AffList element_of(const Lanes *lanes, const ColumnGroup *group, int64_t lane, int column) {
    Value *iv = loop_iv(lanes->loop);
    Context *ctx = lanes->job->ctx;
    AffList row =
        affs_replace(ctx, op_affs(group->members[column]), iv, aff_plus(aff_var(iv), lane));
    return affs_mapped(ctx, row, lanes->values);
}

/* Where the part of vector `i` that starts at `lane` lies, in the runs that start at `column`. */
static AffList part_of(const Lanes *lanes, const ColumnGroup *group, int column, int i,
                       int64_t lane) {
    int offset = i * group->side;
    return group->is_dense
               ? element_of(lanes, group, lane + offset / group->count, offset % group->count)
               : element_of(lanes, group, lane + i, column);
}

/* The columns from `*column` on that are moved as one. The last square overlaps the one before. */
static Runs runs_at(ColumnGroup *group, int *column) {
    int count = group->is_dense ? group->count : group->side;
    *column = (int)min64(*column, group->count - count);
    return (Runs){arena_copy(group->first.op->ctx, group->columns + *column,
                             sizeof *group->columns * (size_t)count),
                  count, group->side};
}

/* AVX-512 picks any lanes of two registers in one instruction, unless they are bytes. */
static bool goes_by_parts(const Lanes *lanes, const ColumnGroup *group) {
    bool is_power_of_two = !(group->count & (group->count - 1));
    bool permutes = lanes->job->target.has_mask_registers && group->side < SHUFFLE_BYTES;
    return !group->is_dense ||
           (!permutes && lanes->width % group->side == 0 && (group->count % 2 || is_power_of_two));
}

static void load_by_parts(const Lanes *lanes, Builder *b, ColumnGroup *group) {
    for (int column = 0; column < group->count;) {
        Runs runs = runs_at(group, &column);
        for (int i = 0; i < runs.count; i++) {
            ValueList parts = {0};
            for (int64_t lane = 0; lane < lanes->width; lane += group->side)
                LIST_PUSH(b->ctx, parts,
                          build_vector_load(b, group->side, group->first.memref,
                                            part_of(lanes, group, column, i, lane)));
            runs.at[i] = build_concatenation(b, parts);
        }
        transpose(b, runs, true);
        for (int i = 0; i < runs.count; i++)
            group->columns[column++] = runs.at[i];
    }
}

static void store_by_parts(const Lanes *lanes, Builder *b, ColumnGroup *group) {
    for (int column = 0; column < group->count;) {
        Runs runs = runs_at(group, &column);
        transpose(b, runs, false);
        for (int64_t lane = 0; lane < lanes->width; lane += group->side) {
            for (int i = 0; i < runs.count; i++) {
                Value *part = build_vector_shuffle(b, runs.at[i], runs.at[i],
                                                   lane_run(b->ctx, lane, group->side));
                build_vector_store(b, part, group->first.memref,
                                   part_of(lanes, group, column, i, lane));
            }
        }
        column += runs.count;
    }
}

static void load_whole(const Lanes *lanes, Builder *b, ColumnGroup *group) {
    Value *rows = build_vector_load(b, lanes->width * group->count, group->first.memref,
                                    element_of(lanes, group, 0, 0));
    for (int i = 0; i < group->count; i++) {
        IntList picks = {0};
        for (int64_t lane = 0; lane < lanes->width; lane++)
            LIST_PUSH(b->ctx, picks, lane * group->count + i);
        group->columns[i] = build_vector_shuffle(b, rows, rows, picks);
    }
}

/* True if each row fits in a word, and its elements are all about to be made at least that wide. */
static bool goes_by_words(const ColumnGroup *group) {
    const Type *element = group->first.memref->type->element;
    for (int i = 0; i < group->count; i++)
        for (const Use *use = group->members[i]->results->uses; use; use = use->next)
            if (use->op->operand_count != 1 || use->op->result_count != 1 ||
                use->op->results->type->width < WORD_BITS)
                return false;
    return group->is_dense && type_is_integer(element) &&
           group->count * element->width <= WORD_BITS;
}

/* One shuffle gives each lane its row. Shifts, which join the widening, do the rest. */
static void load_by_words(const Lanes *lanes, Builder *b, ColumnGroup *group) {
    const Type *element = group->first.memref->type->element;
    const Type *words = lanes_type(lanes, type_int(b->ctx, WORD_BITS));
    Value *rows = build_vector_load(b, lanes->width * group->count, group->first.memref,
                                    element_of(lanes, group, 0, 0));
    IntList picks = {0};
    for (int64_t lane = 0; lane < lanes->width; lane++)
        for (int i = 0; i < WORD_BITS / element->width; i++)
            LIST_PUSH(b->ctx, picks, lane * group->count + min64(i, group->count - 1));
    rows = build_value(b, OP_VECTOR_BITCAST, VALUES(build_vector_shuffle(b, rows, rows, picks)),
                       words);
    for (int64_t i = 0; i < group->count; i++) {
        Value *shifted = build_binary(b, OP_SHRUI, rows, build_int(b, words, i * element->width));
        group->columns[i] = build_value(b, OP_TRUNCI, VALUES(shifted), lanes_type(lanes, element));
    }
}

static void store_whole(const Lanes *lanes, Builder *b, ColumnGroup *group) {
    Value *all = build_concatenation(b, (ValueList){group->columns, group->count, 0});
    IntList picks = {0};
    for (int64_t i = 0; i < lanes->width * group->count; i++)
        LIST_PUSH(b->ctx, picks, i % group->count * lanes->width + i / group->count);
    build_vector_store(b, build_vector_shuffle(b, all, all, picks), group->first.memref,
                       element_of(lanes, group, 0, 0));
}

static int column_of(const ColumnGroup *group, const Op *op) {
    int column = 0;
    while (group->members[column] != op)
        column++;
    return column;
}

Value *load_column(const Lanes *lanes, Builder *b, ColumnGroup *group, const Op *load) {
    if (!group->seen++)
        (goes_by_words(group)          ? load_by_words
         : goes_by_parts(lanes, group) ? load_by_parts
                                       : load_whole)(lanes, b, group);
    return group->columns[column_of(group, load)];
}

void store_column(const Lanes *lanes, Builder *b, ColumnGroup *group, const Op *store,
                  Value *vector) {
    group->columns[column_of(group, store)] = vector;
    if (++group->seen == group->count)
        (goes_by_parts(lanes, group) ? store_by_parts : store_whole)(lanes, b, group);
}
