/* passes/gpu/measure.c: the sizes and strides that the planner goes by. */
#include "passes/gpu/plan.h"

#include <stdlib.h>

static Range trips_of(const Op *loop) {
    Range trips = facts_trip_count(facts_in(loop->block), loop_bounds(loop));
    if (trips.max != INT64_MAX)
        trips = (Range){ceil_div(trips.min, loop_step(loop)), ceil_div(trips.max, loop_step(loop))};
    return trips;
}

int64_t trip_count(OpList loops) {
    int64_t total = 1;
    for (int i = 0; i < loops.count; i++) {
        Range trips = trips_of(loops.at[i]);
        if (trips.min != trips.max || __builtin_mul_overflow(total, trips.max, &total))
            return DYNAMIC;
    }
    return total;
}

double trip_estimate(OpList loops) {
    enum { GUESS = 4096, LARGEST_BELIEVED = 1 << 30 };
    double total = 1;
    bool has_guess = false;
    for (int i = 0; i < loops.count; i++) {
        Range trips = trips_of(loops.at[i]);
        if (trips.min == trips.max || trips.max < LARGEST_BELIEVED)
            total *= (double)max64(trips.max, 1);
        else
            has_guess = true;
    }
    return has_guess ? total * GUESS : total;
}

/* Each loop around an access makes it count for far more. */
static int64_t weight_of(const Access *access) {
    return (int64_t)(2 + access->is_write) << 3 * min64(access->loops.count, 12);
}

static bool is_near(int64_t stride) { return stride != DYNAMIC && llabs(stride) <= MAX_LANES; }

int64_t contiguity(AccessList accesses, const Op *loop) {
    int64_t score = 0;
    for (int i = 0; i < accesses.count; i++) {
        int64_t stride = access_stride(&accesses.at[i], loop_iv(loop));
        if (stride && is_near(stride))
            score += weight_of(&accesses.at[i]) * (llabs(stride) == 1 ? 2 : 1);
    }
    return trips_of(loop).max > 1 ? score : 0;
}

int64_t scatter(AccessList accesses, const Op *loop) {
    int64_t score = 0;
    for (int i = 0; i < accesses.count; i++)
        if (!is_near(access_stride(&accesses.at[i], loop_iv(loop))))
            score += weight_of(&accesses.at[i]);
    return score;
}

/* How far the loop's first element is from a multiple of MAX_LANES, if what varies is at one. */
static int64_t first_misalignment(const Access *access, const Op *loop) {
    int64_t strides[MAX_RANK], offset;
    type_strides(access->memref->type, strides, &offset);
    uint64_t first = (uint64_t)loop_bounds(loop).lower.at[0].constant;
    for (int i = 0; i < access->subscripts.count; i++)
        if (strides[i] != DYNAMIC)
            first += (uint64_t)access->subscripts.at[i].constant * (uint64_t)strides[i];
    return (int64_t)(first % MAX_LANES);
}

int64_t best_head(AccessList accesses, const Op *loop) {
    int64_t scores[MAX_LANES] = {0}, best = 0;
    for (const Access *access = accesses.at; access < accesses.at + accesses.count; access++) {
        if (access_stride(access, loop_iv(loop)) != 1)
            continue;
        int64_t head = (MAX_LANES - first_misalignment(access, loop)) % MAX_LANES;
        scores[head] += weight_of(access);
    }
    for (int head = 1; head < MAX_LANES; head++)
        best = scores[head] > scores[best] ? head : best;
    return best;
}

IntList fastest_last(AccessList accesses, OpList loops, IntList depths) {
    int best = depths.count - 1;
    for (int i = best - 1; i >= 0; i--)
        if (contiguity(accesses, loops.at[depths.at[i]]) >
            contiguity(accesses, loops.at[depths.at[best]]))
            best = i;
    IntList order = {0};
    for (int i = 0; i < depths.count; i++)
        if (i != best)
            LIST_PUSH(loops.at[0]->ctx, order, depths.at[i]);
    LIST_PUSH(loops.at[0]->ctx, order, depths.at[best]);
    return order;
}

IntList first_depths(Context *ctx, int count) {
    IntList depths = {0};
    for (int i = 0; i < count; i++)
        LIST_PUSH(ctx, depths, i);
    return depths;
}

const char *name_loops(OpList loops) {
    const char *names = "";
    for (int i = 0; i < loops.count; i++)
        names = arena_format(loops.at[i]->ctx, "%s%s%s", names, i ? ", " : "",
                             value_label(loop_iv(loops.at[i])));
    return names;
}
