// One lever's distribution over log-odds (equations 3 to 7). Twin: `src/model/experts/diffusion`.
//
// A workgroup runs one (sigma, lever), and each thread owns eight bins. Every bin has its own exponent.
// Parameters: the variance per second in bins, the number of bins, and their width. Table: each bin's reward chance.

const MOST_BINS = 401u;
const LARGEST_VARIANCE = 1e6;
const GAUSSIAN_FROM = 1.5;
// Tails no deeper than this power of two can be convolved as plain floats.
const SHALLOW = 80.0;
const LOW = vec4i(0, 1, 2, 3);
const HIGH = vec4i(4, 5, 6, 7);

// The belief over one whole period of its reflections, and the weight at each offset.
var<workgroup> ring: array<Wide, 2u * MOST_BINS>;
var<workgroup> taps: array<Wide, MOST_BINS + 1u>;

var<private> bins: i32;

// Eight neighbouring bins.
struct Window {
    mantissas: mat2x4f,
    low_exponents: vec4i,
    high_exponents: vec4i,
}

// For indices within two periods of the grid.
fn bin_at(index: i32) -> Wide {
    let period = 2 * bins;
    return ring[index + select(0, period, index < 0) - select(0, period, index >= period)];
}

fn slide_down(window: Window, bin: Wide) -> Window {
    let m = window.mantissas;
    return Window(
        mat2x4f(vec4f(bin.mantissa, m[0].xyz), vec4f(m[0].w, m[1].xyz)),
        vec4i(bin.exponent, window.low_exponents.xyz),
        vec4i(window.low_exponents.w, window.high_exponents.xyz),
    );
}

fn slide_up(window: Window, bin: Wide) -> Window {
    let m = window.mantissas;
    return Window(
        mat2x4f(vec4f(m[0].yzw, m[1].x), vec4f(m[1].yzw, bin.mantissa)),
        vec4i(window.low_exponents.yzw, window.high_exponents.x),
        vec4i(window.high_exponents.yzw, bin.exponent),
    );
}

fn window_at(first: i32) -> Window {
    var window = Window();
    for (var bin = 0; bin < 8; bin++) {
        window = slide_up(window, bin_at(first + bin));
    }
    return window;
}

// The bins as plain floats, times 2 to the given exponents.
fn shifted(window: Window, low: vec4i, high: vec4i) -> mat2x4f {
    return mat2x4f(
        window.mantissas[0] * powers_of_two(window.low_exponents + low),
        window.mantissas[1] * powers_of_two(window.high_exponents + high),
    );
}

// The bins times `factors`, with mantissas from 1 up to 2 again.
fn scaled(window: Window, factors: mat2x4f) -> Window {
    let m = mat2x4f(window.mantissas[0] * factors[0], window.mantissas[1] * factors[1]);
    let low = exponents_of(m[0]);
    let high = exponents_of(m[1]);
    let mantissas = mat2x4f(m[0] * powers_of_two(-low), m[1] * powers_of_two(-high));
    return Window(mantissas, window.low_exponents + low, window.high_exponents + high);
}

// The c, in bits, of the weights 2^(-c k²) that have this variance.
fn sharpness_for(variance: f32) -> f32 {
    if variance >= GAUSSIAN_FROM {
        return 0.5 * LOG2_E / variance;
    }
    var r = max(0.5 * variance, small_exp(-0.5 / variance));
    let near_squares = vec4f(1.0, 4.0, 9.0, 16.0);
    let far_squares = vec4f(25.0, 36.0, 49.0, 64.0);
    for (var turn = 0; turn < 4; turn++) {
        let r4 = (r * r) * (r * r);
        let r16 = (r4 * r4) * (r4 * r4);
        let near = vec4f(r, r4, r4 * r4 * r, r16) * (near_squares - variance);
        let far = r16 * vec4f(r4 * r4 * r, r16 * r4, r16 * r16 * r, r16 * r16 * r16) * (far_squares - variance);
        r -= r * (dot(near + far, vec4f(1.0)) - 0.5 * variance) / (dot(near, near_squares) + dot(far, far_squares));
    }
    return -log2(r);
}

// The weight at an offset, with the images that reflection folds onto it.
fn tap_at(offset: i32, sharpness: f32, images: i32) -> Wide {
    let period = f32(2 * bins);
    var folded = 1.0;
    for (var image = 1; image <= images; image++) {
        let shift = period * f32(image);
        let excess = sharpness * shift * (shift + vec2f(-2.0, 2.0) * f32(offset));
        folded += dot(exp2(-min(excess, vec2f(100.0))), vec2f(1.0));
    }
    // The middle is summed from both sides, and so is the farthest offset, which is one bin.
    let share = select(1.0, 0.5, offset == 0 || offset == bins);
    return wide_product(wide_exp2(-sharpness * f32(offset * offset)), Wide(folded * share, 0));
}

// Equation 5, outermost taps first, where `ring` and `taps` hold plain floats.
fn convolve_shallow(first: i32, reach: i32) -> Window {
    var above = window_at(first + reach);
    var below = window_at(first - reach);
    var sums = Window();
    for (var offset = reach; offset >= 0; offset--) {
        sums.mantissas += (above.mantissas + below.mantissas) * taps[offset].mantissa;
        above = slide_down(above, bin_at(first + offset - 1));
        below = slide_up(below, bin_at(first - offset + 8));
    }
    return sums;
}

// The same with exponents: one pass finds each bin's largest term, and a second sums relative to it.
fn convolve_deep(first: i32, reach: i32) -> Window {
    let farthest_above = window_at(first + reach);
    let farthest_below = window_at(first - reach);
    var sums = Window(mat2x4f(), vec4i(NEVER), vec4i(NEVER));
    var above = farthest_above;
    var below = farthest_below;
    for (var offset = reach; offset >= 0; offset--) {
        let tap = taps[offset].exponent;
        sums.low_exponents = max(sums.low_exponents, max(above.low_exponents, below.low_exponents) + tap);
        sums.high_exponents = max(sums.high_exponents, max(above.high_exponents, below.high_exponents) + tap);
        above = slide_down(above, bin_at(first + offset - 1));
        below = slide_up(below, bin_at(first - offset + 8));
    }
    above = farthest_above;
    below = farthest_below;
    for (var offset = reach; offset >= 0; offset--) {
        let tap = taps[offset];
        let low = tap.exponent - sums.low_exponents;
        let high = tap.exponent - sums.high_exponents;
        sums.mantissas += (shifted(above, low, high) + shifted(below, low, high)) * tap.mantissa;
        above = slide_down(above, bin_at(first + offset - 1));
        below = slide_up(below, bin_at(first - offset + 8));
    }
    return sums;
}

fn as_stored(x: Wide, shallow: bool) -> Wide {
    return Wide(select(x.mantissa, narrow(x), shallow), select(x.exponent, 0, shallow));
}

fn own_bin(window: Window, bin: i32) -> Wide {
    let exponents = select(window.low_exponents, window.high_exponents, bin >= 4);
    return Wide(select(window.mantissas[0], window.mantissas[1], bin >= 4)[bin % 4], exponents[bin % 4]);
}

fn largest(a: vec4f, b: vec4f) -> f32 {
    let both = max(a, b);
    return max(max(both.x, both.y), max(both.z, both.w));
}

// The largest log-ratio, in bits, between eight bins and their upper neighbours.
fn steepness_of(here: Window, next: Window) -> f32 {
    return largest(
        abs(log2(next.mantissas[0] / here.mantissas[0]) + vec4f(next.low_exponents - here.low_exponents)),
        abs(log2(next.mantissas[1] / here.mantissas[1]) + vec4f(next.high_exponents - here.high_exponents)),
    );
}

// Each of the thread's bins' chance of the outcome. A bin past the last one stands for its reflection.
fn chances_of(job: Job, first: i32, reward: bool) -> mat2x4f {
    var chances = Window();
    for (var bin = first; bin < first + 8; bin++) {
        let image = max(min(bin, 2 * bins - 1 - bin), 0);
        chances = slide_up(chances, Wide(number(job.table + u32(select(bins - 1 - image, image, reward))), 0));
    }
    return chances.mantissas;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let job = jobs[launch.first_job + group.x];
    let count = i32(job.parameters.y);
    bins = count;
    let bin_bits = job.parameters.z * LOG2_E;
    let first = 8 * i32(thread);
    let inside = mat2x4f(vec4f(first + LOW < vec4i(bins)), vec4f(first + HIGH < vec4i(bins)));
    let win = chances_of(job, first, true);
    let lose = chances_of(job, first, false);

    var cursor = load_cursor(job, thread);
    var belief = Window();
    for (var bin = 0u; bin < 8u; bin++) {
        belief = slide_up(belief, recall_wide(job.state + 2u + 2u * (8u * thread + bin)));
    }
    // Bounds, in bits, on the log-ratio of neighbouring bins and on the depth of the tails.
    var limits = reduce(thread, Tally(vec4f(), vec4f(), 0.0, vec2f(recall(job.state), recall(job.state + 1u)))).peaks;
    var spent = 0u;
    while cursor < job.step_count && spent < launch.budget {
        let here = steps[job.first_step + cursor];
        if has(here.flags, RESET) {
            belief = scaled(Window(win, vec4i(), vec4i()), lose);
            limits = vec2f(bin_bits, 16.0);
        }
        let variance = min(job.parameters.x * here.dt, LARGEST_VARIANCE);
        var reach = 0;
        var sharpness = 100.0;
        if variance > 1e-36 {
            sharpness = sharpness_for(variance);
            reach = min(i32(min(6.0 * sqrt(variance) + limits.x / (2.0 * sharpness), 1e3)) + 2, count);
        }
        let images = select(0, 1 + i32(3.5 * sqrt(variance)) / count, reach == count);
        let shallow = limits.y < SHALLOW;
        for (var offset = i32(thread); offset <= reach; offset += i32(WORKGROUP)) {
            taps[offset] = as_stored(tap_at(offset, sharpness, images), shallow);
        }
        for (var bin = 0; bin < min(8, bins - first); bin++) {
            let stored = as_stored(own_bin(belief, bin), shallow);
            ring[first + bin] = stored;
            ring[2 * bins - 1 - first - bin] = stored;
        }
        workgroupBarrier();

        var own = Tally();
        if first < bins {
            // Measured before this step, which can only flatten the belief.
            let before = window_at(first);
            own.peaks.x = steepness_of(before, slide_up(before, bin_at(first + 8)));
            if shallow {
                belief = convolve_shallow(first, reach);
            } else {
                belief = convolve_deep(first, reach);
            }
            belief = scaled(belief, mat2x4f(vec4f(1.0), vec4f(1.0)));
            own.peaks.y = largest(vec4f(-belief.low_exponents), vec4f(-belief.high_exponents));
            let mass = shifted(belief, vec4i(), vec4i());
            let counted = mat2x4f(mass[0] * inside[0], mass[1] * inside[1]);
            own.sums.x = dot(counted[0], lose[0]) + dot(counted[1], lose[1]);
            own.sums.y = dot(counted[0], win[0]) + dot(counted[1], win[1]);
        }
        let whole = reduce(thread, own);

        // Equations 6 and 7.
        let mass = whole.sums.x + whole.sums.y;
        let learns = has(here.flags, LEARNED) && choice_of(here.flags) == job.lever;
        let reward = has(here.flags, REWARDED);
        let evidence = select(whole.sums.x, whole.sums.y, reward);
        if thread == 0u {
            record(job, cursor, job.lever, whole.sums.y / mass);
            if learns {
                record(job, cursor, 2u, log(evidence / mass));
            }
        }
        // The mass is only kept near 1, by a power of two, since that rounds nothing.
        let shift = exponents_of(vec4f(select(mass, evidence, learns))).x;
        belief.low_exponents -= shift;
        belief.high_exponents -= shift;
        limits = vec2f(min(whole.peaks.x, sharpness * f32(2 * count + 1) + select(0.0, 1e9, reach == 0)), whole.peaks.y + f32(shift));
        if learns {
            belief = scaled(belief, mat2x4f(select(lose[0], win[0], reward), select(lose[1], win[1], reward)));
            limits += vec2f(bin_bits, 15.0);
        }
        cursor++;
        spent += 80u + 2u * u32(reach) + 8u * u32(images);
    }

    for (var bin = 0; bin < 8; bin++) {
        remember_wide(job.state + 2u + 2u * u32(first + bin), own_bin(belief, bin));
    }
    storageBarrier();
    if thread == 0u {
        remember(job.state, limits.x);
        remember(job.state + 1u, limits.y);
    }
    leave(job, thread, cursor, cursor == job.step_count, spent);
}
