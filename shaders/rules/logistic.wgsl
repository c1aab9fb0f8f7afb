// The choice rule of equation 2. Twin: `src/model/rules/logistic.rs`.

const QUAD_COST = 4u;

fn quad_terms(quad: Quad, at: vec3f) -> Terms {
    // What phi and stickiness multiply. The bias multiplies 2.
    let gap = value_gaps(quad);
    let previous = column(quad, PREVIOUS);
    let towards = scored(quad, column(quad, TOWARDS));
    let against = -towards * (at.x * gap + (2.0 * at.y + at.z * previous));
    let odds = abs(towards) * exp(max(-abs(against), vec4f(-87.0)));
    let likelier = 1.0 / (1.0 + odds);
    let rarer = odds * likelier;
    let error = towards * select(rarer, likelier, against > vec4f());
    let variance = rarer * likelier;
    // The product of the four (1 + odds), less 1, so that one logarithm serves.
    let pairs = odds.xy + odds.zw + odds.xy * odds.zw;
    let value = -sum(max(against, vec4f())) - log_one_plus(pairs.x + pairs.y + pairs.x * pairs.y);
    let by_gap = variance * gap;
    let by_previous = variance * previous;
    let first = vec3f(dot(by_gap, gap), 2.0 * sum(by_gap), dot(by_gap, previous));
    let second = vec3f(first.y, 4.0 * sum(variance), 2.0 * sum(by_previous));
    let curvature = mat3x3f(first, second, vec3f(first.z, second.z, dot(by_previous, previous)));
    return Terms(value, vec3f(dot(error, gap), 2.0 * sum(error), dot(error, previous)), curvature);
}

fn conclude(item: Item, solver: Solver, total: Total, sums: Terms) -> Solver {
    return newton_step(item, solver, total, sums);
}
