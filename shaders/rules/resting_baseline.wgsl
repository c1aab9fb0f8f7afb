// A baseline's parameters are the coefficients themselves.

fn log_odds_at(x: mat2x3f, at: vec3f) -> vec2f {
    return at * x;
}

fn conclude(item: Item, solver: Solver, total: Total, sums: Terms) -> Solver {
    return newton_step(item, solver, total, sums);
}
