// Equation 2 on a grid: each thread scores 4 phis by 8 biases of one point. Twin: `src/model/rules/plane.rs`.
//
// Details: the numbers of phis and of biases. `constants` holds the phis, then exp(2b) for each bias. A score's whole
// part grows in `results`, and its fraction in `state`.

// A press costs ln(1 + e^u B) = excess + ln(1 + term), with excess = max(u - LARGEST, 0). The terms of a quad share one
// logarithm. Past LARGEST a term is over 0.6 for any B within e^±10, so nothing cancels; and four stay within f32.
const LARGEST = 10.5;
// In quads.
const BLOCK = 128u;
const STATE_WORDS = 34u;

// (1 + a)(1 + b) - 1, which keeps the digits of small terms.
fn compounded(a: vec4f, b: vec4f) -> vec4f {
    return a * b + (a + b);
}

// Column j is for the j-th of four biases, and its rows are the phis.
fn with_terms(product: mat4x4f, low: vec4f, high: vec4f, odds: vec4f) -> mat4x4f {
    return mat4x4f(
        compounded(product[0], low + high * odds.x),
        compounded(product[1], low + high * odds.y),
        compounded(product[2], low + high * odds.z),
        compounded(product[3], low + high * odds.w),
    );
}

fn costs_of(product: mat4x4f, excess: vec4f) -> mat4x4f {
    let logs = mat4x4f(logs_one_plus(product[0]), logs_one_plus(product[1]), logs_one_plus(product[2]), logs_one_plus(product[3]));
    return logs + mat4x4f(excess, excess, excess, excess);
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

    let quads = quads_of(item.step_count);
    let own = job * STATE_WORDS;
    var cursor = state[own];
    var lead = recall(own + 1u);
    var spent = 0u;
    while cursor < quads && spent < launch.budget {
        let block_end = min(cursor + BLOCK, quads);
        var near_costs = mat4x4f();
        var far_costs = mat4x4f();
        for (; cursor < block_end; cursor++) {
            let quad = advance(item, cursor, 0u, &lead);
            let towards = column(quad, TOWARDS);
            let gaps = towards * value_gaps(quad);
            let offsets = towards * item.start.z * column(quad, PREVIOUS);
            var near = mat4x4f();
            var far = mat4x4f();
            var excess = vec4f();
            for (var index = 0u; index < 4u; index++) {
                if towards[index] != 0.0 {
                    let left = towards[index] > 0.0;
                    let u = -(phis * gaps[index] + offsets[index]);
                    let own_excess = max(u - LARGEST, vec4f());
                    let low = select(vec4f(), small_exps(-own_excess) - 1.0, u > vec4f(LARGEST));
                    let high = exp(clamp(u, vec4f(-70.0), vec4f(LARGEST)));
                    excess += own_excess;
                    near = with_terms(near, low, high, select(right_odds[0], left_odds[0], left));
                    far = with_terms(far, low, high, select(right_odds[1], left_odds[1], left));
                }
            }
            near_costs += costs_of(near, excess);
            far_costs += costs_of(far, excess);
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
