// Scores one point a thread. The rule's own file gives
//   STEP_COST                                   loop iterations in `step_terms`, plus 1
//   step_terms(step, moment, at) -> Terms       what one scored response adds
//   conclude(item, solver, total, sums) -> Solver    what follows a pass over the subject

// Steps are summed in blocks, so that small terms are not lost against a large sum.
const BLOCK = 128u;
const STATE_WORDS = 26u;

fn recall3(index: u32) -> vec3f {
    return vec3f(recall(index), recall(index + 1u), recall(index + 2u));
}

fn remember3(index: u32, x: vec3f) {
    remember(index, x.x);
    remember(index + 1u, x.y);
    remember(index + 2u, x.z);
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let point = launch.first_job + id.x;
    if point >= launch.end_job {
        return;
    }
    let item = item_at(point);
    let own = point * STATE_WORDS;
    var cursor = state[own];
    var lead = recall(own + 1u);
    var total = Total(recall(own + 2u), recall(own + 3u));
    var sums = Terms(0.0, recall3(own + 4u), mat3x3f(recall3(own + 7u), recall3(own + 10u), recall3(own + 13u)));
    let best = Total(recall(own + 22u), recall(own + 23u));
    var solver = Solver(recall3(own + 16u), recall3(own + 19u), best, state[own + 24u], state[own + 25u]);
    if solver.passes == 0u && solver.status == SOLVING {
        solver.at = clamp(item.start, item.low, item.high);
    }

    var spent = 0u;
    while solver.status == SOLVING && spent < launch.budget {
        let end = min(cursor + BLOCK, item.step_count);
        var block = Terms();
        for (; cursor < end; cursor++) {
            let here = steps[item.first_step + cursor];
            let moment = advance(item, cursor, here.flags, &lead);
            if has(here.flags, SCORED) {
                let terms = step_terms(here, moment, solver.at);
                block = Terms(block.value + terms.value, block.slope + terms.slope, block.curvature + terms.curvature);
            }
        }
        total = add_to_total(total, block.value);
        sums = Terms(0.0, sums.slope + block.slope, sums.curvature + block.curvature);
        if cursor == item.step_count {
            solver = conclude(item, solver, total, sums);
            cursor = 0u;
            total = Total();
            sums = Terms();
        }
        spent += BLOCK * STEP_COST + 32u;
    }

    state[own] = cursor;
    remember(own + 1u, lead);
    remember(own + 2u, total.whole);
    remember(own + 3u, total.fraction);
    remember3(own + 4u, sums.slope);
    remember3(own + 7u, sums.curvature[0]);
    remember3(own + 10u, sums.curvature[1]);
    remember3(own + 13u, sums.curvature[2]);
    remember3(own + 16u, solver.at);
    remember3(own + 19u, solver.best_at);
    remember(own + 22u, solver.best.whole);
    remember(own + 23u, solver.best.fraction);
    state[own + 24u] = solver.passes;
    state[own + 25u] = solver.status;

    let out = point * 6u;
    results[out] = solver.best.whole;
    results[out + 1u] = solver.best.fraction;
    results[out + 2u] = solver.at.x;
    results[out + 3u] = solver.at.y;
    results[out + 4u] = solver.at.z;
    results[out + 5u] = f32(solver.status == CONVERGED);
    report(solver.status != SOLVING, spent);
}
