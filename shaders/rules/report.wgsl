// A reported probability with Gaussian error. Twin: `src/model/rules/report.rs`.

const QUAD_COST = 4u;
const ROOT_TWO_PI = 2.5066282746310002;

// The value sums the squared errors, and the slope counts them.
fn quad_terms(quad: Quad, at: vec3f) -> Terms {
    let beliefs = 1.0 / (1.0 + exp(clamp(-value_gaps(quad), vec4f(-80.0), vec4f(80.0))));
    let errors = scored(quad, column(quad, ESTIMATE) - beliefs);
    return Terms(dot(errors, errors), vec3f(sum(scored(quad, vec4f(1.0))), 0.0, 0.0), mat3x3f());
}

fn conclude(item: Item, solver: Solver, total: Total, sums: Terms) -> Solver {
    let squares = total.whole + total.fraction;
    let count = sums.slope.x;
    let noise = clamp(sqrt(squares / max(count, 1.0)), item.low.x, item.high.x);
    let density = -squares / (2.0 * noise * noise) - count * log(noise * ROOT_TWO_PI);
    return Solver(vec3f(noise, 0.0, 0.0), solver.at, add_to_total(Total(), density), 1u, CONVERGED);
}
