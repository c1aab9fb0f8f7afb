// Equation 2 with a third option, to rest. Twin: `src/model/rules/resting.rs`.
//
// The solver keeps (phi, bias, rest), and steps in (phi, bias, phi * rest), where the likelihood is concave.

const QUAD_COST = 12u;
const LARGEST_LOGIT = 50.0;
const LEAST_PHI = 1e-6;

fn outer_product(a: vec3f, b: vec3f) -> mat3x3f {
    return mat3x3f(a * b.x, a * b.y, a * b.z);
}

fn step_terms(levers: vec2f, choice: u32, at: vec3f) -> Terms {
    // What each coefficient multiplies in each lever's log-odds against resting.
    let x = mat2x3f(vec3f(levers.x, 1.0, -1.0), vec3f(levers.y, -1.0, -1.0));
    // Against the right lever, so that a far value of resting does not round away what sets the levers apart.
    let logits = vec3f(at.x * (levers.x - levers.y) + 2.0 * at.y, 0.0, at.x * (at.z - levers.y) + at.y);
    let peak = max(max(logits.x, logits.z), 0.0);
    let weights = small_exps(vec4f(logits - peak, 0.0)).xyz;
    // The two weights beside the largest, which is 1.
    let others = min(weights.x, weights.y) + min(max(weights.x, weights.y), weights.z);
    let p = weights / (1.0 + others);
    let errors = vec2f(select(-p.x, p.y + p.z, choice == 0u), select(-p.y, p.x + p.z, choice == 1u));
    // A covariance as a sum over pairs of options, in which nothing cancels.
    let between = x[0] - x[1];
    let curvature = outer_product(between * (p.x * p.y), between) + outer_product(x[0] * (p.x * p.z), x[0])
        + outer_product(x[1] * (p.y * p.z), x[1]);
    return Terms((logits[choice] - peak) - log_one_plus(others), x * errors, curvature);
}

fn quad_terms(quad: Quad, at: vec3f) -> Terms {
    let left = values(quad, 0u);
    let right = values(quad, 1u);
    var terms = Terms();
    for (var index = 0u; index < 4u; index++) {
        if has(quad.flags[index], SCORED) {
            terms = sum_of_terms(terms, step_terms(vec2f(left[index], right[index]), choice_of(quad.flags[index]), at));
        }
    }
    return terms;
}

// Newton's step with values measured from `zero`, so that the third coefficient is phi * (rest - zero), within ±room.
fn step_from(item: Item, solver: Solver, total: Total, sums: Terms, zero: f32, room: f32) -> Solver {
    var limits = item;
    limits.low.z = -room;
    limits.high.z = room;
    var here = solver;
    here.at.z = solver.at.x * (solver.at.z - zero);
    here.best_at.z = solver.best_at.x * (solver.best_at.z - zero);
    let shear = mat3x3f(vec3f(1.0, 0.0, zero), vec3f(0.0, 1.0, 0.0), vec3f(0.0, 0.0, 1.0));
    var next = newton_step(limits, here, total, Terms(0.0, sums.slope * shear, transpose(shear) * sums.curvature * shear));
    next.at.z = zero + next.at.z / max(next.at.x, 1e-20);
    next.best_at.z = zero + next.best_at.z / max(next.best_at.x, 1e-20);
    return next;
}

fn largest_phi(item: Item, rest: f32) -> f32 {
    return clamp(LARGEST_LOGIT / max(abs(rest), 1e-20), item.low.x, item.high.x);
}

fn conclude(given: Item, solver: Solver, total: Total, sums: Terms) -> Solver {
    var item = given;
    item.low.x = max(item.low.x, min(item.high.x, LEAST_PHI));
    if solver.passes == 0u {
        // A start within the bounds may still lie beyond the limit on phi * rest.
        let phi = clamp(solver.at.x, item.low.x, largest_phi(item, solver.at.z));
        let most = LARGEST_LOGIT / max(phi, 1e-20);
        let allowed = vec3f(phi, solver.at.y, clamp(clamp(solver.at.z, -most, most), item.low.z, item.high.z));
        if any(allowed != solver.at) {
            return Solver(allowed, allowed, Total(-1e37, 0.0), 1u, SOLVING);
        }
    }
    var rest = solver.at.z;
    if item.low.z < item.high.z && item.high.x > 0.0 {
        let free = step_from(item, solver, total, sums, 0.0, LARGEST_LOGIT);
        rest = clamp(free.at.z, item.low.z, item.high.z);
        if rest == free.at.z {
            return free;
        }
    }
    // The best step lies on the bound of rest that the free step passed.
    item.high.x = largest_phi(item, rest);
    return step_from(item, solver, total, sums, rest, 0.0);
}
