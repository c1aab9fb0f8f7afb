// Equation 5 for a workgroup whose threads own eight bins each. Twin: `diffusion/belief.rs`.

const MOST_BINS = 401;
// The grid in whole blocks of eight.
const PADDED = 408;
const MANTISSA_BITS = 23u;

// Workgroup memory limits how many workgroups run at once, so plain steps and deep ones put it to different uses.
// Each bin is a float's bits, whose exponent wraps around: subtracting a nearby exponent leaves a plain float. Then
// come their images above the grid or, in a deep step, their exponents.
var<workgroup> words: array<u32, 2 * PADDED / 8 * 9>;
// The weight at each offset or, in a deep step, its logarithm.
var<workgroup> taps: array<f32, PADDED>;

var<private> bins: i32;

// Eight neighbouring bins.
struct Window {
    mantissas: mat2x4f,
    low_exponents: vec4i,
    high_exponents: vec4i,
}

// Every ninth word is skipped, so that threads read different banks.
fn spaced(index: i32) -> i32 {
    return index + (index >> 3u);
}

fn in_fours(reach: i32) -> i32 {
    return (reach + 3) & ~3;
}

fn share_bin(bin: i32, mantissa: f32, exponent: i32, is_plain: bool) {
    if bin < bins {
        let word = bitcast<u32>(mantissa) + (u32(exponent) << MANTISSA_BITS);
        words[spaced(bin)] = word;
        words[spaced(2 * bins - 1 - bin)] = select(u32(exponent), word, is_plain);
    }
}

fn share_four(first: i32, mantissas: vec4f, powers: vec4i, is_plain: bool) {
    share_bin(first, mantissas.x, powers.x, is_plain);
    share_bin(first + 1, mantissas.y, powers.y, is_plain);
    share_bin(first + 2, mantissas.z, powers.z, is_plain);
    share_bin(first + 3, mantissas.w, powers.w, is_plain);
}

// Lets the other threads see these bins, whose mantissas are from 1 up to 2.
fn share(first: i32, window: Window, is_plain: bool) {
    share_four(first, window.mantissas[0], window.low_exponents, is_plain);
    share_four(first + 4, window.mantissas[1], window.high_exponents, is_plain);
}

// As far as whole fours of bins need.
fn share_taps(thread: u32, kernel: Kernel, is_plain: bool) {
    for (var offset = i32(thread); offset <= in_fours(kernel.reach); offset += i32(WORKGROUP)) {
        let log = log2_tap(kernel, min(offset, kernel.reach), bins);
        let plain = select(exp2(max(log, -126.0)), 0.0, offset > kernel.reach || log < -126.0);
        taps[offset] = select(log, plain, is_plain);
    }
}

// Four bins from a multiple of four on, over 2^scale.
fn plain_bins(first: i32, scale: i32) -> vec4f {
    let at = spaced(first);
    return bitcast<vec4f>(vec4u(words[at], words[at + 1], words[at + 2], words[at + 3]) - (u32(scale) << MANTISSA_BITS));
}

// The same where they may be images below the grid.
fn bins_or_images(first: i32, scale: i32) -> vec4f {
    let four = plain_bins(max(first, -4 - first), scale);
    return select(four, four.wzyx, first < 0);
}

fn four_taps(offset: i32) -> vec4f {
    return vec4f(taps[offset], taps[offset + 1], taps[offset + 2], taps[offset + 3]);
}

// What four bins give to the four that lie some distance below them, from the taps up to that distance and past it.
fn spreading(near: vec4f, far: vec4f) -> mat4x4f {
    return mat4x4f(near.wzyx, vec4f(far.x, near.wzy), vec4f(far.yx, near.wz), vec4f(far.zyx, near.w));
}

// Where every bin within reach is a plain float once it is divided by 2^scale. Outermost taps come first.
fn convolve_plain(first: i32, kernel: Kernel, scale: i32) -> Window {
    let farthest = in_fours(kernel.reach);
    var above = plain_bins(first + 4 + farthest, scale);
    var below = bins_or_images(first - farthest, scale);
    var low = vec4f();
    var high = vec4f();
    var far = vec4f();
    for (var distance = farthest; distance > 0; distance -= 4) {
        let near = four_taps(distance - 3);
        let weights = spreading(near, far);
        far = near;
        high = plus_product(high, weights, above);
        low = plus_product(low, transpose(weights), below);
        above = plain_bins(first + distance, scale);
        below = bins_or_images(first + 4 - distance, scale);
        low = plus_product(low, weights, above);
        high = plus_product(high, transpose(weights), below);
    }
    let middle = spreading(vec4f(far.zyx, 0.0), far);
    let here = mat2x4f(plain_bins(first, scale), plain_bins(first + 4, scale));
    low = plus_product(low, middle, here[0]);
    high = plus_product(high, middle, here[1]);
    return Window(mat2x4f(low, high) + here * folded_share(kernel, 0, bins), vec4i(scale), vec4i(scale));
}

fn bin_at(index: i32) -> Wide {
    let image = min(max(index, -1 - index), 2 * bins - 1 - index);
    let bin = max(image, -1 - image);
    let fraction = words[spaced(bin)] & ((1u << MANTISSA_BITS) - 1u);
    return Wide(bitcast<f32>(bitcast<u32>(1.0f) | fraction), i32(words[spaced(2 * bins - 1 - bin)]));
}

// The middle is summed from both sides.
fn deep_tap(offset: i32) -> Wide {
    return wide_exp2(taps[offset] - f32(offset == 0));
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

// For any belief: one pass finds each bin's largest term, and a second sums relative to it.
fn convolve_deep(first: i32, reach: i32) -> Window {
    let farthest_above = window_at(first + reach);
    let farthest_below = window_at(first - reach);
    var sums = Window(mat2x4f(), vec4i(NEVER), vec4i(NEVER));
    var above = farthest_above;
    var below = farthest_below;
    for (var offset = reach; offset >= 0; offset--) {
        let tap = deep_tap(offset).exponent;
        sums.low_exponents = max(sums.low_exponents, max(above.low_exponents, below.low_exponents) + tap);
        sums.high_exponents = max(sums.high_exponents, max(above.high_exponents, below.high_exponents) + tap);
        above = slide_down(above, bin_at(first + offset - 1));
        below = slide_up(below, bin_at(first - offset + 8));
    }
    above = farthest_above;
    below = farthest_below;
    for (var offset = reach; offset >= 0; offset--) {
        let tap = deep_tap(offset);
        let low = tap.exponent - sums.low_exponents;
        let high = tap.exponent - sums.high_exponents;
        sums.mantissas += (shifted(above, low, high) + shifted(below, low, high)) * tap.mantissa;
        above = slide_down(above, bin_at(first + offset - 1));
        below = slide_up(below, bin_at(first - offset + 8));
    }
    return sums;
}
