// A reported probability with Gaussian error. Twin: `src/model/rules/report.rs`.

const STEP_COST = 1u;
const ROOT_TWO_PI = 2.5066282746310002;

// The value sums the squared errors, and the slope counts them.
fn step_terms(here: Step, moment: Moment, at: vec3f) -> Terms {
    let error = here.estimate - 1.0 / (1.0 + exp(clamp(-value_gap(moment), -80.0, 80.0)));
    return Terms(error * error, vec3f(1.0, 0.0, 0.0), mat3x3f());
}

fn conclude(item: Item, solver: Solver, total: Total, sums: Terms) -> Solver {
    let squares = total.whole + total.fraction;
    let count = sums.slope.x;
    let noise = clamp(sqrt(squares / max(count, 1.0)), item.low.x, item.high.x);
    let density = -squares / (2.0 * noise * noise) - count * log(noise * ROOT_TWO_PI);
    return Solver(vec3f(noise, 0.0, 0.0), solver.at, add_to_total(Total(), density), 1u, CONVERGED);
}
