// A workgroup's one reduction. The kernel gives TALLY, its number of vectors, and PEAKS, which of each vector's four
// numbers are maximised and not summed.

alias Tally = array<vec4f, TALLY>;

// Each vector is reduced in this many parts, by a thread each.
const PARTS = 4u;

var<workgroup> tallies: array<vec4f, TALLY * WORKGROUP>;
var<workgroup> parts: array<vec4f, TALLY * PARTS>;

fn combined(a: vec4f, b: vec4f, c: vec4f, d: vec4f) -> vec4f {
    return select((a + b) + (c + d), max(max(a, b), max(c, d)), PEAKS);
}

fn four_tallies(first: u32) -> vec4f {
    let apart = TALLY * PARTS;
    return combined(tallies[first], tallies[first + apart], tallies[first + 2u * apart], tallies[first + 3u * apart]);
}

// Every thread gets the same result, summed in the same order on every device.
fn reduce(thread: u32, own: Tally) -> Tally {
    var tally = own;
    for (var index = 0u; index < TALLY; index++) {
        tallies[TALLY * thread + index] = tally[index];
    }
    workgroupBarrier();
    if thread < TALLY * PARTS {
        let at = thread + vec4u(0u, 4u, 8u, 12u) * TALLY * PARTS;
        parts[thread] = combined(four_tallies(at.x), four_tallies(at.y), four_tallies(at.z), four_tallies(at.w));
    }
    workgroupBarrier();
    for (var index = 0u; index < TALLY; index++) {
        tally[index] = combined(parts[index], parts[index + TALLY], parts[index + 2u * TALLY], parts[index + 3u * TALLY]);
    }
    return tally;
}
