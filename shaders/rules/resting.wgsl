// Equation 2 with a third option, to rest. Twin: `src/model/rules/resting.rs`. A second file gives `conclude`, and
//   features(flags, moment) -> mat2x3f      what each coefficient multiplies in each lever's log-odds against resting
//   log_odds_at(x, at) -> vec2f             those two log-odds

const STEP_COST = 1u;

fn step_terms(here: Step, moment: Moment, at: vec3f) -> Terms {
    let x = features(here.flags, moment);
    let logits = vec3f(log_odds_at(x, at), 0.0);
    let peak = max(max(logits.x, logits.y), 0.0);
    let weights = vec3f(small_exp(logits.x - peak), small_exp(logits.y - peak), small_exp(-peak));
    // The two weights beside the largest, which is 1.
    let others = min(weights.x, weights.y) + min(max(weights.x, weights.y), weights.z);
    let p = weights / (1.0 + others);
    let choice = choice_of(here.flags);
    let errors = vec2f(select(-p.x, p.y + p.z, choice == 0u), select(-p.y, p.x + p.z, choice == 1u));
    // A covariance as a sum over pairs of options, in which nothing cancels.
    let between = x[0] - x[1];
    let curvature = outer_product(between * (p.x * p.y), between) + outer_product(x[0] * (p.x * p.z), x[0])
        + outer_product(x[1] * (p.y * p.z), x[1]);
    return Terms((logits[choice] - peak) - log_one_plus(others), x * errors, curvature);
}
