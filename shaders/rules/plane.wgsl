// Equation 2 on a grid: each thread scores 4 phis by 8 biases of one point. Twin: `src/model/rules/plane.rs`.
//
// Details: the numbers of phis and of biases. `constants` holds the phis, then exp(2b) for each bias. A score's whole
// part grows in `results`, and its fraction in `state`.

// In quads. Eight factors within e^±10 stay in the range of f32.
const RUN = 2u;
const BLOCK = 128u;
const STATE_WORDS = 34u;

// Column j is for the j-th of four biases, and its rows are the phis.
fn times_factors(product: mat4x4f, low: vec4f, high: vec4f, odds: vec4f) -> mat4x4f {
    return mat4x4f(
        product[0] * (low + high * odds.x),
        product[1] * (low + high * odds.y),
        product[2] * (low + high * odds.z),
        product[3] * (low + high * odds.w),
    );
}

// The linear part joins here, since it may cancel most of the logarithm.
fn costs_of(product: mat4x4f, linear: vec4f) -> mat4x4f {
    return mat4x4f(log(product[0]) + linear, log(product[1]) + linear, log(product[2]) + linear, log(product[3]) + linear);
}

// Four numbers of a list, whose last is repeated past its end.
fn four_of(list: u32, count: u32, first: u32) -> vec4f {
    let at = list + min(first + vec4u(0u, 1u, 2u, 3u), vec4u(count - 1u));
    return vec4f(number(at.x), number(at.y), number(at.z), number(at.w));
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let job = launch.first_job + id.x;
    if job >= launch.end_job {
        return;
    }
    let size = launch.details.xy;
    let patches = (size + vec2u(3u, 7u)) / vec2u(4u, 8u);
    let point = job / (patches.x * patches.y);
    let corner = vec2u(job / patches.y % patches.x * 4u, job % patches.y * 8u);
    let item = item_at(point);
    let phis = four_of(0u, size.x, corner.x);
    let right_odds = mat2x4f(four_of(size.x, size.y, corner.y), four_of(size.x, size.y, corner.y + 4u));
    let left_odds = mat2x4f(1.0 / right_odds[0], 1.0 / right_odds[1]);
    let ones = mat4x4f(vec4f(1.0), vec4f(1.0), vec4f(1.0), vec4f(1.0));

    let quads = quads_of(item.step_count);
    let own = job * STATE_WORDS;
    var cursor = state[own];
    var lead = recall(own + 1u);
    var spent = 0u;
    while cursor < quads && spent < launch.budget {
        let block_end = min(cursor + BLOCK, quads);
        var near_costs = mat4x4f();
        var far_costs = mat4x4f();
        while cursor < block_end {
            var near = ones;
            var far = ones;
            var linear = vec4f(0.0);
            for (let run_end = min(cursor + RUN, block_end); cursor < run_end; cursor++) {
                let quad = advance(item, cursor, 0u, &lead);
                let towards = column(quad, TOWARDS);
                let gaps = towards * value_gaps(quad);
                let offsets = towards * item.start.z * column(quad, PREVIOUS);
                for (var index = 0u; index < 4u; index++) {
                    if towards[index] != 0.0 {
                        let left = towards[index] > 0.0;
                        let u = -(phis * gaps[index] + offsets[index]);
                        let small = exp(max(-abs(u), vec4f(-80.0)));
                        let low = select(vec4f(1.0), small, u > vec4f(0.0));
                        let high = select(small, vec4f(1.0), u > vec4f(0.0));
                        linear += max(u, vec4f(0.0));
                        near = times_factors(near, low, high, select(right_odds[0], left_odds[0], left));
                        far = times_factors(far, low, high, select(right_odds[1], left_odds[1], left));
                    }
                }
            }
            near_costs += costs_of(near, linear);
            far_costs += costs_of(far, linear);
        }
        var costs = array(near_costs, far_costs);
        for (var spot = 0u; spot < 32u; spot++) {
            let at = corner + vec2u(spot / 8u, spot % 8u);
            if all(at < size) {
                let score = (point * size.x + at.x) * size.y + at.y;
                let before = select(results[score], 0.0, cursor <= BLOCK);
                let total = add_to_total(Total(before, recall(own + 2u + spot)), -costs[spot % 8u / 4u][spot % 4u][spot / 8u]);
                results[score] = total.whole + select(0.0, total.fraction, cursor == quads);
                remember(own + 2u + spot, total.fraction);
            }
        }
        spent += 6u * BLOCK + 40u;
    }
    state[own] = cursor;
    remember(own + 1u, lead);
    report(cursor == quads, spent);
}
