/* passes/gpu/spread.c: shares a chain of loops out among a team.
 *
 * Neighbouring threads take neighbouring groups of iterations, so their accesses coalesce. Each
 * lane of each thread folds its own iterations, and the pieces are combined afterwards. That is
 * legal when the loops carry no dependence but the fold, whose order the plan has found to be free.
 * A scan keeps its pieces in order: it goes through its range a tile at a time, first to learn the
 * value that each iteration starts from, and then to run it. */
#include "passes/gpu/kernel.h"

/* The points of a space that one thread takes. */
typedef struct {
    Space space;
    Aff begin, end, step;
    Aff length; /* of a scan's stretch, if it is not cut short: the same for the whole block */
} Share;

static Share share_of(Kernel *k, const Team *team, const Spread *spread, Part part) {
    Builder *b = &k->b;
    OpList loops = ops_in_order(spread->loops, spread->plan.order);
    Space all = space_of(k->nest, k, team->point.at[0], loops);
    Share share = {.space = space_part(b, all, &spread->plan, part)};
    share.length = share.end = space_size(b, share.space);
    if (aff_is(share.length, 0))
        return share;
    share.begin = team->rank;
    share.step = aff_const(team->size);
    if (!spread->fold.is_scan) {
        share.begin = aff_add(team->rank, aff_scale(team->split, team->size));
        share.step = aff_scale(team->splits, team->size);
    } else if (!aff_is(team->splits, 1) && part != PART_GROUPS) {
        Aff owner = part == PART_HEAD ? aff_const(0) : aff_plus(team->splits, -1);
        share.end = index_choose(b, index_equal(b, team->split, owner), share.end, aff_const(0));
    } else if (!aff_is(team->splits, 1)) {
        int64_t tile = team->size * spread->plan.unroll;
        share.length =
            aff_scale(index_ceil_quotient(b, share.end, aff_scale(team->splits, tile)), tile);
        Aff first = index_times(b, team->split, share.length);
        share.begin = aff_add(first, team->rank);
        share.end = index_least(b, aff_add(first, share.length), share.end);
    }
    share.end = index_choose(b, team->is_active, share.end, aff_const(0));
    return share;
}

static Lanes lanes_at(Kernel *k, const Team *team, Space space, Aff point) {
    Lanes lanes = lanes_inside(k, &team->point, space.lanes);
    space_place(k, space, point, &lanes);
    return lanes;
}

static ValueList repeated(Context *ctx, ValueList state, int times) {
    ValueList all = {0};
    for (int i = 0; i < times; i++)
        LIST_APPEND(ctx, all, state);
    return all;
}

static ValueList lane_state(ValueList states, int size, int lane) {
    return (ValueList){size ? states.at + (ptrdiff_t)lane * size : NULL, size, 0};
}

/* Takes `unroll` groups at a time while that many remain, and moves the share past them. */
static ValueList reduce_share(Kernel *k, const Team *team, const Spread *spread, Share *share,
                              int unroll, ValueList states) {
    Builder *b = &k->b;
    Aff stride = aff_scale(share->step, unroll);
    ValueList inits = {states.at, states.count, 0};
    if (unroll > 1)
        LIST_PUSH(k->ctx, inits, index_value(b, share->begin));
    Aff end = aff_sub(share->end, aff_scale(share->step, unroll - 1));
    const Op *loop = enter_range(b, share->begin, end, stride, inits);
    Aff point = aff_var(loop_iv(loop));
    ValueList next = {loop_carried(loop).at, states.count, 0};
    for (int i = 0; i < unroll; i++) {
        Lanes lanes = lanes_at(k, team, share->space, aff_add(point, aff_scale(share->step, i)));
        next = state_advance(k, spread, lanes, next, !spread->fold.is_scan);
    }
    if (unroll > 1)
        LIST_PUSH(k->ctx, next, index_value(b, aff_add(point, stride)));
    ValueList results = leave_yielding(b, next);
    if (unroll > 1)
        share->begin = aff_var(results.at[--results.count]);
    return results;
}

ValueList spread_reduce(Kernel *k, const Team *team, const Spread *spread, ValueList identity) {
    ValueList total = {0};
    for (Part part = PART_HEAD; part < PART_COUNT; part++) {
        Share share = share_of(k, team, spread, part);
        if (aff_is(share.length, 0))
            continue;
        ValueList states = repeated(k->ctx, identity, share.space.lanes);
        if (part == PART_GROUPS && spread->plan.unroll > 1)
            states = reduce_share(k, team, spread, &share, (int)spread->plan.unroll, states);
        states = reduce_share(k, team, spread, &share, 1, states);
        for (int lane = 0; lane < share.space.lanes; lane++) {
            ValueList state = lane_state(states, identity.count, lane);
            total = total.count ? state_combine(k, spread, total, state) : state;
        }
    }
    return total.count ? total : identity;
}

/* One group of a scan's tile. */
typedef struct {
    Aff point;
    Value *is_valid;
    ValueList terms; /* what each lane contributes */
} Group;

/* A group past the end reads the last one instead, so that no branch keeps the loads apart. */
static ValueList measure_group(Kernel *k, const Team *team, const Spread *spread, Share share,
                               ValueList identity, Group *group) {
    Builder *b = &k->b;
    group->is_valid = index_less(b, group->point, share.end);
    group->point = index_least(b, group->point, aff_plus(space_size(b, share.space), -1));
    Lanes lanes = lanes_at(k, team, share.space, group->point);
    Value *was_real = k->is_real;
    k->is_real = group->is_valid; /* the last one may have been overwritten by now */
    group->terms = state_advance(k, spread, lanes, repeated(k->ctx, identity, lanes.count), false);
    k->is_real = was_real;
    ValueList total = lane_state(group->terms, identity.count, 0);
    for (int lane = 1; lane < lanes.count; lane++)
        total = state_combine(k, spread, total, lane_state(group->terms, identity.count, lane));
    return state_choose(k, group->is_valid, total, identity);
}

static void run_group(Kernel *k, const Team *team, const Spread *spread, Space space,
                      const Group *group, ValueList start) {
    BUILD_WHEN(&k->b, group->is_valid) {
        ValueList starts = {0};
        for (int lane = 0; lane < space.lanes; lane++) {
            LIST_APPEND(k->ctx, starts, start);
            start = state_combine(k, spread, start, lane_state(group->terms, start.count, lane));
        }
        state_advance(k, spread, lanes_at(k, team, space, group->point), starts, true);
    }
}

static ValueList scan_share(Kernel *k, const Team *team, const Spread *spread, Share share,
                            int unroll, ValueList carry) {
    Builder *b = &k->b;
    ValueList identity = state_identity(k, spread, carry);
    const Op *loop =
        enter_range(b, aff_const(0), share.length, aff_const((int64_t)team->size * unroll), carry);
    Group *groups = NEW_ARRAY(k->ctx, Group, unroll);
    TeamFold *folds = NEW_ARRAY(k->ctx, TeamFold, unroll);
    for (int i = 0; i < unroll; i++) {
        groups[i].point =
            aff_plus(aff_add(share.begin, aff_var(loop_iv(loop))), (int64_t)i * team->size);
        folds[i].total = measure_group(k, team, spread, share, identity, &groups[i]);
    }
    team_fold(k, team->size, spread, identity, folds, unroll);
    carry = loop_carried(loop);
    for (int i = 0; i < unroll; i++) {
        ValueList start = state_combine(k, spread, carry, folds[i].before);
        run_group(k, team, spread, share.space, &groups[i], start);
        carry = state_combine(k, spread, carry, folds[i].total);
    }
    return leave_yielding(b, carry);
}

ValueList spread_scan(Kernel *k, const Team *team, const Spread *spread, ValueList carry) {
    for (Part part = PART_HEAD; part < PART_COUNT; part++) {
        Share share = share_of(k, team, spread, part);
        int unroll = part == PART_GROUPS ? (int)spread->plan.unroll : 1;
        if (!aff_is(share.length, 0))
            carry = scan_share(k, team, spread, share, unroll, carry);
    }
    return carry;
}
