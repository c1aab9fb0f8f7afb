// The solver keeps (phi, bias, rest), and steps in (phi, bias, phi * rest), where the likelihood is concave.

const LARGEST_LOGIT = 50.0;
const LEAST_PHI = 1e-6;

fn features(flags: u32, moment: Moment) -> mat2x3f {
    return mat2x3f(vec3f(value(moment, 0u), 1.0, -1.0), vec3f(value(moment, 1u), -1.0, -1.0));
}

fn log_odds_at(x: mat2x3f, at: vec3f) -> vec2f {
    return at.x * (vec2f(x[0].x, x[1].x) - at.z) + vec2f(at.y, -at.y);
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
