// Newton's method for a concave function of three coefficients within a box. Twin: `src/math/newton.rs`.

const MOST_PASSES = 60u;

// A function's value, gradient and negated Hessian, or some steps' part of them.
struct Terms {
    value: f32,
    slope: vec3f,
    curvature: mat3x3f,
}

fn sum_of_terms(a: Terms, b: Terms) -> Terms {
    return Terms(a.value + b.value, a.slope + b.slope, a.curvature + b.curvature);
}

struct Solver {
    // Where the next pass evaluates; in the end, the solution.
    at: vec3f,
    best_at: vec3f,
    best: Total,
    passes: u32,
    // One of the three below.
    status: u32,
}

const SOLVING = 0u;
const CONVERGED = 1u;
const GAVE_UP = 2u;

// The best step that keeps the coefficients whose `free` is 0 at `held`.
fn best_on_face(model: Terms, free: vec3f, held: vec3f) -> vec3f {
    let h = model.curvature;
    let b = (model.slope - h * held) * free;
    // The ridge keeps a coefficient that the data say nothing about from dividing by zero.
    let ridge = 1e-6 * vec3f(h[0].x, h[1].y, h[2].z) * free + 1e-15 + (1.0 - free);
    let xy = h[0].y * free.x * free.y;
    let xz = h[0].z * free.x * free.z;
    let xx = max(h[0].x * free.x, ridge.x);
    let yy = max(h[1].y * free.y - xy * xy / xx, ridge.y);
    let yz = h[1].z * free.y * free.z - xy * xz / xx;
    let zz = max(h[2].z * free.z - xz * xz / xx - yz * yz / yy, ridge.z);
    let by = b.y - xy / xx * b.x;
    let z = clamp((b.z - xz / xx * b.x - yz / yy * by) / zz, -1e15, 1e15);
    let y = clamp((by - yz * z) / yy, -1e15, 1e15);
    return held + vec3f((b.x - xy * y - xz * z) / xx, y, z);
}

// The model's maximum over the box, then its gain.
fn best_in_box(model: Terms, origin: vec3f, low: vec3f, high: vec3f) -> vec4f {
    var best = vec4f(origin, 0.0);
    let movable = select(vec3u(0u), vec3u(1u), low < high);
    for (var face = 0u; face < 27u; face++) {
        // Each coefficient is free (0), at its low bound (1) or at its high bound (2).
        let sides = vec3u(face % 3u, face / 3u % 3u, face / 9u);
        if any(sides * movable != sides) {
            continue;
        }
        let is_free = sides + 1u == movable;
        let bound = select(low, high, sides == vec3u(2u));
        let free = select(vec3f(0.0), vec3f(1.0), is_free);
        let wanted = select(bound, origin + best_on_face(model, free, (bound - origin) * (1.0 - free)), is_free);
        let allowed = clamp(wanted, low, high);
        let change = allowed - origin;
        let gain = dot(change, model.slope - 0.5 * (model.curvature * change));
        if gain > best.w {
            best = vec4f(allowed, gain);
        }
        if face == 0u && all(allowed == wanted) {
            break;
        }
    }
    return best;
}

// Takes in a finished pass, and says where to go next.
fn newton_step(item: Item, solver: Solver, total: Total, model: Terms) -> Solver {
    var next = solver;
    next.passes++;
    let rise = (total.whole - solver.best.whole) + (total.fraction - solver.best.fraction);
    if solver.passes > 0u && rise < -1e-4 - 2e-7 * abs(total.whole) {
        next.at = 0.5 * (solver.at + solver.best_at);
    } else {
        let best = best_in_box(model, solver.at, item.low, item.high);
        next = Solver(best.xyz, solver.at, total, next.passes, SOLVING);
        if best.w <= item.tolerance {
            next.best = add_to_total(total, best.w);
            next.status = CONVERGED;
        }
    }
    if next.status == SOLVING && next.passes == MOST_PASSES {
        next.at = next.best_at;
        next.status = GAVE_UP;
    }
    return next;
}
