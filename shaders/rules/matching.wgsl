// Choices that match sharpened beliefs, with lapses. Twin: `src/model/rules/matching.rs`.

const QUAD_COST = 20u;

fn quad_terms(quad: Quad, at: vec3f) -> Terms {
    let lapse = at.x;
    let sharpness = at.y;
    var favourite = vec4u();
    var peak = values(quad, 0u);
    var chosen = peak;
    for (var option = 1u; option < quad.options; option++) {
        let own = values(quad, option);
        favourite = select(favourite, vec4u(option), own > peak);
        peak = max(peak, own);
        chosen = select(chosen, own, choices(quad) == vec4u(option));
    }
    var others = vec4f();
    for (var option = 0u; option < quad.options; option++) {
        others += select(small_exps(sharpness * (values(quad, option) - peak)), vec4f(), favourite == vec4u(option));
    }
    var logs = sharpness * (chosen - peak) - logs_one_plus(others);
    if lapse > 0.0 {
        logs = log(lapse / f32(quad.options) + (1.0 - lapse) * small_exps(logs));
    }
    return Terms(sum(scored(quad, logs)), vec3f(), mat3x3f());
}

fn conclude(item: Item, solver: Solver, total: Total, sums: Terms) -> Solver {
    return Solver(solver.at, solver.at, total, 1u, CONVERGED);
}
