// Choices that match sharpened beliefs, with lapses. Twin: `src/model/rules/matching.rs`.

const STEP_COST = 18u;

fn step_terms(here: Step, moment: Moment, at: vec3f) -> Terms {
    let lapse = at.x;
    let sharpness = at.y;
    var favourite = 0u;
    for (var option = 1u; option < moment.options; option++) {
        favourite = select(favourite, option, value(moment, option) > value(moment, favourite));
    }
    let peak = value(moment, favourite);
    var others = 0.0;
    for (var option = 0u; option < moment.options; option++) {
        others += select(small_exp(sharpness * (value(moment, option) - peak)), 0.0, option == favourite);
    }
    var terms = Terms();
    terms.value = sharpness * (value(moment, choice_of(here.flags)) - peak) - log_one_plus(others);
    if lapse > 0.0 {
        terms.value = log(lapse / f32(moment.options) + (1.0 - lapse) * small_exp(terms.value));
    }
    return terms;
}

fn conclude(item: Item, solver: Solver, total: Total, sums: Terms) -> Solver {
    return Solver(solver.at, solver.at, total, 1u, CONVERGED);
}
