// The choice rule of equation 2. Twin: `src/model/rules/logistic.rs`. A second file gives `features`.

const STEP_COST = 1u;

fn step_terms(here: Step, moment: Moment, at: vec3f) -> Terms {
    let x = features(here.flags, moment);
    let towards = select(-1.0, 1.0, choice_of(here.flags) == 0u);
    let against = -towards * dot(x, at);
    let odds = small_exp(-abs(against));
    let likelier = 1.0 / (1.0 + odds);
    let rarer = odds * likelier;
    let missed = select(rarer, likelier, against > 0.0);
    return Terms(-max(against, 0.0) - log_one_plus(odds), x * (towards * missed), outer_product(x * (rarer * likelier), x));
}

fn conclude(item: Item, solver: Solver, total: Total, sums: Terms) -> Solver {
    return newton_step(item, solver, total, sums);
}
